package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/runner"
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
		Annotations: map[string]string{passesArgs: "true"},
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
		twin, err := fit.Interruptibly(cmd.Context(), folders)
		if err != nil {
			return err
		}
		return a.saveTwin(twin, *out)
	}
	return cmd
}

// runArgs accepts run folders, without any of the probe's flags.
func runArgs(cmd *cobra.Command, args []string) error {
	ofProbe := func(f *pflag.Flag) bool { return annotation(f, settings.KeyAnnotation) != "" }
	if name := givenFlag(cmd.Flags(), ofProbe); name != "" {
		return fmt.Errorf("--%s applies only with --probe", name)
	}
	if len(args) == 0 {
		return errors.New("name the run folders to fit, or measure a server with --probe")
	}
	return nil
}

// saveTwin prints a twin and its worth, and writes it to a file.
func (a *app) saveTwin(twin *fit.Twin, out string) error {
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
	backend, err := backendOf(cmd, args, s.URLs, binding)
	if err != nil {
		return nil, binding.Explain(err)
	}
	base := plan.Default()
	base.Endpoint = s.Endpoint
	base.Tokenizer = s.Tokenizer
	base.Seed = s.Seed
	base.Out = s.Runs
	folders, err := s.Measure(cmd.Context(), base, &runner.Live{Launch: backend, LaunchProgress: a.stderr}, a.stderr)
	return folders, binding.Explain(err)
}
