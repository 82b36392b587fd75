package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/inferpace/inferpace/internal/results/report"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/bench"
	"github.com/inferpace/inferpace/internal/twin/simulate"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/summary"
	"github.com/inferpace/inferpace/mockserver/config"
)

// simulation is what simulate takes beside the mock's config.
type simulation struct {
	simulate.Fleet `yaml:",inline"`
	plan.Plan      `yaml:",inline"`
}

func (a *app) simulateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate --config FILE [flags] [-- serve flags]",
		Short: "Run a load on a mock's config in virtual time",
		Long: `Run any of bench's loads on the mock's engine, without sockets or waiting, and write an ordinary run folder.
The mock is the one that serve would run with the config file and the flags after --.`,
		Example: `  inferpace simulate --config twin.yaml --rate 5 --duration 1h --slo 'ttft.p99<1s'
  inferpace simulate --config twin.yaml --trace day.csv --replicas 4 --routing least-loaded
  inferpace simulate --concurrency 100 -- --preset llama-3.1-8b --max-num-seqs 64`,
	}
	file := a.configFlag(cmd, "YAML `FILE` of the mock's settings, such as a twin from fit")
	s := simulation{Fleet: simulate.DefaultFleet(), Plan: plan.Default()}
	binding := settings.Bind(cmd.Flags(), &s, simulate.LiveOnly()...)
	asJSON := cmd.Flags().Bool("json", false, "print summary.json in place of the table")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if stray, _ := splitAtDash(cmd, args); len(stray) > 0 {
			return fmt.Errorf("unexpected argument %q: name the mock's settings with --config", stray[0])
		} else if len(args) == 0 && file() == "" {
			return errors.New("name the mock's settings with --config FILE, or give serve's flags after --")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		mock, err := a.loadTwin(file(), args...)
		if err = cmp.Or(err, binding.Resolve("", a.environ)); err != nil {
			return err
		}
		if err := refuseZeroLoad(s.Plan, binding); err != nil {
			return binding.Explain(err)
		}
		return binding.Explain(a.simulate(cmd.Context(), s.Plan, simulate.Server{Config: mock, Fleet: s.Fleet}, *asJSON))
	}
	return cmd
}

func (a *app) simulate(ctx context.Context, p plan.Plan, server simulate.Server, asJSON bool) error {
	dir, tidy, err := bench.MakeFolder(p)
	if err != nil {
		return err
	}
	defer tidy()
	p.Out = dir
	s, err := simulateAndReport(ctx, p, server)
	if s == nil {
		return err
	}
	return cmp.Or(err, a.showRun(dir, s, asJSON))
}

// simulateAndReport returns the summary of a run that was cut short beside the cause.
func simulateAndReport(ctx context.Context, p plan.Plan, server simulate.Server) (*summary.Summary, error) {
	folder, err := simulate.Run(ctx, p, server)
	if folder == nil {
		return nil, err
	}
	s, reportErr := report.Write(folder)
	return s, cmp.Or(err, reportErr)
}

// loadTwin returns the config that serve would run with a file and its own flags.
func (a *app) loadTwin(path string, serveArgs ...string) (config.Config, error) {
	cfg := config.Default()
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	binding := settings.Bind(flags, &cfg)
	if err := flags.Parse(serveArgs); err != nil || flags.NArg() > 0 {
		err = cmp.Or(err, fmt.Errorf("unexpected argument %q", flags.Arg(0)))
		return cfg, settings.Invalid("after --", "%w (see 'inferpace serve --help')", err)
	}
	liveOnly := func(f *pflag.Flag) bool { return f.Name == "dialect" || !inGroup(f, "Model", "Timing") }
	if name := givenFlag(flags, liveOnly); name != "" {
		return cfg, settings.Invalid("after --", "--%s has no effect on a simulation: drop it, or run bench on serve", name)
	}
	if err := binding.Resolve(path, a.environ); err != nil {
		return cfg, err
	}
	return cfg, binding.Explain(cfg.Validate())
}
