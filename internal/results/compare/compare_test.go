package compare

import (
	"math"
	"strings"
	"testing"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/results/analysis"
	"github.com/inferpace/inferpace/internal/results/runtest"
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
		"one bad moment":    {outlier, "No change", false},
		"one wave, slower":  {waves(2, 1, 200, 0), "Uncertain", true},
		"one wave, faster":  {waves(2, 1, 50, 0), "Uncertain", false},
		"everything failed": {failing, "Regression", true},
		"nothing was sent":  {runtest.New(), "Regression", true},
	} {
		t.Run(name, func(t *testing.T) {
			got := compare(t, waves(1, 10, 100, 0), c.b, DefaultSettings())
			if v := got.verdict(); v.Word != c.word || got.Regression != c.regression {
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
		if f.Outcome != WithinNoise {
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
	if reason := c.verdict().Reason; !strings.Contains(reason, "could hide a real one in ttft.mean") {
		t.Error(reason)
	}
}

func TestAnUnevenDrainIsNoLossOfThroughput(t *testing.T) {
	ragged := waves(2, 10, 100, 0)
	last := ragged.Requests[len(ragged.Requests)-1]
	ragged.Requests = append(ragged.Requests, runtest.Success(last.StartMS+121, last.EventsMS...))
	if c := compare(t, waves(1, 10, 100, 0), ragged, DefaultSettings()); c.Regression {
		t.Errorf("%+v", c.verdict())
	}
}

func TestMarginIsWelchs(t *testing.T) {
	// Student's t for 99% is 2.878 at 18 degrees of freedom.
	u := analysis.Uncertainty{Error: 1, Freedom: 9}
	if got := margin(u, u); math.Abs(got-2.878*math.Sqrt2) > 0.001 {
		t.Error(got)
	}
}

func TestANamedFigureMustBeMeasured(t *testing.T) {
	if c := compare(t, waves(1, 4, 100, 0), waves(2, 4, 100, 0), Settings{Figures: []string{"overhead.e2e.p50"}}); !c.Regression {
		t.Errorf("%+v", c.Figures)
	}
	if err := (Settings{Figures: []string{"ttft.max"}}).Validate(); err == nil || !strings.Contains(err.Error(), "no confidence interval") {
		t.Error(err)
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
