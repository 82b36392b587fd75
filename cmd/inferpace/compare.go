package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/inferpace/inferpace/internal/results/analysis"
	"github.com/inferpace/inferpace/internal/results/compare"
	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/loadtest/plan"
)

type compareSettings struct {
	compare.Settings `yaml:",inline"`

	FailOnRegression bool   `yaml:"fail_on_regression" env:"FAIL_ON_REGRESSION" help:"exit with code 1 if B is worse than A"`
	Out              string `yaml:"out" env:"OUT" help:"folder for report.html, compare.json, summary.md and junit.xml (default: runs/compare-<time>)"`
}

func (a *app) compareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare A B",
		Short: "Set two runs side by side, and tell a difference from noise",
		Long: `Set run B beside run A, and give each difference with its confidence interval.
The exit code is 0 whatever the verdict, unless --fail-on-regression is given.`,
		Example: `  inferpace compare runs/main runs/branch
  inferpace compare runs/main runs/branch --fail-on-regression --figure ttft.p99 --tolerance 0.1`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return fmt.Errorf("name two run folders, the one to compare against first; got %d", len(args))
			}
			return nil
		},
	}
	s := compareSettings{Settings: compare.DefaultSettings()}
	binding := settings.Bind(cmd.Flags(), &s)
	asJSON := cmd.Flags().Bool("json", false, "print compare.json in place of the table")
	cmd.RunE = func(cmd *cobra.Command, dirs []string) error {
		if err := binding.Resolve("", a.environ); err != nil {
			return err
		}
		out := cmp.Or(s.Out, freshFolder("compare"))
		if err := cmp.Or(s.Validate(), refuseRunFolder(out)); err != nil {
			return binding.Explain(err)
		}
		result, err := compareRuns(cmd.Context(), dirs, s.Settings)
		if err != nil {
			return err
		}
		show := result.Document().Terminal
		if *asJSON {
			show = render.JSON(result)
		}
		if err := cmp.Or(result.Save(out), show(a.stdout)); err != nil {
			return err
		}
		return a.conclude(out, !s.FailOnRegression || !result.Regression)
	}
	return cmd
}

func compareRuns(ctx context.Context, dirs []string, s compare.Settings) (*compare.Comparison, error) {
	var runs [2]*analysis.Analysis
	for i := range runs {
		var err error
		if runs[i], err = analyse(ctx, dirs[i:i+1], func(saved plan.Gates) plan.Gates { return saved }); err != nil {
			return nil, err
		}
	}
	return compare.Runs(ctx, runs[0], runs[1], s)
}
