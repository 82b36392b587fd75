package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/inferpace/inferpace/internal/settings"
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
		Annotations: map[string]string{passesArgs: "true"},
		Args:        cobra.ArbitraryArgs,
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
		backend, err := findBackend(names, serverArgs, s.Endpoint.URLs, binding)
		if err != nil {
			return binding.Explain(err)
		}
		// Unlike bench, send lets a reply end by itself unless it is asked not to.
		if !binding.Given("force_length") && !s.Options.ForcesLength() {
			s.Endpoint.ForceLength = false
		}
		order := send.Order{Options: s.Options, Profile: s.Profile, Endpoint: s.Endpoint, Backend: backend, Timeouts: s.Launch}
		return binding.Explain(order.Run(cmd.Context(), a.stdin, a.stdout, a.stderr))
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
	s.Options.Prompt = words[last]
	if s.Options.Prompt == "" {
		return nil, settings.Invalid("prompt", "is empty")
	}
	return words[:last], nil
}

// namesBackend also takes a word that is likely a backend's name misspelt, which must not be sent to the mock as a prompt.
func (s *sendSettings) namesBackend(word string) bool {
	if slices.ContainsFunc(launch.List(), func(e launch.Entry) bool { return e.Name == word }) {
		return true
	}
	couldBeName := word != "-" && !strings.Contains(word, " ")
	expectsName := s.Endpoint.Model != "" || s.Options.HasPrompt()
	return len(s.Endpoint.URLs) == 0 && couldBeName && expectsName
}
