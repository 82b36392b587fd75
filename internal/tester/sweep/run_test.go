package sweep

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/inferpace/inferpace/internal/results/folders"
	"github.com/inferpace/inferpace/internal/tester/runner"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/summary"
)

var errBroken = errors.New("broken")

// fakeServer notes each call, and fails the one that breakAt names. Its gates hold up to a concurrency of 2.
type fakeServer struct {
	breakAt string
	calls   []string
}

func (f *fakeServer) call(name string) error {
	f.calls = append(f.calls, name)
	if name == f.breakAt {
		return errBroken
	}
	return nil
}

func (f *fakeServer) Start(context.Context, plan.Plan) error { return f.call("start") }

func (f *fakeServer) Stop() error { return f.call("stop") }

func (f *fakeServer) Run(_ context.Context, job runner.Job) (*summary.Summary, error) {
	return judged(job.Plan.Concurrency <= 2), f.call(filepath.Base(job.Plan.Out))
}

func TestAServerThatStartedIsAlwaysStopped(t *testing.T) {
	whole := []string{"start", "01-concurrency-1", "02-concurrency-2", "stop"}
	for _, c := range []struct {
		breakAt  string
		calls    []string
		finished int
	}{
		{"", whole, 2},
		{"start", []string{"start"}, 0},
		{"01-concurrency-1", []string{"start", "01-concurrency-1", "stop"}, 0},
		{"02-concurrency-2", whole, 1},
		{"stop", whole, 2},
	} {
		base := plan.Default()
		base.Out = filepath.Join(t.TempDir(), "sweep")
		server := &fakeServer{breakAt: c.breakAt}
		outcome, err := Settings{Over: Concurrency, Values: []string{"1,2"}}.Run(t.Context(), base, server, io.Discard)
		if errors.Is(err, errBroken) != (c.breakAt != "") || !slices.Equal(server.calls, c.calls) {
			t.Errorf("broken at %q: calls %v, error %v", c.breakAt, server.calls, err)
		}
		if c.finished == 0 {
			if _, err := os.Stat(base.Out); outcome != nil || err == nil {
				t.Errorf("broken at %q: an outcome or a folder is left", c.breakAt)
			}
			continue
		}
		if len(outcome.Report.Steps) != c.finished || !folders.Holds(outcome.Dir, folders.SweepFile) {
			t.Errorf("broken at %q: got %+v, want %d steps on disk", c.breakAt, outcome, c.finished)
		}
	}
}

func TestASweepNeedsEveryStepToPassAndASearchOne(t *testing.T) {
	for _, c := range []struct {
		values       string
		search, want bool
	}{{"1,2", false, true}, {"1,4", false, false}, {"1,4", true, true}, {"4,8", true, false}} {
		base := plan.Default()
		base.Out = t.TempDir()
		s := Settings{Over: Concurrency, Values: []string{c.values}, Search: c.search}
		outcome, err := s.Run(t.Context(), base, &fakeServer{}, io.Discard)
		if err != nil || outcome.Passed != c.want {
			t.Errorf("%+v: got %+v, %v", c, outcome, err)
		}
	}
}
