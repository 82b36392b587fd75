package schedule_test

import (
	"cmp"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/inferpace/inferpace/internal/tester/schedule"
	"github.com/inferpace/inferpace/internal/tester/workload"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
)

const ms = time.Millisecond

// rig drives a machine in virtual time, against a server that takes the same time for every reply.
type rig struct {
	plan    plan.Plan
	latency time.Duration
	// trace holds arrival times, and fails says which requests fail.
	trace []time.Duration
	fails func(*schedule.Request) bool

	machine *schedule.Machine
	epoch   time.Duration
	sent    []flight
	records []record.Request
	peak    int
}

type flight struct {
	*schedule.Request
	start time.Duration
}

func newRig(latency time.Duration, edit func(*plan.Plan)) *rig {
	p := plan.Default()
	p.Seed, p.Warmup = new(uint64(1)), 0
	edit(&p)
	return &rig{plan: p, latency: latency, fails: func(*schedule.Request) bool { return false }}
}

func (g *rig) item(index int) (item workload.Item, err error) {
	if g.trace != nil {
		if index >= len(g.trace) {
			return item, io.EOF
		}
		item.At = g.trace[index]
	}
	for turn := range g.plan.Turns {
		item.Turns = append(item.Turns, prompt.Prompt{InputTokens: 10, Messages: []prompt.Message{{Role: "user", Content: "q" + strconv.Itoa(turn)}}})
	}
	return item, nil
}

func (g *rig) run(t interface{ Fatal(...any) }) *rig {
	if err := g.plan.Validate(); err != nil {
		t.Fatal(err)
	}
	p := schedule.Settle(g.plan)
	m := schedule.New(p, schedule.Warmups(p, g.item), schedule.Measured(p, g.item))
	g.machine = m
	var flying []flight
	for now := time.Duration(0); ; {
		for ; len(flying) > 0 && flying[0].start+g.latency <= now; flying = flying[1:] {
			g.end(now, flying[0])
		}
		for {
			if m.Ready() {
				g.epoch = m.Begin(now)
			}
			r := m.Next(now)
			if r == nil {
				break
			}
			flying, g.sent = append(flying, flight{r, now}), append(g.sent, flight{r, now})
		}
		g.peak = max(g.peak, len(flying))
		if m.Done() {
			return g
		}
		wake, ok := m.NextWake()
		if len(flying) > 0 {
			wake, ok = min(wake, flying[0].start+g.latency), true
		}
		if !ok || wake <= now {
			t.Fatal("the machine is stuck at", now)
		}
		now = wake
	}
}

func (g *rig) end(now time.Duration, f flight) {
	exchange := record.Exchange{Outcome: record.Succeeded, E2EMS: timings.MS(g.latency), Tokens: record.Tokens{Output: 5}}
	if g.fails(f.Request) {
		exchange.Outcome = record.Failed
	}
	g.machine.End(now, f.Request, f.Follow(exchange, prompt.Reply{Text: "a" + strconv.Itoa(f.Turn)}))
	if !f.Warmup {
		g.records = append(g.records, g.machine.Record(f.Request, f.start, exchange))
	}
}

func (g *rig) column(of func(record.Request) float64) (values []float64) {
	for _, r := range g.records {
		values = append(values, of(r))
	}
	return values
}

func (g *rig) count(where func(flight) bool) (n int) {
	for _, f := range g.sent {
		if where(f) {
			n++
		}
	}
	return n
}

func start(r record.Request) float64 { return r.StartMS }

