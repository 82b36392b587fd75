package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/inferpace/inferpace/internal/results/report"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/bench"
	"github.com/inferpace/inferpace/internal/tester/launch"
	"github.com/inferpace/inferpace/internal/tester/profile"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/summary"
)

func (a *app) benchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench [BACKEND] [flags] [-- backend arguments]",
		Short: "Load test a server, or start one, test it and stop it",
		Long: `Load test the server at --url. Without one, start BACKEND (default: mock), test it and stop it.
The exit code is 0 if every gate held, 1 if one did not or the run failed, 2 for bad input, and 130 if interrupted.`,
		Example: `  inferpace bench                                      # the mock, under the default load
  inferpace bench --batch 24 -- --tps 100              # waves, on a faster mock
  inferpace bench --url localhost:8000 --rate 5 --duration 1m --slo 'ttft.p99<500ms'
  inferpace bench vllm --model Qwen/Qwen3-8B --concurrency 32 -- --max-model-len 8192`,
		Args: backendArgs,
	}
	s := struct {
		plan.Plan `yaml:",inline"`
		Profile   profile.Options `yaml:",inline" group:"Profile"`
	}{Plan: plan.Default()}
	binding := settings.Bind(cmd.Flags(), &s)
	file := a.configFlag(cmd, "YAML `FILE` of settings")
	dryRun := cmd.Flags().Bool("dry-run", false, "show the plan and its first requests, and send nothing")
	asJSON := cmd.Flags().Bool("json", false, "print summary.json in place of the table")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "json")
	listBackendsInHelp(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.resolveTest(binding, file(), afterDashes); err != nil {
			return err
		}
		backend, err := backendOf(cmd, args, s.Plan, binding)
		p := backend.Fit(s.Plan)
		opts := bench.Options{Launch: backend, Progress: a.stderr}
		if err = cmp.Or(err, refuseZeroLoad(p, binding)); err == nil {
			err = a.profileRun(s.Profile, p, &opts)
		}
		switch {
		case err != nil:
		case *dryRun:
			err = bench.DryRun(cmd.Context(), p, a.stdout, a.stderr)
		default:
			var result *bench.Result
			if result, err = bench.Run(cmd.Context(), p, opts); result != nil {
				err = cmp.Or(err, a.showRun(result.Dir, result.Summary, *asJSON))
			}
		}
		return binding.Explain(err)
	}
	return cmd
}

// refuseZeroLoad keeps --rate 0 or --requests 0 from starting the default load. Beside another load or end, 0 only unsets.
func refuseZeroLoad(p plan.Plan, binding *settings.Binding) error {
	if p.Trace != "" || len(p.Stages) > 0 {
		return nil
	}
	var unset []string
	if p.Rate == 0 && p.Concurrency == 0 && p.Batch == 0 {
		unset = append(unset, "rate", "concurrency", "batch")
	}
	if p.Requests == 0 && p.Duration == 0 {
		unset = append(unset, "requests", "duration")
	}
	if i := slices.IndexFunc(unset, binding.Given); i >= 0 {
		return settings.Invalid(unset[i], "0 would send nothing: raise it, or leave it out for the default")
	}
	return nil
}

// showRun prints a run's summary, and fails if a gate did not hold.
func (a *app) showRun(dir string, s *summary.Summary, asJSON bool) error {
	return cmp.Or(printRun(a.stdout, s, asJSON), a.conclude(dir, s.Passed))
}

func printRun(w io.Writer, s *summary.Summary, asJSON bool) error {
	if asJSON {
		return report.JSON(w, s)
	}
	return report.Terminal(w, s)
}

// backendArgs accepts "[BACKEND] [-- backend arguments]".
func backendArgs(cmd *cobra.Command, args []string) error {
	if names, _ := splitAtDash(cmd, args); len(names) > 1 {
		return fmt.Errorf("unexpected argument %q: name one backend, and put its own arguments after --", names[1])
	}
	return nil
}

func splitAtDash(cmd *cobra.Command, args []string) (before, after []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

// backendOf returns the backend that the arguments name: the mock by default, and none for a plan with a URL.
func backendOf(cmd *cobra.Command, args []string, p plan.Plan, binding *settings.Binding) (*bench.Launch, error) {
	names, serverArgs := splitAtDash(cmd, args)
	return findBackend(names, serverArgs, p, binding)
}

func findBackend(names, serverArgs []string, p plan.Plan, binding *settings.Binding) (*bench.Launch, error) {
	if len(names) == 0 && len(p.URLs) > 0 {
		if len(serverArgs) > 0 {
			return nil, settings.Invalid("url", "names a running server, so nothing takes the arguments after --: drop one or the other")
		}
		return nil, nil
	}
	backend, err := launch.Find(cmp.Or(cmp.Or(names...), "mock"))
	if err != nil {
		return nil, err
	}
	return &bench.Launch{Backend: backend, Args: serverArgs, APIChosen: binding.Given("api")}, nil
}
