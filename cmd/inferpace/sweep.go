package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/inferpace/inferpace/internal/results/report"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/bench"
	"github.com/inferpace/inferpace/internal/tester/sweep"
	"github.com/inferpace/inferpace/internal/twin/simulate"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// sweeping is the settings of a sweep, and those that its steps share.
type sweeping struct {
	Sweep    sweep.Settings `yaml:",inline" group:"Sweep"`
	Simulate string         `yaml:"simulate,omitempty" env:"SIMULATE" group:"Sweep" help:"run each step in virtual time on this config of the mock, such as a twin from fit"`
	Plan     plan.Plan      `yaml:",inline"`
	Fleet    simulate.Fleet `yaml:",inline"`
}

func (a *app) sweepCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sweep [BACKEND] [flags] [-- backend arguments]",
		Short: "Step through loads, or search for the highest that meets the gates",
		Long: `Run bench at each of --values, with fresh prompts and a run folder for each step. A backend is started once.
The exit code is 0 if every step met the gates or, with --search, if any did.`,
		Example: `  inferpace sweep --url localhost:8000 --over concurrency --values 1..64
  inferpace sweep --url localhost:8000 --over rate --search --duration 30s --slo 'ttft.p99<500ms'
  inferpace sweep --simulate twin.yaml --over replicas --search --rate 40 --duration 10m --slo 'ttft.p99<1s'`,
		Args: backendArgs,
	}
	s := sweeping{Sweep: sweep.Default(), Plan: plan.Default(), Fleet: simulate.DefaultFleet()}
	binding := settings.Bind(cmd.Flags(), &s, "shard", "start_at")
	file := a.configFlag(cmd, "YAML `FILE` of settings")
	asJSON := cmd.Flags().Bool("json", false, "print sweep.json in place of the table")
	listBackendsInHelp(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.resolveTest(binding, file(), "name it with --simulate, or "+afterDashes); err != nil {
			return adviseValues(err)
		}
		if err := cmp.Or(s.Sweep.Validate(s.Plan), s.checkMode(binding), refuseZeroLoad(s.Plan, binding)); err != nil {
			return binding.Explain(err)
		}
		dir, tidy, err := bench.MakeFolder(s.Plan)
		if err != nil {
			return binding.Explain(err)
		}
		defer tidy()
		s.Plan.Out = dir
		if s.Simulate != "" {
			return binding.Explain(a.sweepSimulated(cmd, args, s, *asJSON))
		}
		backend, err := backendOf(cmd, args, s.Plan, binding)
		if err == nil {
			err = a.sweepLive(cmd.Context(), backend, s, *asJSON)
		}
		return binding.Explain(err)
	}
	return cmd
}

// adviseValues answers steps that were given to the flag itself, as in --concurrency 1,2,4.
func adviseValues(err error) error {
	if invalid, ok := errors.AsType[*settings.InvalidError](err); ok {
		if over, isFlag := strings.CutPrefix(invalid.Key, "--"); isFlag && slices.Contains(sweep.Variables(), over) {
			return settings.Invalid(invalid.Key, "%w; to step through several, write --over %s --values 1,2,4", invalid.Err, over)
		}
	}
	return err
}

// checkMode refuses the settings of a simulated sweep in a live one, and the other way round.
func (s sweeping) checkMode(binding *settings.Binding) error {
	foreign, problem := []string{"replicas", "routing"}, "needs --simulate"
	if s.Simulate != "" {
		foreign, problem = append(simulate.LiveOnly(), "reset_cache"), "needs a real server: drop it, or --simulate"
	}
	if i := slices.IndexFunc(foreign, binding.Given); i >= 0 {
		return settings.Invalid(foreign[i], "%s", problem)
	}
	switch {
	case s.Sweep.Over != sweep.Replicas:
	case s.Simulate == "":
		return settings.Invalid("over", "can be replicas only with --simulate")
	case binding.Given("replicas"):
		return settings.Invalid("replicas", "is what the sweep varies: give its steps with --values")
	}
	return nil
}

func (a *app) sweepLive(ctx context.Context, backend *bench.Launch, s sweeping, asJSON bool) (err error) {
	opts := bench.Options{Progress: a.stderr, ResetCache: s.Sweep.ResetCache}
	if backend != nil {
		if err := bench.CheckPrompts(ctx, s.Plan); err != nil {
			return err
		}
		if opts.Server, err = backend.Start(ctx, s.Plan, s.Plan.Out, a.stderr); err != nil {
			return err
		}
		defer func() { err = cmp.Or(opts.Server.Stop(), err) }()
	}
	return a.sweep(ctx, s, asJSON, func(ctx context.Context, step sweep.Step) (*summary.Summary, error) {
		result, err := bench.Run(ctx, step.Plan, opts)
		if err != nil {
			return nil, err
		}
		return result.Summary, nil
	})
}

func (a *app) sweepSimulated(cmd *cobra.Command, args []string, s sweeping, asJSON bool) error {
	names, serveArgs := splitAtDash(cmd, args)
	if len(names) > 0 {
		return settings.Invalid("simulate", "starts no server: drop it, or the backend %q", names[0])
	}
	mock, err := a.loadTwin(s.Simulate, serveArgs...)
	if err != nil {
		return err
	}
	return a.sweep(cmd.Context(), s, asJSON, func(ctx context.Context, step sweep.Step) (*summary.Summary, error) {
		server := simulate.Server{Config: mock, Fleet: s.Fleet}
		server.Replicas = cmp.Or(step.Replicas, server.Replicas)
		return simulateAndReport(ctx, step.Plan, server)
	})
}

// sweep takes the steps, keeps the sweep's page up to date, and prints its table however it ends.
func (a *app) sweep(ctx context.Context, s sweeping, asJSON bool, runner sweep.Runner) error {
	announced := func(ctx context.Context, step sweep.Step) (*summary.Summary, error) {
		fmt.Fprintf(a.stderr, "step %s\n", filepath.Base(step.Plan.Out))
		return runner(ctx, step)
	}
	result, err := s.Sweep.Run(ctx, s.Plan, announced, func(r sweep.Result) error { return report.WriteSweep(s.Plan.Out, s.report(r)) })
	if len(result.Steps) == 0 {
		return err
	}
	show := s.report(result).Terminal
	if asJSON {
		show = s.report(result).JSON
	}
	failed := slices.ContainsFunc(result.Steps, func(step sweep.Step) bool { return !step.Summary.Passed })
	err = errors.Join(err, show(a.stdout))
	return cmp.Or(err, a.conclude(s.Plan.Out, !failed || s.Sweep.Search && result.Best != nil))
}

func (s sweeping) report(r sweep.Result) report.Sweep {
	page := report.Sweep{Over: strings.ReplaceAll(s.Sweep.Over, "-", "_"), Search: s.Sweep.Search, Best: r.Best, Partial: r.Partial}
	for _, step := range r.Steps {
		page.Steps = append(page.Steps, report.SweepStep{Value: step.Value, Dir: filepath.Base(step.Plan.Out), Summary: step.Summary})
	}
	return page
}
