package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/mockserver/config"
)

// suggestCommand completes the complaint about a first argument that is no command.
func suggestCommand(root *cobra.Command, typed string) string {
	names := []string{"--version"}
	for _, cmd := range root.Commands() {
		names = append(names, cmd.Name())
	}
	return settings.Suggest(typed, names)
}

// suggestFlag adds to an unknown flag's error what was probably meant.
func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	typed := unknown.GetSpecifiedName()
	if ours := ourNameFor(typed); cmd.Flag(ours) != nil {
		return fmt.Errorf("%w; did you mean --%s?", err, ours)
	}
	var takers, names []string
	for _, other := range cmd.Root().Commands() {
		flag := other.Flag(typed)
		if flag == nil {
			continue
		}
		if other.Name() == "serve" && takesServerFlags(cmd) && inGroup(flag, "Model", "Timing", "Replies", "Faults") {
			return fmt.Errorf("%w; it is the server's, so put it after --", err)
		}
		takers = append(takers, other.Name())
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	if len(takers) > 0 {
		return fmt.Errorf("%w; it is a flag of %s%s", err, strings.Join(takers, ", "), settings.Suggest("--"+typed, names))
	}
	return fmt.Errorf("%w%s", err, settings.Suggest("--"+typed, names))
}

// passesArgs annotates a command that hands the arguments after "--" to a server.
const passesArgs = "passes-args"

func takesServerFlags(cmd *cobra.Command) bool { return cmd.Annotations[passesArgs] != "" }

// ourNameFor translates a flag of vLLM's, SGLang's or NVIDIA's testers.
func ourNameFor(flag string) string {
	return map[string]string{
		"base-url": "url", "host": "url", "port": "url", "target": "url", "endpoint-type": "api", "streaming": "stream",
		"num-prompts": "requests", "request-count": "requests", "request-rate": "rate", "max-concurrency": "concurrency",
		"random-input-len": "input-tokens", "isl": "input-tokens", "random-output-len": "output-tokens", "osl": "output-tokens",
		"dataset-path": "dataset", "result-dir": "out", "many-images": "images", "return-logprob": "logprobs",
	}[flag]
}

func inGroup(flag *pflag.Flag, groups ...string) bool {
	return slices.Contains(groups, annotation(flag, settings.GroupAnnotation))
}

// givenFlag names a flag on the command line that passes a test, or returns "".
func givenFlag(flags *pflag.FlagSet, test func(*pflag.Flag) bool) (name string) {
	flags.Visit(func(flag *pflag.Flag) {
		if name == "" && test(flag) {
			name = flag.Name
		}
	})
	return name
}

// resolveTest applies a tester's settings. A file of the mock's in their place gets advice on where it belongs.
func (a *app) resolveTest(binding *settings.Binding, file, advice string) error {
	err := binding.Resolve(file, a.environ)
	invalid, ok := errors.AsType[*settings.InvalidError](err)
	fileIsToBlame := ok && file != "" && strings.HasPrefix(invalid.Key, file+":")
	if fileIsToBlame {
		if _, err := config.Load(file); err == nil {
			return settings.Invalid("--config", "%s holds the mock's settings, not a test's: %s", file, advice)
		}
	}
	return err
}

const afterDashes = "put --config and its file after --"
