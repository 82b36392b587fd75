// Package loadtest load tests an LLM server, as `inferpace bench` does.
// A run leaves a folder of records, and every figure of its summary is a function of them.
//
// Its workings are in internal/tester/bench, which drives the load, and under internal/results, which turns the
// records into figures and reports.
package loadtest

import (
	"context"
	"io"

	"github.com/inferpace/inferpace/internal/tester/bench"
	"github.com/inferpace/inferpace/loadtest/backend"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// Plan is everything that decides a run. Start from [plan.Default].
type Plan = plan.Plan

// Result is a run that has ended.
type Result struct {
	// Dir is the run's folder, which [github.com/inferpace/inferpace/loadtest/record.Open] reads.
	Dir     string
	Summary *summary.Summary
}

// Option changes how Run works.
type Option func(*options)

type options struct{ bench.Options }

// WithBackend starts a server for the run, with the given arguments, and stops it however the run ends.
func WithBackend(b backend.Backend, args ...string) Option {
	return func(o *options) { o.Launch = &bench.Launch{Backend: b, Args: args} }
}

// WithProgress reports the run's progress to w, such as os.Stderr. Without it a run prints nothing.
func WithProgress(w io.Writer) Option {
	return func(o *options) { o.Progress = w }
}

// Run runs a plan against its URLs, or against the server of [WithBackend].
//
// Requests that fail and gates that do not hold are results, not errors: see Summary.Passed.
// If ctx ends, the backend dies or the disk fills during the load, Run returns that cause,
// and with it a Result whose Summary is marked partial.
func Run(ctx context.Context, p Plan, opts ...Option) (*Result, error) {
	var chosen options
	for _, option := range opts {
		option(&chosen)
	}
	result, err := bench.Run(ctx, p, chosen.Options)
	return (*Result)(result), err
}