func expect[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestStartTimes(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*plan.Plan)
		want []float64
	}{
		"concurrency":            {func(p *plan.Plan) { p.Concurrency, p.Requests = 2, 5 }, []float64{0, 0, 1000, 1000, 2000}},
		"duration":               {func(p *plan.Plan) { p.Concurrency, p.Duration = 1, 3*time.Second }, []float64{0, 1000, 2000}},
		"whichever ends first":   {func(p *plan.Plan) { p.Concurrency, p.Duration, p.Requests = 1, time.Hour, 2 }, []float64{0, 1000}},
		"waves":                  {func(p *plan.Plan) { p.Batch, p.Requests = 3, 7 }, []float64{0, 0, 0, 1000, 1000, 1000, 2000}},
		"waves after a warm-up":  {func(p *plan.Plan) { p.Batch, p.Requests, p.Warmup = 3, 4, 4 }, []float64{0, 0, 0, 1000}},
		"concurrency ramp":       {func(p *plan.Plan) { p.Concurrency, p.Ramp, p.Requests = 3, 300*ms, 4 }, []float64{0, 100, 200, 1000}},
		"concurrency goes down":  {func(p *plan.Plan) { p.Stages = []string{"500ms:concurrency=3", "2s:concurrency=1"} }, []float64{0, 0, 0, 1000, 2000}},
		"concurrency pauses":     {func(p *plan.Plan) { p.Stages = []string{"1s:concurrency=0", "1s:concurrency=2", "1h:concurrency=0"} }, []float64{1000, 1000}},
		"rate, whatever replies": {func(p *plan.Plan) { p.Rate, p.Arrival, p.Requests = 10, "constant", 3 }, []float64{0, 100, 200}},
		"rate ramp":              {func(p *plan.Plan) { p.Rate, p.Arrival, p.Ramp, p.Requests = 2, "constant", 2*time.Second, 4 }, []float64{0, 1414.214, 2000, 2500}},
		"rate stages": {func(p *plan.Plan) {
			p.Arrival, p.Stages = "constant", []string{"1s:rate=2", "1s:rate=0", "2s:rate=2..0"}
		}, []float64{0, 500, 2000, 2585.786}},
		"turns keep their slot": {func(p *plan.Plan) { p.Concurrency, p.Requests, p.Turns, p.ThinkTime = 1, 2, 2, 500*ms }, []float64{0, 1500, 2500, 4000}},
		"no turn after the end": {func(p *plan.Plan) { p.Concurrency, p.Duration, p.Turns = 1, 1500*ms, 9 }, []float64{0, 1000}},
	} {
		expect(t, name, newRig(time.Second, c.edit).run(t).column(start), c.want...)
	}
}

func TestWaitingForASlotIsTimed(t *testing.T) {
	g := newRig(500*ms, func(p *plan.Plan) { p.Rate, p.Arrival, p.Concurrency, p.Requests = 10, "constant", 1, 3 }).run(t)
	expect(t, "e2e from schedule", g.column(func(r record.Request) float64 { return r.StartMS + r.E2EMS - r.ScheduledMS }), 500, 900, 1300)
	expect(t, "slot wait", g.column(func(r record.Request) float64 { return r.SlotWaitMS }), 0, 400, 800)
}

func TestABacklogAtTheEndIsReported(t *testing.T) {
	g := newRig(500*ms, func(p *plan.Plan) { p.Rate, p.Arrival, p.Concurrency, p.Duration = 10, "constant", 1, 1200*ms }).run(t)
	expect(t, "starts", g.column(start), 0, 500, 1000)
	if warnings := g.machine.Warnings(); len(warnings) != 1 || warnings[0].Code != "backlog_unsent" {
		t.Errorf("warnings: %v", warnings)
	}
}

func TestArrivalsDoNotDrift(t *testing.T) {
	for rate, seconds := range map[float64]int{2000: 2, 0.1: 30, 3: 1000, 777: 7} {
		g := newRig(ms, func(p *plan.Plan) {
			p.Rate, p.Arrival, p.Duration = rate, "constant", time.Duration(seconds)*time.Second
		}).run(t)
		want := int(math.Round(rate * float64(seconds)))
		if last := g.records[len(g.records)-1].StartMS; len(g.records) != want || math.Abs(last-float64(want-1)/rate*1e3) > 0.001 {
			t.Errorf("rate %v: %d requests, the last at %v ms; want %d", rate, len(g.records), last, want)
		}
	}
}

func TestGapsHaveTheirDistribution(t *testing.T) {
	for _, c := range []struct {
		arrival            string
		burstiness, spread float64
	}{{"poisson", 0, 1}, {"gamma", 0.25, 2}, {"gamma", 4, 0.5}} {
		starts := newRig(ms, func(p *plan.Plan) { p.Rate, p.Arrival, p.Burstiness, p.Requests = 100, c.arrival, c.burstiness, 20000 }).run(t).column(start)
		var gaps []float64
		for i := 1; i < len(starts); i++ {
			gaps = append(gaps, starts[i]-starts[i-1])
		}
		if mean, std := stat.MeanStdDev(gaps, nil); math.Abs(mean-10) > 0.5 || math.Abs(std/mean/c.spread-1) > 0.05 {
			t.Errorf("%+v: gaps have mean %.2f ms and deviation %.2f", c, mean, std)
		}
	}
}

func TestATraceKeepsItsTimes(t *testing.T) {
	g := newRig(time.Second, func(p *plan.Plan) { p.Trace, p.Warmup, p.Duration = "trace.csv", 2, time.Minute })
	g.trace = []time.Duration{0, 0, 30 * ms, 5 * time.Second, time.Minute}
	expect(t, "starts", g.run(t).column(start), 0, 0, 30, 5000)
}

