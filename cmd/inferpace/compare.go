package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/inferpace/inferpace/internal/results/compare"
	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/internal/results/variants"
	"github.com/inferpace/inferpace/internal/results/verdict"
	"github.com/inferpace/inferpace/internal/settings"
)

type compareSettings struct {
	compare.Settings `yaml:",inline"`

	FailOnRegression bool   `yaml:"fail_on_regression" env:"FAIL_ON_REGRESSION" help:"exit with code 1 if B is worse than A"`
	FailOnUncertain  bool   `yaml:"fail_on_uncertain" env:"FAIL_ON_UNCERTAIN" help:"exit with code 1 if the runs cannot tell; a regression then fails too"`
	Out              string `yaml:"out" env:"OUT" help:"folder for report.html, compare.json, summary.md and junit.xml (default: runs/compare-<time>)"`
}

func (a *app) compareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare A B",
		Short: "Set two runs side by side, and tell a difference from noise",
		Long: `Set run B beside run A, and give each difference with its confidence interval.
The verdict is better, worse, no change or uncertain. A and B may each be a folder of shards, or of runs from --repeat.
A folder from --vary, named alone, has each of its runs set beside the first.
The exit code is 0 whatever the verdict, unless --fail-on-regression or --fail-on-uncertain is given.`,
		Example: `  inferpace compare runs/main runs/branch
  inferpace compare runs/main runs/branch --fail-on-regression --figure ttft.p99 --tolerance 0.1`,
		Args: func(_ *cobra.Command, args []string) error {
			isSet := len(args) == 1 && variants.Is(args[0])
			if len(args) != 2 && !isSet {
				return fmt.Errorf("name two run folders, the one to compare against first; got %d", len(args))
			}
			return nil
		},
	}
	s := compareSettings{Settings: compare.DefaultSettings()}
	binding := settings.Bind(cmd.Flags(), &s)
	asJSON := cmd.Flags().Bool("json", false, "print compare.json in place of the table")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		return binding.Resolve("", a.environ)
	}
	cmd.RunE = explained(binding, func(cmd *cobra.Command, dirs []string) error {
		if len(dirs) == 1 {
			return a.compareVariants(cmd.Context(), dirs[0], s, *asJSON)
		}
		saved, err := compare.Folders(cmd.Context(), dirs[0], dirs[1], s.Out, s.Settings)
		if saved == nil {
			return err
		}
		show := saved.Comparison.Document().Terminal
		if *asJSON {
			show = render.JSON(saved.Comparison)
		}
		showErr := show(a.stdout)
		if err != nil || showErr != nil {
			return cmp.Or(err, showErr)
		}
		return a.conclude(saved.Dir, !s.fails(saved.Comparison))
	})
	return cmd
}

// fails never lets a certain regression pass where a doubt would not.
func (s compareSettings) fails(c *compare.Comparison) bool {
	if c.Regression {
		return s.FailOnRegression || s.FailOnUncertain
	}
	return s.FailOnUncertain && c.Verdict == verdict.CannotTell
}
