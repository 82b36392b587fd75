package verdicts

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/results/analysis"
	"github.com/inferpace/inferpace/internal/results/compare"
	"github.com/inferpace/inferpace/internal/results/runtest"
	"github.com/inferpace/inferpace/internal/results/verdict"
	"github.com/inferpace/inferpace/internal/twin/simulate"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/mockserver/config"
)

// compareCase is a server and the lengths of its replies. The truth is known since the two sides are made equal, or not.
type compareCase struct {
	batching bool
	slots    int
	// tail is the distribution of a heavy-tailed length, and empty for an even one.
	tail string
	seed uint64
}

// compareSet has every mix of fixed rate and batching, few slots and many, and even and heavy-tailed lengths.
func compareSet(few, many int, tail string, seed uint64) []compareCase {
	var set []compareCase
	for _, batching := range []bool{false, true} {
		for _, slots := range []int{few, many} {
			set = append(set, compareCase{batching, slots, "", seed}, compareCase{batching, slots, tail, seed})
		}
	}
	return set
}

func (c compareCase) String() string {
	return fmt.Sprintf("batching=%v,slots=%d,tail=%s", c.batching, c.slots, c.tail)
}

// server takes slowdown times as long over everything.
func (c compareCase) server(slowdown float64) simulate.Server {
	s := simulate.Server{Config: config.Default(), Fleet: simulate.DefaultFleet()}
	scaled := func(d time.Duration) time.Duration { return time.Duration(slowdown * float64(d)) }
	s.Config.TPS = 25 / slowdown
	s.Config.MaxNumSeqs = c.slots
	s.Config.TTFT = new(scaled(100 * time.Millisecond))
	if c.batching {
		s.Config.Batching = true
		s.Config.PrefillTokenTime = scaled(200 * time.Microsecond)
		s.Config.DecodeSeqTime = scaled(500 * time.Microsecond)
	}
	return s
}

// run simulates a load with a seed of its own, drawn from the purpose and the number of the run.
func (c compareCase) run(tb testing.TB, purpose string, number int, slowdown float64, load plan.Load) *record.Folder {
	p := plan.Default()
	p.Load, p.Out = load, tb.TempDir()
	p.Seed = new(random.Seed(c.seed, c.String()+purpose, uint64(number)) >> 32)
	p.InputTokens, p.OutputTokens = new(8), new(12)
	if c.tail != "" {
		p.OutputSpread, p.LengthDistribution = 1, c.tail
	}
	folder, err := simulate.Run(tb.Context(), p, c.server(slowdown))
	if err != nil {
		tb.Fatal(err)
	}
	return folder
}

func analysed(tb testing.TB, folder *record.Folder) *analysis.Analysis {
	a, err := analysis.Ended(folder)
	if err != nil {
		tb.Fatal(err)
	}
	return a
}

func sideOf(tb testing.TB, folder *record.Folder) *compare.Side {
	defer os.RemoveAll(folder.Dir)
	side, err := compare.NewSide(tb.Context(), analysed(tb, folder), compare.DefaultSettings())
	if err != nil {
		tb.Fatal(err)
	}
	return side
}

// capacity is the rate that the server keeps up when requests always wait.
func (c compareCase) capacity(tb testing.TB, requests int) float64 {
	load := plan.Default().Load
	load.Concurrency, load.Requests = 2*c.slots, requests
	return *analysed(tb, c.run(tb, "capacity", 0, 1, load)).Summary.Plateau.RequestsPerS
}

func poisson(rate float64, requests int) plan.Load {
	load := plan.Default().Load
	load.Rate, load.Requests = rate, requests
	return load
}

// withStalls holds up the first token of 3% of a run's requests, by up to 15 times p99MS. That makes its p99 ten times p99MS.
func withStalls(tb testing.TB, folder *record.Folder, p99MS float64) *record.Folder {
	run := &runtest.Run{Run: folder.Run}
	r := random.Rand(*folder.Run.Plan.Seed, "stalls", 0)
	for request, err := range folder.Requests() {
		if err != nil {
			tb.Fatal(err)
		}
		if r.Float64() < 0.03 {
			stall := max(0, 15*p99MS*r.Float64()-request.EventsMS[0])
			request.E2EMS += stall
			for i := range request.EventsMS {
				request.EventsMS[i] += stall
			}
		}
		run.Requests = append(run.Requests, request)
	}
	return run.Write(tb)
}

// compareScore counts, for each question, the pairs that got the answer asked about, and all pairs.
type compareScore map[string][2]int

func (s compareScore) add(question string, yes bool) {
	count := s[question]
	count[1]++
	if yes {
		count[0]++
	}
	s[question] = count
}

func outcomes(c *compare.Comparison, names ...string) []verdict.Outcome {
	var found []verdict.Outcome
	for _, f := range c.Figures {
		if len(names) == 0 || slices.Contains(names, f.Name) {
			found = append(found, f.Outcome)
		}
	}
	return found
}

func hasAny(found []verdict.Outcome, wanted ...verdict.Outcome) bool {
	return slices.ContainsFunc(found, func(o verdict.Outcome) bool { return slices.Contains(wanted, o) })
}

