package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/bench"
	"github.com/inferpace/inferpace/internal/tester/launch"
	"github.com/inferpace/inferpace/mockserver/config"
)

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

// backendOf returns the backend that the arguments name: the mock by default, and none if there are URLs to test.
func backendOf(cmd *cobra.Command, args, urls []string, binding *settings.Binding) (*bench.Launch, error) {
	names, serverArgs := splitAtDash(cmd, args)
	return findBackend(names, serverArgs, urls, binding)
}

func findBackend(names, serverArgs, urls []string, binding *settings.Binding) (*bench.Launch, error) {
	if len(names) == 0 && len(urls) > 0 {
		if len(serverArgs) > 0 {
			return nil, settings.Invalid("url", "names a running server, so nothing takes the arguments after --: drop one or the other")
		}
		return nil, nil
	}
	name := "mock"
	if len(names) > 0 && names[0] != "" {
		name = names[0]
	}
	backend, err := launch.Find(name)
	if err != nil {
		return nil, err
	}
	return &bench.Launch{Backend: backend, Args: serverArgs, APIChosen: binding.Given("api")}, nil
}

// loadTwin returns the config that serve would run with a file and its own flags.
func (a *app) loadTwin(path string, serveArgs ...string) (config.Config, error) {
	cfg := config.Default()
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	binding := settings.Bind(flags, &cfg)
	err := flags.Parse(serveArgs)
	if err == nil && flags.NArg() > 0 {
		err = fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if err != nil {
		return cfg, settings.Invalid("after --", "%s (see 'inferpace serve --help')", withoutSecrets(err, serveArgs))
	}
	if flags.Changed("prefill-replicas") {
		return cfg, settings.Invalid("after --", "a simulation has a --prefill-replicas of its own: put it before --")
	}
	liveOnly := func(f *pflag.Flag) bool {
		return f.Name == "dialect" || f.Name != "transfer-token-time" && !inGroup(f, "Model", "Timing")
	}
	if name := givenFlag(flags, liveOnly); name != "" {
		return cfg, settings.Invalid("after --", "--%s has no effect on a simulation: drop it, or run bench on serve", name)
	}
	if err := binding.Resolve(path, a.environ); err != nil {
		return cfg, err
	}
	return cfg, binding.Explain(cfg.Validate())
}
