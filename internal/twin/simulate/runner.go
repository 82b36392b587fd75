package simulate

import (
	"cmp"
	"context"

	"github.com/inferpace/inferpace/internal/results/report"
	"github.com/inferpace/inferpace/internal/tester/bench"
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
	folder, err := Run(ctx, job.Plan, server)
	if folder == nil {
		return nil, err
	}
	s, reportErr := report.Write(folder)
	return s, cmp.Or(err, reportErr)
}

// Bench is [bench.Run] in virtual time: it makes the run's folder, simulates the plan and writes the report.
// A run that was cut short returns both its partial result and the cause.
func Bench(ctx context.Context, p plan.Plan, server Server) (*bench.Result, error) {
	dir, tidy, err := bench.MakeFolder(p)
	if err != nil {
		return nil, err
	}
	defer tidy()
	p.Out = dir
	s, err := Runner{server}.Run(ctx, runner.Job{Plan: p})
	if s == nil {
		return nil, err
	}
	return &bench.Result{Dir: dir, Summary: s}, err
}
