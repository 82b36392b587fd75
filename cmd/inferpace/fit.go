package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/bench"
	"github.com/inferpace/inferpace/internal/text/printable"
	"github.com/inferpace/inferpace/internal/twin/fit"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
)

// probeSettings is what fit --probe takes: a server, and the bounds of the load.
type probeSettings struct {
	fit.Probe     `yaml:",inline"`
	Runs          string  `yaml:"runs" env:"RUNS" group:"Probe" help:"folder for the probe's runs (default: runs/<time>)"`
	Tokenizer     string  `yaml:"tokenizer" env:"TOKENIZER" group:"Probe" help:"tokenizer.json, its folder, or a Hugging Face name (default: built-in cl100k)"`
	Seed          *uint64 `yaml:"seed" env:"SEED" group:"Probe" help:"seed of all randomness (default: new each run)"`
	plan.Endpoint `yaml:",inline" group:"Target of the probe"`
}

func (a *app) fitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fit (RUN... | --probe [BACKEND] [-- backend arguments]) [flags]",
		Short: "Turn runs on a real server into a mock that behaves like it",
		Long: `Fit a twin, a config file for serve and simulate, to run folders or a sweep.
With --probe, first run a short set of loads on BACKEND (default: mock) or on the server at --url.`,
		Example: `  inferpace fit runs/short runs/long runs/busy --out twin.yaml
  inferpace fit --probe --url localhost:8000
  inferpace fit --probe vllm --model Qwen/Qwen3-8B -- --max-model-len 8192`,
	}
	out := cmd.Flags().String("out", "twin.yaml", "`FILE` to write; an earlier twin there is kept as FILE.bak")
	probing := cmd.Flags().Bool("probe", false, "measure the server first, in place of reading runs")
	probe := probeSettings{Probe: fit.DefaultProbe(), Endpoint: plan.Default().Endpoint}
	binding := settings.Bind(cmd.Flags(), &probe, "stream")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *probing {
			return backendArgs(cmd, args)
		}
		return runArgs(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if err := fit.CheckOut(*out); err != nil {
			return err
		}
		var folders []*record.Folder
		if *probing {
			folders, err = a.probe(cmd, args, &probe, binding)
		} else {
			folders, err = fit.Open(args)
		}
		if err != nil {
			return err
		}
		return a.fit(cmd.Context(), folders, *out)
	}
	return cmd
}

// runArgs accepts run folders, without any of the probe's flags.
func runArgs(cmd *cobra.Command, args []string) error {
	if name := givenFlag(cmd.Flags(), func(f *pflag.Flag) bool { return annotation(f, settings.KeyAnnotation) != "" }); name != "" {
		return fmt.Errorf("--%s applies only with --probe", name)
	}
	if len(args) == 0 {
		return errors.New("name the run folders to fit, or measure a server with --probe")
	}
	return nil
}

func (a *app) fit(ctx context.Context, folders []*record.Folder, out string) error {
	// A fit only computes, so an interrupt need not wait for it.
	var twin *fit.Twin
	done := make(chan error, 1)
	go func() {
		var err error
		twin, err = fit.Fit(folders)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case err := <-done:
		if err != nil {
			return err
		}
	}
	fmt.Fprintf(a.stdout, "%s\n%s", twin.Settings(), twin.Report())
	backup, err := twin.Save(out)
	if err != nil {
		return err
	}
	if backup != "" {
		fmt.Fprintln(a.stderr, "the earlier twin is kept in", printable.Text(backup))
	}
	fmt.Fprintln(a.stderr, "saved in", printable.Text(out))
	return nil
}

func (a *app) probe(cmd *cobra.Command, args []string, s *probeSettings, binding *settings.Binding) ([]*record.Folder, error) {
	if err := binding.Resolve("", a.environ); err != nil {
		return nil, err
	}
	p := plan.Default()
	p.Endpoint, p.Tokenizer, p.Seed, p.Out = s.Endpoint, s.Tokenizer, s.Seed, s.Runs
	backend, err := backendOf(cmd, args, p, binding)
	if err = cmp.Or(err, p.Validate(), s.Validate()); err != nil {
		return nil, binding.Explain(err)
	}
	dir, tidy, err := bench.MakeFolder(p)
	if err != nil {
		return nil, settings.Invalid("--runs", "%w", errors.Unwrap(err))
	}
	defer tidy()
	folders, err := a.runProbe(cmd.Context(), s.Probe, p, backend, dir)
	return folders, binding.Explain(err)
}

func (a *app) runProbe(ctx context.Context, probe fit.Probe, p plan.Plan, backend *bench.Launch, dir string) (_ []*record.Folder, err error) {
	var opts bench.Options
	if backend != nil {
		if opts.Server, err = backend.Start(ctx, p, dir, a.stderr); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, opts.Server.Stop()) }()
	}
	return probe.Run(p, func(name string, step plan.Plan) (*record.Folder, error) {
		step.Out = filepath.Join(dir, name)
		fmt.Fprintln(a.stderr, "probing:", printable.Text(step.Out))
		if _, err := bench.Run(ctx, step, opts); err != nil {
			return nil, err
		}
		return record.Open(step.Out)
	})
}
