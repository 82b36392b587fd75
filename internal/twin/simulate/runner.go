package simulate

import (
	"cmp"
	"context"

	"github.com/inferpace/inferpace/internal/results/report"
	"github.com/inferpace/inferpace/internal/tester/runner"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// Runner is the [runner.Runner] for virtual time. Each run begins on a new, empty fleet.
type Runner struct{ Server Server }

// Start does nothing, as no server outlasts a run.
func (Runner) Start(context.Context, plan.Plan) error { return nil }

// Stop does nothing, as no server outlasts a run.
func (Runner) Stop() error { return nil }

// Run simulates a job, and writes its report.
func (r Runner) Run(ctx context.Context, job runner.Job) (*summary.Summary, error) {
	server := r.Server
	if job.Replicas != 0 {
		server.Replicas = job.Replicas
	}
	folder, err := runWatched(ctx, job.Plan, server, job.Watcher)
	if folder == nil {
		return nil, err
	}
	s, reportErr := report.Write(folder)
	return s, cmp.Or(err, reportErr)
}
