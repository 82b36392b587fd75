package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/inferpace/inferpace/internal/tester/launch"
	"github.com/inferpace/inferpace/internal/text/printable"
)

func (a *app) backendsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backends [NAME]",
		Short: "List the servers that inferpace can start, or show one's help",
		Long: `List the servers that bench, send and sweep can start, or show one's help.
An executable on PATH named inferpace-backend-NAME adds the backend NAME.`,
		Example: `  inferpace backends
  inferpace bench vllm --model Qwen/Qwen3-0.6B -- --max-model-len 4096`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeBackend,
		RunE: func(cmd *cobra.Command, args []string) error {
			entries := launch.List()
			if len(args) == 0 {
				launch.Describe(cmd.Context(), entries)
				return printBackends(a.stdout, entries)
			}
			if _, err := launch.Find(args[0]); err != nil {
				return err
			}
			entries = slices.DeleteFunc(entries, func(e launch.Entry) bool { return e.Name != args[0] })
			launch.Describe(cmd.Context(), entries)
			if len(entries) == 1 && entries[0].Path != "" && entries[0].Help != "" {
				_, err := fmt.Fprintln(a.stdout, entries[0].Help)
				return err
			}
			return printBackends(a.stdout, entries)
		},
	}
}

// listBackendsInHelp adds the backends to a command's help and completions. Neither runs a plugin.
func listBackendsInHelp(cmd *cobra.Command) {
	cmd.ValidArgsFunction = completeBackend
	cmd.SetUsageFunc(func(cmd *cobra.Command) error {
		if err := printUsage(cmd); err != nil {
			return err
		}
		fmt.Fprint(cmd.OutOrStderr(), "\nBackends:\n")
		return printBackends(cmd.OutOrStderr(), launch.List())
	})
}

func completeBackend(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	var names []cobra.Completion
	for _, entry := range launch.List() {
		if entry.Problem == "" {
			names = append(names, cobra.CompletionWithDesc(entry.Name, cmp.Or(entry.Help, "plugin")))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func printBackends(out io.Writer, entries []launch.Entry) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, entry := range entries {
		about, _, _ := strings.Cut(entry.Help, "\n")
		about = printable.Line(about, helpWidth)
		if entry.Problem != "" {
			about = "ignored, because " + entry.Problem
		}
		if entry.Path != "" {
			about = strings.TrimSpace(about + " (plugin " + printable.Line(entry.Path, helpWidth) + ")")
		}
		fmt.Fprintf(table, "  %s\t%s\n", entry.Name, about)
	}
	return table.Flush()
}