func TestRecordsNameTheirStage(t *testing.T) {
	g := newRig(ms, func(p *plan.Plan) { p.Arrival, p.Stages = "constant", []string{"1s:rate=1", "1s:rate=2"} }).run(t)
	expect(t, "stages", g.column(func(r record.Request) float64 { return float64(r.Stage) }), 0, 1, 1)
}

func TestLoadFlowsOnFromWarmUp(t *testing.T) {
	p := schedule.Settle(newRig(0, func(p *plan.Plan) { p.Concurrency, p.Warmup = 8, 8 }).plan)
	items := (&rig{plan: p}).item
	m := schedule.New(p, schedule.Warmups(p, items), schedule.Measured(p, items))
	var warmups []*schedule.Request
	for r := m.Next(0); r != nil; r = m.Next(0) {
		warmups = append(warmups, r)
	}
	if len(warmups) != 8 || m.Ready() {
		t.Fatalf("%d warm-up requests; ready before any reply: %v", len(warmups), m.Ready())
	}
	for i, warmup := range warmups {
		now := time.Duration(i+1) * time.Second
		if m.End(now, warmup, nil); m.Ready() {
			m.Begin(now)
		}
		if r := m.Next(now); r == nil || r.Warmup || m.Next(now) != nil {
			t.Fatalf("the end of warm-up request %d did not start exactly one measured request", i)
		}
	}
}

func TestARateFlowsOnFromWarmUp(t *testing.T) {
	g := newRig(250*ms, func(p *plan.Plan) { p.Rate, p.Arrival, p.Warmup, p.Requests = 10, "constant", 5, 5 }).run(t)
	for i, f := range g.sent {
		if f.start != time.Duration(i)*100*ms || f.Warmup != (i < 5) {
			t.Errorf("request %d: at %v, warm-up %v", i, f.start, f.Warmup)
		}
	}
}

func TestALoneWarmUpEndsBeforeTheLoad(t *testing.T) {
	g := newRig(time.Second, func(p *plan.Plan) { p.Concurrency, p.Requests, p.Warmup = 10, 11, 1 }).run(t)
	expect(t, "starts", g.column(start), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1000)
	if g.epoch != time.Second {
		t.Errorf("the measured part began at %v", g.epoch)
	}
}

func TestTheDefaultLoadIsShortAndLargeEnough(t *testing.T) {
	g := newRig(2560*ms, func(p *plan.Plan) { p.Warmup = 1 }).run(t)
	if end := g.sent[len(g.sent)-1].start + g.latency; end > 12*time.Second || len(g.records) < 100 {
		t.Errorf("%d requests in %v", len(g.records), end)
	}
}

func TestTurnsCarryTheReplies(t *testing.T) {
	g := newRig(ms, func(p *plan.Plan) { p.Concurrency, p.Requests, p.Turns = 1, 2, 3 })
	g.fails = func(r *schedule.Request) bool { return r.Index == 1 }
	last := g.run(t).sent[2]
	var said []string
	for _, message := range last.Prompt.Messages {
		said = append(said, message.Role+":"+message.Content)
	}
	expect(t, "messages", said, "user:q0", "assistant:a0", "user:q1", "assistant:a1", "user:q2")
	if last.Asked.InputTokens != 40 || len(g.sent) != 4 {
		t.Errorf("the third turn has %d tokens, want 40; %d were sent, want 4, as a failure ends a conversation", last.Asked.InputTokens, len(g.sent))
	}
}

func TestTheCancelledShareIsExact(t *testing.T) {
	for share, want := range map[float64]int{0: 0, 0.1: 10, 0.29: 29, 0.5: 50, 1: 100} {
		for _, turns := range []int{1, 4} {
			g := newRig(ms, func(p *plan.Plan) { p.Requests, p.Turns, p.CancelRate, p.Warmup = 100/turns, turns, share, 3 }).run(t)
			if got := g.count(func(f flight) bool { return f.CancelAfter > 0 }); got != want {
				t.Errorf("share %v of %d-turn conversations: %d cancelled, want %d", share, turns, got, want)
			}
		}
	}
}

func TestCancellationsFavourNoTurnAndNoShard(t *testing.T) {
	turns := newRig(ms, func(p *plan.Plan) { p.Requests, p.Turns, p.CancelRate = 400, 4, 0.25 }).run(t)
	for i := range 4 {
		shard := newRig(ms, func(p *plan.Plan) { p.Requests, p.CancelRate, p.Shard = 1600, 0.25, plan.Shard{Index: i, Count: 4} }).run(t)
		onTurn := turns.count(func(f flight) bool { return f.Turn == i && f.CancelAfter > 0 })
		onShard := shard.count(func(f flight) bool { return f.CancelAfter > 0 })
		if min(onTurn, onShard) < 60 || max(onTurn, onShard) > 140 {
			t.Errorf("%d cancelled on turn %d and %d on that shard, want about 100", onTurn, i, onShard)
		}
	}
}

