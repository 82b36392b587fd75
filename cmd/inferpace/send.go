package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/bench"
	"github.com/inferpace/inferpace/internal/tester/launch"
	"github.com/inferpace/inferpace/internal/tester/profile"
	"github.com/inferpace/inferpace/internal/tester/send"
	"github.com/inferpace/inferpace/loadtest/plan"
)

type sendSettings struct {
	Format   int             `yaml:"format,omitempty"`
	Endpoint plan.Endpoint   `yaml:",inline" group:"Target"`
	Options  send.Options    `yaml:",inline"`
	Profile  profile.Options `yaml:",inline" group:"Profile"`
	Launch   plan.Launch     `yaml:",inline" group:"Backend"`
}

func (a *app) sendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send [BACKEND] [PROMPT] [flags] [-- backend arguments]",
		Short: "Send one prompt or batch, and show its text and timings",
		Long: `Send one prompt or batch to the server at --url. Without one, start BACKEND (default: mock) and stop it afterwards.
PROMPT is the same as --prompt, and - is standard input.`,
		Example: `  inferpace send --url localhost:8000 'Why is the sky blue?'
  inferpace send --url localhost:30000 --api sglang --batch-size 4 --different-prompts
  inferpace send vllm --model Qwen/Qwen3-0.6B --prompt-size 2000 --profile prefill --profile-dir traces`,
		Args: cobra.ArbitraryArgs,
	}
	s := sendSettings{Endpoint: plan.Default().Endpoint, Options: send.DefaultOptions()}
	binding := settings.Bind(cmd.Flags(), &s, "metrics_url")
	file := a.configFlag(cmd, "YAML `FILE` of settings")
	listBackendsInHelp(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.resolveTest(binding, file(), afterDashes); err != nil {
			return err
		}
		names, serverArgs := splitAtDash(cmd, args)
		names, err := s.takePrompt(names)
		if err != nil {
			return err
		}
		s.Endpoint.ForceLength = s.Endpoint.ForceLength && (binding.Given("force_length") || s.Options.ForcesLength())
		p := plan.Default()
		p.Endpoint, p.Launch, p.Tokenizer, p.Images = s.Endpoint, s.Launch, s.Options.Tokenizer, s.Options.Images+len(s.Options.Image)
		if len(p.URLs) > 1 {
			return binding.Explain(settings.Invalid("url", "is given %d times, and send calls one server", len(p.URLs)))
		}
		backend, err := findBackend(names, serverArgs, p, binding)
		if err == nil && backend == nil {
			err = bench.CheckWithoutBackend(p)
		}
		p = backend.Fit(p)
		if err = cmp.Or(err, p.Validate()); err == nil {
			err = a.send(cmd.Context(), s, p, backend)
		}
		return binding.Explain(err)
	}
	return cmd
}

// takePrompt takes the prompt out of the arguments before "--", and leaves the backend's name, if any.
func (s *sendSettings) takePrompt(words []string) ([]string, error) {
	switch {
	case len(words) > 2:
		return nil, settings.Invalid("prompt", "must be one argument, after any backend's name: put it in quotes")
	case len(words) == 0, len(words) == 1 && s.namesBackend(words[0]):
		return words, nil
	case s.Options.Prompt != "":
		return nil, settings.Invalid("prompt", "is also given as an argument: drop one")
	}
	last := len(words) - 1
	if s.Options.Prompt = words[last]; s.Options.Prompt == "" {
		return nil, settings.Invalid("prompt", "is empty")
	}
	return words[:last], nil
}

// namesBackend also takes a word that is likely a backend's name misspelt, which must not be sent to the mock as a prompt.
func (s *sendSettings) namesBackend(word string) bool {
	if slices.ContainsFunc(launch.List(), func(e launch.Entry) bool { return e.Name == word }) {
		return true
	}
	return len(s.Endpoint.URLs) == 0 && word != "-" && !strings.Contains(word, " ") && (s.Endpoint.Model != "" || s.Options.HasPrompt())
}

// send runs a job on the plan's URL, or between the start and the stop of a backend.
func (a *app) send(ctx context.Context, s sendSettings, p plan.Plan, backend *bench.Launch) (err error) {
	// A reader that leaves, as head does, must not end the process while a profiler or a server is running.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	defer signal.Stop(brokenPipe)

	job, err := send.New(ctx, s.Options, a.stdin)
	if err != nil {
		return err
	}
	profiler, err := newProfiler(s.Profile, p.API, job.Load(), backend)
	if err != nil {
		return err
	}
	if backend != nil {
		// There is no run folder to keep the server's log in. A failure quotes its end.
		var logs string
		if logs, err = os.MkdirTemp("", "inferpace-send-"); err != nil {
			return err
		}
		defer os.RemoveAll(logs)
		var server *bench.Server
		if server, err = backend.Start(ctx, p, logs, a.stderr); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, server.Err(), server.Stop()) }()
		p = server.Aim(p)
	}
	return job.Run(ctx, send.Server{Endpoint: p.Endpoint, Profiler: profiler, Cold: backend != nil || s.Profile.Enabled()}, a.stdout, a.stderr)
}