// scoreEqual compares every pair of runs of one server. An alarm is any figure that is called better or worse.
func (c compareCase) scoreEqual(tb testing.TB, score compareScore, capacity float64, runs, percent, requests int) {
	name := fmt.Sprintf("at-%d%%-of-%d", percent, requests)
	load := poisson(capacity*float64(percent)/100, requests)
	sides := runtest.Each(runs, func(i int) *compare.Side { return sideOf(tb, c.run(tb, name, i, 1, load)) })
	for i, a := range sides {
		for _, b := range sides[:i] {
			result := compare.Sides(a, b, compare.DefaultSettings())
			alarm := hasAny(outcomes(result), verdict.Better, verdict.Worse)
			score.add("alarm-"+name, alarm)
			if alarm {
				tb.Log(name, result.Reason)
			}
			if percent == 50 {
				medians := outcomes(result, "client.ttft.p50", "client.itl.p50", "client.tpot.p50", "client.e2e.p50")
				score.add("same-medians", !hasAny(medians, verdict.Better, verdict.Worse, verdict.Uncertain))
			}
		}
	}
}

// scoreWorse compares runs of 1,000 requests on a server at half its capacity with runs on servers that are worse.
func (c compareCase) scoreWorse(tb testing.TB, score compareScore, capacity float64, runs int) {
	sides := func(purpose string, load, slowdown float64) []*compare.Side {
		return runtest.Each(runs, func(i int) *compare.Side {
			return sideOf(tb, c.run(tb, purpose, i, slowdown, poisson(load*capacity, 1000)))
		})
	}
	steady := sides("steady", 0.5, 1)
	p99MS := 0.0
	for _, side := range steady {
		p99MS += side.Summary.Client.TTFTMS.P99 / float64(runs)
	}
	stalling := runtest.Each(runs, func(i int) *compare.Side {
		return sideOf(tb, withStalls(tb, c.run(tb, "stalling", i, 1, poisson(capacity/2, 1000)), p99MS))
	})
	for _, change := range []struct {
		name    string
		sides   []*compare.Side
		figures []string
	}{
		// Half the speed at half the rate is the same queue, with every time doubled.
		{"median-doubles", sides("doubled", 0.25, 2), []string{"client.e2e.p50"}},
		{"p99-tenfold", stalling, []string{"client.ttft.p99"}},
		{"overloaded", sides("overloaded", 1.1, 1), []string{"client.ttft.mean", "client.ttft.p50", "client.ttft.p99"}},
	} {
		for _, a := range steady {
			for _, b := range change.sides {
				result := compare.Sides(a, b, compare.DefaultSettings())
				found := result.Verdict == verdict.IsWorse && hasAny(outcomes(result, change.figures...), verdict.Worse)
				score.add(change.name, found)
				score.add(change.name+"-verdict", result.Verdict == verdict.IsWorse)
				if !found {
					tb.Log(change.name, result.Reason)
				}
			}
		}
	}
}

func TestComparisonsTellChangesFromNoise(t *testing.T) {
	t.Parallel()
	c := compareCase{slots: 4, seed: 1}
	capacity := c.capacity(t, 100)
	score := compareScore{}
	c.scoreEqual(t, score, capacity, 3, 90, 1000)
	c.scoreEqual(t, score, capacity, 2, 50, 2000)
	c.scoreWorse(t, score, capacity, 1)
	want := compareScore{
		"alarm-at-90%-of-1000": {0, 3}, "alarm-at-50%-of-2000": {0, 1}, "same-medians": {1, 1},
		"median-doubles": {1, 1}, "p99-tenfold": {1, 1}, "overloaded": {1, 1},
		"median-doubles-verdict": {1, 1}, "p99-tenfold-verdict": {1, 1}, "overloaded-verdict": {1, 1},
	}
	for question, count := range want {
		if score[question] != count {
			t.Errorf("%s: %v, want %v", question, score[question], count)
		}
	}
}

// BenchmarkCompare reports each question as a percentage of pairs. The rules were tuned on one set, and are judged on the other.
// Each iteration is one more seed.
func BenchmarkCompare(b *testing.B) {
	const runs = 6
	for name, set := range map[string][]compareCase{"tuning": compareSet(4, 64, "lognormal", 1), "judging": compareSet(2, 32, "pareto", 4)} {
		b.Run(name, func(b *testing.B) {
			score := compareScore{}
			for round := uint64(0); b.Loop(); round++ {
				for _, c := range set {
					c.seed += round
					b.Log(c)
					capacity := c.capacity(b, 5000)
					c.scoreEqual(b, score, capacity, runs, 50, 2000)
					c.scoreEqual(b, score, capacity, runs, 90, 1000)
					c.scoreWorse(b, score, capacity, runs/2)
				}
			}
			for question, count := range score {
				b.ReportMetric(100*float64(count[0])/float64(count[1]), fmt.Sprintf("%%%s/%d", question, count[1]))
			}
		})
	}
}