func TestEveryURLGetsItsShare(t *testing.T) {
	g := newRig(ms, func(p *plan.Plan) {
		p.URLs, p.BaselineURL, p.Requests, p.Warmup, p.CancelRate = []string{"http://a", "http://b"}, "http://direct", 200, 1, 0.5
	}).run(t)
	for target, want := range []int{100, 100, 200} {
		warm := g.count(func(f flight) bool { return f.Target == target && f.Warmup })
		measured := g.count(func(f flight) bool { return f.Target == target && !f.Warmup && f.Baseline == (target == 2) })
		cancelled := g.count(func(f flight) bool { return f.Target == target && f.CancelAfter > 0 })
		if warm != 1 || measured != want || cancelled < want/3 || cancelled > 2*want/3 {
			t.Errorf("URL %d: %d warm-up, %d measured, %d cancelled", target, warm, measured, cancelled)
		}
	}
	for pair := range slices.Chunk(g.records, 2) {
		if pair[0].Baseline == pair[1].Baseline {
			t.Fatalf("requests %d and %d are on the same side", pair[0].Index, pair[1].Index)
		}
	}
}

func TestShardsTogetherSendThePlan(t *testing.T) {
	for name, edit := range map[string]func(*plan.Plan){
		"poisson":     func(p *plan.Plan) { p.Rate, p.Duration, p.CancelRate = 50, 2*time.Second, 0.2 },
		"stages":      func(p *plan.Plan) { p.Stages = []string{"1s:rate=0..90", "1s:rate=20"} },
		"concurrency": func(p *plan.Plan) { p.Concurrency, p.Requests = 7, 45 },
		"waves":       func(p *plan.Plan) { p.Batch, p.Requests = 5, 23 },
		"baseline": func(p *plan.Plan) {
			p.Rate, p.Requests, p.URLs, p.BaselineURL = 9, 31, []string{"http://a"}, "http://b"
		},
	} {
		whole := newRig(100*ms, edit).run(t).records
		var parts []record.Request
		for index := range 3 {
			g := newRig(100*ms, edit)
			g.plan.Shard = plan.Shard{Index: index, Count: 3}
			parts = append(parts, g.run(t).records...)
			if planned, _ := schedule.Extent(g.plan); planned > 0 && planned != len(g.records) {
				t.Errorf("%s: shard %d planned %d requests and sent %d", name, index, planned, len(g.records))
			}
		}
		slices.SortFunc(parts, func(a, b record.Request) int { return cmp.Compare(a.Index, b.Index) })
		if !slices.EqualFunc(whole, parts, func(a, b record.Request) bool {
			return a.Index == b.Index && a.StartMS == b.StartMS && a.Baseline == b.Baseline
		}) {
			t.Errorf("%s: the shards sent %d requests that differ from the plan's %d", name, len(parts), len(whole))
		}
	}
}

func TestShardsAgreeOnASeed(t *testing.T) {
	seed := func(index int, at int64) uint64 {
		p := plan.Default()
		p.Shard, p.StartAt = plan.Shard{Index: index, Count: 2}, time.Unix(at, 0)
		return *schedule.Settle(p).Seed
	}
	if seed(0, 100) != seed(1, 100) || seed(0, 100) == seed(0, 101) {
		t.Error("the seed must follow the start time alone")
	}
}

func TestARunningCogGetsOneRequestAtATimeByDefault(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*plan.Plan)
		want int
	}{
		"no load flag":      {func(*plan.Plan) {}, 1},
		"a concurrency":     {func(p *plan.Plan) { p.Concurrency = 8 }, 8},
		"a rate":            {func(p *plan.Plan) { p.Rate = 8 }, 0},
		"a started backend": {func(p *plan.Plan) { p.URLs = nil }, 40},
	} {
		p := plan.Default()
		p.API, p.URLs = "cog", []string{"http://localhost:5000"}
		if c.edit(&p); schedule.Settle(p).Concurrency != c.want {
			t.Errorf("%s: concurrency %d, want %d", name, schedule.Settle(p).Concurrency, c.want)
		}
	}
}

func TestAFeedsErrorEndsTheLoad(t *testing.T) {
	p := schedule.Settle(plan.Default())
	broken := func(int) (workload.Item, error) { return workload.Item{}, io.ErrClosedPipe }
	m := schedule.New(p, schedule.Warmups(p, broken), schedule.Measured(p, broken))
	if m.Ready() || !m.Done() || !errors.Is(m.Err(), io.ErrClosedPipe) {
		t.Errorf("ready %v, done %v, error %v", m.Ready(), m.Done(), m.Err())
	}
}
