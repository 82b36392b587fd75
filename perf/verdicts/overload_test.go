package verdicts

import (
	"cmp"
	"math"
	"os"
	"testing"
	"time"

	"github.com/inferpace/inferpace/internal/results/analysis"
	"github.com/inferpace/inferpace/internal/twin/simulate"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/summary"
	"github.com/inferpace/inferpace/mockserver/config"
)

// overloadCase is a server, and the lengths of the requests that it gets.
type overloadCase struct {
	name string
	// Without a preset, the server takes 100 ms to the first token and 10 ms for each later one, whatever its load.
	preset        string
	slots         int
	input, output int
	spread        float64
	distribution  string
	wholeReplies  bool
}

// overloadTuningSet is what the rule's thresholds were chosen on.
func overloadTuningSet() []overloadCase {
	return []overloadCase{
		{name: "1 slot, even", slots: 1, input: 8, output: 21},
		{name: "4 slots, even", slots: 4, input: 8, output: 41},
		{name: "4 slots, lognormal", slots: 4, input: 8, output: 41, spread: 1, distribution: "lognormal"},
		{name: "128 slots, even", slots: 128, input: 8, output: 41},
		{name: "128 slots, lognormal", slots: 128, input: 8, output: 41, spread: 1, distribution: "lognormal"},
		{name: "8B, 256 slots, even", preset: "llama-3.1-8b", slots: 256, input: 500, output: 100},
		{name: "8B, 256 slots, lognormal", preset: "llama-3.1-8b", slots: 256, input: 200, output: 50, spread: 1, distribution: "lognormal"},
		{name: "8B, 8 slots, lognormal", preset: "llama-3.1-8b", slots: 8, input: 200, output: 50, spread: 1, distribution: "lognormal"},
	}
}

// overloadJudgingSet had no part in choosing the thresholds.
func overloadJudgingSet() []overloadCase {
	const large = "llama-3.3-70b-2xh100"
	return []overloadCase{
		{name: "2 slots, even", slots: 2, input: 8, output: 31},
		{name: "8 slots, pareto", slots: 8, input: 8, output: 41, spread: 1, distribution: "pareto"},
		{name: "16 slots, lognormal, whole replies", slots: 16, input: 8, output: 41, spread: 0.8, distribution: "lognormal", wholeReplies: true},
		{name: "200 slots, gamma", slots: 200, input: 8, output: 61, spread: 1, distribution: "gamma"},
		{name: "8B, 256 slots, normal", preset: "llama-3.1-8b", slots: 256, input: 500, output: 100, spread: 0.3, distribution: "normal"},
		{name: "8B, 64 slots, pareto", preset: "llama-3.1-8b", slots: 64, input: 300, output: 60, spread: 1, distribution: "pareto"},
		{name: "70B, 4 slots, even", preset: large, slots: 4, input: 200, output: 40},
		{name: "70B, 128 slots, lognormal", preset: large, slots: 128, input: 300, output: 60, spread: 0.8, distribution: "lognormal"},
	}
}

// run simulates the default plan with the case's lengths, as changed by load.
func (c overloadCase) run(tb testing.TB, seed uint64, load func(*plan.Plan)) *summary.Summary {
	tb.Helper()
	server := simulate.Server{Config: config.Default(), Fleet: simulate.DefaultFleet()}
	server.Config.TPS = 100
	server.Config.TTFT = new(100 * time.Millisecond)
	if c.preset != "" {
		if err := server.Config.UsePreset(c.preset); err != nil {
			tb.Fatal(err)
		}
	}
	server.Config.MaxNumSeqs = c.slots

	p := plan.Default()
	p.Seed = &seed
	p.Out = tb.TempDir()
	defer os.RemoveAll(p.Out) // thousands of runs would fill a disk
	p.InputTokens = &c.input
	p.OutputTokens = &c.output
	p.InputSpread = c.spread
	p.OutputSpread = c.spread
	p.LengthDistribution = c.distribution
	p.Stream = !c.wholeReplies
	load(&p)
	folder, err := simulate.Run(tb.Context(), p, server)
	if err != nil {
		tb.Fatal(err)
	}
	a, err := analysis.Ended(folder)
	if err != nil {
		tb.Fatal(err)
	}
	return a.Summary
}

// capacity is the most requests/s that the server sustains. For even lengths at a fixed rate, that is its slots over the
// time of a request. Otherwise it is the throughput of a long run in which a queue always waits.
func (c overloadCase) capacity(tb testing.TB) float64 {
	tb.Helper()
	if c.preset == "" && c.spread == 0 {
		return float64(c.slots) / (0.1 + 0.01*float64(c.output-1))
	}
	s := c.run(tb, 0, func(p *plan.Plan) {
		p.Concurrency = 2 * c.slots
		p.Requests = 40_000
	})
	return *s.Plateau.RequestsPerS
}

// offer sends 2,000 requests, as a Poisson process.
func (c overloadCase) offer(tb testing.TB, seed uint64, rate float64) *summary.Overload {
	tb.Helper()
	return c.run(tb, seed, func(p *plan.Plan) {
		p.Rate = rate
		p.Requests = 2000
	}).Overload
}

func TestOverloadIsNamedAboveCapacityOnly(t *testing.T) {
	tuning := overloadTuningSet()
	fourSlots, manySlots, batching := tuning[1], tuning[3], tuning[5]
	// The batching server's capacity is what BenchmarkOverload reports for it.
	for c, known := range map[overloadCase]float64{fourSlots: 0, manySlots: 0, batching: 59.5} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			capacity := known
			if known == 0 {
				capacity = c.capacity(t)
			}
			if o := c.offer(t, 1, 0.8*capacity); o != nil {
				t.Errorf("overloaded at 80%% of capacity: %+v", o)
			}
			o := c.offer(t, 1, 1.1*capacity)
			if o == nil {
				t.Fatal("not overloaded at 110% of capacity")
			}
			if math.Abs(o.ServedPerS/capacity-1) > 0.05 || math.Abs(o.OfferedPerS/capacity-1.1) > 0.08 {
				t.Errorf("%+v, on a capacity of %.1f", o, capacity)
			}
		})
	}
}

// BenchmarkOverload gives the figures of docs/verdicts.md. Each iteration is one more seed, at each load.
func BenchmarkOverload(b *testing.B) {
	for _, set := range []struct {
		name      string
		cases     []overloadCase
		firstSeed uint64
	}{{"tuning", overloadTuningSet(), 1}, {"judging", overloadJudgingSet(), 1001}} {
		for _, c := range set.cases {
			b.Run(set.name+"/"+c.name, func(b *testing.B) { c.benchmark(b, set.firstSeed) })
		}
	}
}

func (c overloadCase) benchmark(b *testing.B, seed uint64) {
	capacity := c.capacity(b)
	var namedAt80, namedAt110, servedError float64
	for b.Loop() {
		if c.offer(b, seed, 0.8*capacity) != nil {
			namedAt80++
		}
		if o := c.offer(b, seed, 1.1*capacity); o != nil {
			namedAt110++
			servedError += math.Abs(o.ServedPerS/capacity - 1)
		}
		seed++
	}
	b.ReportMetric(capacity, "capacity/s")
	b.ReportMetric(namedAt80, "named-at-80%")
	b.ReportMetric(namedAt110, "named-at-110%")
	b.ReportMetric(100*servedError/cmp.Or(namedAt110, 1), "%-error-of-served")
}
