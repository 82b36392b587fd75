package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/inferpace/inferpace/internal/check"
	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/text/printable"
	"github.com/inferpace/inferpace/loadtest/summary"
)

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Find out whether a gateway is safe for LLM streams",
		Long: `Send known replies and broken ones through a gateway that has mocks behind it, and say pass or fail for each point.
The exit code is 1 if a point fails or could not be tried. The points are:

  ` + strings.Join(check.Names(), "\n  "),
		Example: `  inferpace check --gateway 'my-router --port {port} --worker-urls {workers}'
  inferpace check --url localhost:8080 --replica-url localhost:8000
  inferpace check --url localhost:8080 --replica-url localhost:8000 --long-wait 90s --skip large_prompt_intact`,
		Args: cobra.NoArgs,
	}
	s := check.DefaultSettings()
	binding := settings.Bind(cmd.Flags(), &s)
	asJSON := cmd.Flags().Bool("json", false, "print check.json in place of the list")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		return binding.Resolve("", a.environ)
	}
	cmd.RunE = explained(binding, func(cmd *cobra.Command, _ []string) error {
		report, err := check.Run(cmd.Context(), s, a.stderr)
		if report == nil {
			return err
		}
		show := report.Document().Terminal
		if *asJSON {
			show = render.JSON(report)
		}
		showErr := show(a.stdout)
		if err != nil || showErr != nil {
			return cmp.Or(err, showErr)
		}
		fmt.Fprintln(a.stderr, "saved in", printable.Text(report.Dir))
		if report.Verdict != summary.Passed {
			return errReported
		}
		return nil
	})
	return cmd
}
