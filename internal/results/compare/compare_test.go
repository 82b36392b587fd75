package compare

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/results/analysis"
	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/internal/results/runtest"
	"github.com/inferpace/inferpace/internal/results/verdict"
	"github.com/inferpace/inferpace/loadtest/record"
)

// waves is a run in which the requests of a wave share nearly all of their noise, as in one GPU batch.
func waves(seed uint64, count int, ttftMS, noise float64) *runtest.Run {
	const size = 16
	r, run, start := random.Rand(seed, "waves", 0), runtest.New(), 0.0
	for range count {
		shared := ttftMS * (1 + noise*r.NormFloat64())
		for range size {
			run.Requests = append(run.Requests, runtest.Success(start, runtest.Even(3, shared+r.Float64(), 10)...))
		}
		start += shared + 21
	}
	return run
}

func compare(t *testing.T, a, b *runtest.Run, s Settings) *Comparison {
	t.Helper()
	analyse := func(run *runtest.Run) *analysis.Analysis {
		result, err := analysis.Ended(run.Write(t))
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	c, err := Runs(t.Context(), analyse(a), analyse(b), s)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestVerdicts(t *testing.T) {
	failing := runtest.New(runtest.Each(40, func(i int) record.Request { return runtest.Failure(float64(i), 1, record.KindConnect, "refused") })...)
	outlier := waves(2, 10, 100, 0)
	for i := range 16 {
		outlier.Requests[i].EventsMS = runtest.Even(3, 900, 10)
	}
	slowTail := waves(2, 10, 100, 0)
	for i := 0; i < len(slowTail.Requests); i += 8 {
		slowTail.Requests[i].EventsMS = runtest.Even(3, 900, 10)
	}
	flaky := waves(2, 10, 100, 0)
	for i := range 16 {
		flaky.Requests[i].Outcome = record.Failed
	}
	for name, c := range map[string]struct {
		b          *runtest.Run
		word       string
		regression bool
	}{
		"the same":          {waves(2, 10, 100, 0), "No change", false},
		"slower":            {waves(2, 10, 130, 0.05), "Regression", true},
		"faster":            {waves(2, 10, 70, 0.05), "Better", false},
		"under tolerance":   {waves(2, 10, 103, 0), "No change", false},
		"a slow tail":       {slowTail, "Regression", true},
		"a burst of errors": {flaky, "Regression", true},
		"one bad moment":    {outlier, "Uncertain", false},
		"one wave, slower":  {waves(2, 1, 200, 0), "Uncertain", true},
		"one wave, faster":  {waves(2, 1, 50, 0), "Uncertain", false},
		"everything failed": {failing, "Regression", true},
		"nothing was sent":  {runtest.New(), "Regression", true},
	} {
		t.Run(name, func(t *testing.T) {
			got := compare(t, waves(1, 10, 100, 0), c.b, DefaultSettings())
			if v := got.banner(); v.Word != c.word || got.Regression != c.regression {
				t.Errorf("%+v, regression %v", v, got.Regression)
			}
			if err := got.Save(t.TempDir()); err != nil {
				t.Error(err)
			}
		})
	}
}

// Intervals that took these requests as independent would be four times too narrow, and miss half the time.
func TestIntervalsRespectCorrelation(t *testing.T) {
	const pairs = 20
	missed := 0
	for seed := range uint64(pairs) {
		f := compare(t, waves(2*seed, 10, 100, 0.2), waves(2*seed+1, 10, 100, 0.2), Settings{Figures: []string{"ttft.mean"}}).Figures[0]
		if f.Interval[0] > 0 || f.Interval[1] < 0 {
			missed++
		}
	}
	if missed > 1 {
		t.Errorf("%d of %d intervals missed zero", missed, pairs)
	}
}

func TestADifferenceThatShortRunsHideIsNamed(t *testing.T) {
	c := compare(t, waves(1, 2, 100, 0.2), waves(2, 2, 150, 0.2), Settings{Figures: []string{"ttft.mean"}})
	if w := c.warnings(); c.Regression || len(w) != 1 || w[0].Code != "short_runs" {
		t.Errorf("%+v, %q", c.Figures, w)
	}
	v := c.banner()
	if c.Verdict != verdict.CannotTell || v.Tone == render.Good || !strings.Contains(v.Reason, "ttft.mean") || !strings.Contains(v.Remedy, "should settle it") {
		t.Errorf("%+v", v)
	}
}

func TestAnUnevenDrainIsNoLossOfThroughput(t *testing.T) {
	ragged := waves(2, 10, 100, 0)
	last := ragged.Requests[len(ragged.Requests)-1]
	ragged.Requests = append(ragged.Requests, runtest.Success(last.StartMS+121, last.EventsMS...))
	if c := compare(t, waves(1, 10, 100, 0), ragged, DefaultSettings()); c.Regression {
		t.Errorf("%+v", c.banner())
	}
}

func TestANamedFigureMustBeMeasured(t *testing.T) {
	if c := compare(t, waves(1, 4, 100, 0), waves(2, 4, 100, 0), Settings{Figures: []string{"overhead.e2e.p50"}}); !c.Regression {
		t.Errorf("%+v", c.Figures)
	}
}

func TestOnlyWhatShapesTheLoadIsAPlanDifference(t *testing.T) {
	a, b := waves(1, 2, 100, 0), waves(2, 2, 100, 0)
	a.Backend, b.Backend = &record.Backend{Name: "mock"}, &record.Backend{Name: "mock"}
	b.Plan.URLs, b.Plan.Out, b.Plan.SLOs, b.Plan.Concurrency = []string{"http://localhost:1"}, "b", []string{"ttft.p50<1s"}, 8
	got := compare(t, a, b, DefaultSettings()).PlanDifferences
	if len(got) != 1 || got[0] != (analysis.Difference{Key: "concurrency", B: "8"}) {
		t.Errorf("%#v", got)
	}
}

func TestAnyFigureOfAGateIsCompared(t *testing.T) {
	// Each run has two stages, of one name. Only the second is slower in B.
	staged := func(seed uint64, secondMS float64) *runtest.Run {
		run := waves(seed, 10, 100, 0.02)
		for _, r := range waves(seed+10, 10, secondMS, 0.02).Requests {
			r.Stage, r.StartMS, r.ScheduledMS = 1, r.StartMS+2000, r.StartMS+2000
			run.Requests = append(run.Requests, r)
		}
		run.Plan.Stages = []string{"2s:concurrency=16", "2s:concurrency=16"}
		return run
	}
	timed := func(seed uint64, ttftMS float64) *runtest.Run {
		run := waves(seed, 10, ttftMS, 0.02)
		for i, r := range run.Requests {
			run.Requests[i] = runtest.Timed(r, 0.5)
		}
		run.Plan.Goodput = []string{"ttft<150ms"}
		return run
	}
	for _, c := range []struct {
		run  func(uint64, float64) *runtest.Run
		want map[string]verdict.Outcome
	}{
		{staged, map[string]verdict.Outcome{"stages.0.client.ttft.p50": verdict.WithinNoise, "stages.1.client.ttft.p50": verdict.Worse}},
		{timed, map[string]verdict.Outcome{
			"client.ttft.max": verdict.Worse, "client.ttft.min": verdict.Worse, "steady.ttft.p99": verdict.Worse, "steady.e2e.max": verdict.Worse,
			"plateau.requests_per_s": verdict.Worse, "goodput.share": verdict.Worse, "time_split.prefill": verdict.Worse,
			"client.tokens_per_s.p50": verdict.Worse, "duration_s": verdict.Different,
			"requests.failed": verdict.WithinNoise, "tokens.output": verdict.WithinNoise,
		}},
	} {
		s := DefaultSettings()
		s.Figures = slices.Collect(maps.Keys(c.want))
		for _, f := range compare(t, c.run(1, 100), c.run(2, 200), s).Figures {
			if f.Outcome != c.want[f.Name] {
				t.Errorf("%s is %s, want %s", f.Name, f.Outcome, c.want[f.Name])
			}
		}
	}
}

func TestAFailedGateIsNeverHidden(t *testing.T) {
	for name, ttftMS := range map[string]float64{"faster": 70, "the same": 100, "slower": 130} {
		a, b := waves(1, 10, 100, 0), waves(2, 10, ttftMS, 0)
		a.Plan.SLOs, b.Plan.SLOs = []string{"e2e.p50<1ms"}, []string{"ttft.p50<1ms"}
		v := compare(t, a, b, DefaultSettings()).banner()
		if v.Tone == render.Good || !strings.Contains(v.Reason, "A failed its own gates: e2e.p50<1ms. B failed its own gates: ttft.p50<1ms.") {
			t.Errorf("%s: %+v", name, v)
		}
	}
}

func TestAPartialRunIsNeitherBetterNorTheSame(t *testing.T) {
	for _, ttftMS := range []float64{70, 100} {
		b := waves(2, 10, ttftMS, 0)
		b.Complete = false
		if c := compare(t, waves(1, 10, 100, 0), b, DefaultSettings()); c.Verdict != verdict.CannotTell || c.Regression {
			t.Errorf("at %v ms: %+v", ttftMS, c.banner())
		}
	}
}

func TestTheServersDifferByTheirFlags(t *testing.T) {
	a, b := waves(1, 2, 100, 0), waves(2, 2, 100, 0)
	a.Backend = &record.Backend{Version: "1", Command: strings.Fields("/a/server serve --port 1 -np 4 --ttft=20ms --seed -1")}
	b.Backend = &record.Backend{Version: "2", Command: strings.Fields("/b/server serve --ttft 20ms --seed -1 --port 2 -np 1 --eager")}
	want := []analysis.Difference{{Key: "--eager", B: "on"}, {Key: "-np", A: "4", B: "1"}, {Key: "version", A: "1", B: "2"}}
	if got := compare(t, a, b, DefaultSettings()).ServerDifferences; !slices.Equal(got, want) {
		t.Errorf("%#v", got)
	}
}
