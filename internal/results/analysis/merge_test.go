package analysis

import (
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/inferpace/inferpace/internal/results/runtest"
	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// oneByOne is 40 requests of e2eMS each, which begin after a warm-up of a second.
func oneByOne(e2eMS float64) *runtest.Run {
	return runtest.New(runtest.Each(40, func(i int) record.Request { return runtest.Success(1000+float64(i)*e2eMS, e2eMS) })...)
}

func opened(t *testing.T, dirs ...string) *summary.Summary {
	t.Helper()
	a, err := Open(t.Context(), dirs, nil)
	if err != nil {
		t.Fatal(err)
	}
	return a.Summary
}

func TestRepeatsAreNeverAddedUp(t *testing.T) {
	for name, change := range map[string]func(run *runtest.Run, i time.Duration){
		"simulated at once": func(run *runtest.Run, _ time.Duration) { run.Simulated = true },
		"simulated in a row": func(run *runtest.Run, i time.Duration) {
			run.Simulated, run.StartedAt = true, run.StartedAt.Add(i*time.Second)
		},
		"each on its backend": func(run *runtest.Run, _ time.Duration) { run.Backend = &record.Backend{Name: "mock"} },
		"live, in turns":      func(run *runtest.Run, i time.Duration) { run.StartedAt = run.StartedAt.Add(i * time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			s := summarize(t, runtest.Each(3, func(i int) *runtest.Run {
				run := oneByOne(100)
				change(run, time.Duration(i))
				return run
			})...)
			figures{"throughput.requests_per_s": 10, "plateau.requests_per_s": 10, "load.peak_concurrency": 1, "requests.sent": 120, "steady.e2e.count": 120}.check(t, s)
			if s.Repeats == nil || len(s.Repeats.Runs) != 3 {
				t.Errorf("repeats: %+v", s.Repeats)
			}
		})
	}
}

func TestRunsThatLoadedOneServerTogetherAddUp(t *testing.T) {
	s := summarize(t, oneByOne(100), oneByOne(100))
	figures{"throughput.requests_per_s": 20}.check(t, s)
	expectMessage(t, s.Warnings, "overlapping_runs: added up")
}

func TestTheIntervalOfRepeatsIsStudents(t *testing.T) {
	s := summarize(t, runtest.Each(3, func(i int) *runtest.Run {
		run := oneByOne(90 + 10*float64(i))
		run.Simulated = true
		return run
	})...)
	// The standard deviation is 10, and Student's t for 99% is 9.925 at two degrees of freedom.
	got := s.Repeats.Figures[0]
	if got.Mean != 100 || math.Abs(got.Interval[1]-100-9.925*10/math.Sqrt(3)) > 0.01 {
		t.Errorf("%+v, %v", got, got.Interval)
	}
}

func TestTheOrderOfRunsDecidesNothing(t *testing.T) {
	for name, tighten := range map[string]func(*runtest.Run){
		"a gate":           func(run *runtest.Run) { run.Plan.SLOs = []string{"e2e.p50<1ms"} },
		"a limit on error": func(run *runtest.Run) { run.Plan.MaxErrorRate = 0 },
	} {
		for strict := range 2 {
			dirs := runtest.Each(2, func(i int) string {
				run := oneByOne(100)
				run.StartedAt = run.StartedAt.Add(time.Duration(i) * time.Hour)
				run.Requests[0].Outcome, run.Plan.MaxErrorRate = record.Failed, 0.5
				if i == strict {
					tighten(run)
				}
				return run.Write(t).Dir
			})
			forward, backward := opened(t, dirs[0], dirs[1]), opened(t, dirs[1], dirs[0])
			if forward.Passed || !reflect.DeepEqual(forward, backward) {
				t.Errorf("%s of run %d: %+v, and backward %+v", name, strict, forward.Gates, backward.Gates)
			}
		}
	}
}
