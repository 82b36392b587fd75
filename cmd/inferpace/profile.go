package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/bench"
	"github.com/inferpace/inferpace/internal/tester/client"
	"github.com/inferpace/inferpace/internal/tester/profile"
	"github.com/inferpace/inferpace/internal/tester/schedule"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/loadtest/plan"
)

// newProfiler checks the options, and adds what they need to the arguments of a backend that is yet to start.
func newProfiler(options profile.Options, api string, traced profile.Load, backend *bench.Launch) (*profile.Profiler, error) {
	profiler, err := profile.New(options, api, traced)
	if err != nil || backend == nil {
		return profiler, err
	}
	args, err := profiler.Launch(backend.Backend.Name(), backend.Args)
	backend.ExtraArgs = append(backend.ExtraArgs, args...)
	backend.Env = profiler.Env()
	return profiler, err
}

// profileRun makes a run trace its measured part, if the options ask for that.
func (a *app) profileRun(options profile.Options, p plan.Plan, run *bench.Options) error {
	if err := cmp.Or(p.Validate(), options.Validate()); err != nil || !options.Enabled() {
		return err
	}
	if len(p.URLs) > 1 {
		return settings.Invalid("profile", "traces one server: give one --url")
	}
	profiler, err := newProfiler(options, p.API, tracedLoad(schedule.Settle(p)), run.Launch)
	if err != nil {
		return err
	}
	run.Around = func(ctx context.Context, clients []*client.Client) (func(context.Context) error, error) {
		session, err := profiler.Start(ctx, clients[0])
		return func(ctx context.Context) error {
			trace, err := session.Stop(ctx)
			if err == nil {
				fmt.Fprintln(a.stderr, trace)
			}
			return err
		}, err
	}
	return nil
}

func tracedLoad(p plan.Plan) profile.Load {
	together := max(p.Concurrency, p.Batch, 1)
	traced := profile.Load{
		Together: min(together, cmp.Or(p.Requests, together)), Images: p.Images,
		Refilled:  p.Requests == 0 || p.Requests > together || p.Turns > 1,
		Staggered: p.Rate > 0 || p.Trace != "" || p.Ramp > 0 || len(p.Stages) > 0 || p.CancelRate > 0,
	}
	if p.Dataset == "" && p.Trace == "" && p.InputSpread == 0 {
		traced.InputTokens = *cmp.Or(p.InputTokens, new(prompt.DefaultTokens))
	}
	if p.ForceLength && p.OutputSpread == 0 {
		traced.OutputTokens = *cmp.Or(p.OutputTokens, new(prompt.DefaultTokens))
	}
	return traced
}
