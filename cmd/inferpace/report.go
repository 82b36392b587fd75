package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/inferpace/inferpace/internal/calibrate"
	"github.com/inferpace/inferpace/internal/results/analysis"
	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/internal/results/report"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/text/printable"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
)

type reportSettings struct {
	plan.Gates `yaml:",inline" group:"Gates (default: the run's own)"`

	Out string `yaml:"out" env:"OUT" help:"folder to write to (default: the run's own, or runs/merged-<time> for several)"`
}

func (a *app) reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report RUN...",
		Short: "Rebuild a run's report from its records, or merge several runs into one",
		Example: `  inferpace report runs/first --slo 'ttft.p99<150ms'   # judge a run by a new gate
  inferpace report runs/first --export csv --export junit
  inferpace report runs/shard-* --out runs/all          # merge shards`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a run's folder, or several to merge")
			}
			return nil
		},
	}
	var s reportSettings
	binding := settings.Bind(cmd.Flags(), &s)
	asJSON := cmd.Flags().Bool("json", false, "print summary.json in place of the table")
	cmd.RunE = func(cmd *cobra.Command, dirs []string) error {
		if err := binding.Resolve("", a.environ); err != nil {
			return err
		}
		check := plan.Default()
		check.Gates = s.Gates
		out, err := reportFolder(s.Out, dirs)
		if err = cmp.Or(check.Validate(), err); err != nil {
			return binding.Explain(err)
		}
		result, err := analyse(cmd.Context(), dirs, func(saved plan.Gates) plan.Gates { return s.over(saved, binding) })
		if err != nil {
			return err
		}
		if err := report.Save(out, result); err != nil {
			return errors.Join(err, printRun(a.stdout, result.Summary, *asJSON))
		}
		return a.showRun(out, result.Summary, *asJSON)
	}
	return cmd
}

// over replaces those of a run's gates that were given anew.
func (s reportSettings) over(gates plan.Gates, binding *settings.Binding) plan.Gates {
	if binding.Given("max_error_rate") {
		gates.MaxErrorRate = s.MaxErrorRate
	}
	if binding.Given("slo") {
		gates.SLOs = s.SLOs
	}
	if binding.Given("goodput") {
		gates.Goodput = s.Goodput
	}
	gates.Exports = slices.Compact(slices.Sorted(slices.Values(slices.Concat(gates.Exports, s.Exports))))
	return gates
}

// reportFolder lets a report into a run's folder only if it is that run's alone.
func reportFolder(out string, runs []string) (string, error) {
	switch {
	case out == "" && len(runs) == 1:
		return runs[0], nil
	case out == "":
		return freshFolder("merged"), nil
	case len(runs) == 1 && sameFile(out, runs[0]):
		return out, nil
	default:
		return out, refuseRunFolder(out)
	}
}

func freshFolder(kind string) string {
	return filepath.Join("runs", kind+time.Now().Format("-2006-01-02T15-04-05.000"))
}

func refuseRunFolder(out string) error {
	for _, name := range []string{record.RunFile, report.SweepFile, calibrate.File} {
		if holds(out, name) {
			return settings.Invalid("out", "%s holds a run, whose own report would be lost: name another folder", out)
		}
	}
	if info, err := os.Stat(out); err == nil && !info.IsDir() {
		return settings.Invalid("out", "%s is a file: name a folder", out)
	}
	return nil
}

func holds(dir, file string) bool {
	_, err := os.Stat(filepath.Join(dir, file))
	return err == nil
}

func sameFile(a, b string) bool {
	left, errLeft := os.Stat(a)
	right, errRight := os.Stat(b)
	return errLeft == nil && errRight == nil && os.SameFile(left, right)
}

// analyse merges runs that the user named, so whatever is wrong with them is bad input.
func analyse(ctx context.Context, dirs []string, gates func(plan.Gates) plan.Gates) (*analysis.Analysis, error) {
	folders, err := openRuns(dirs)
	if err != nil {
		return nil, &settings.InvalidError{Key: "run", Err: err}
	}
	result, err := analysis.New(ctx, gates(folders[0].Run.Plan.Gates), folders...)
	if err != nil {
		return nil, &settings.InvalidError{Key: "run", Err: err}
	}
	return result, nil
}

// openRuns takes a folder of runs, such as shards, for all of them.
func openRuns(paths []string) (folders []*record.Folder, err error) {
	for _, path := range paths {
		dirs := record.Find(path)
		for file, kind := range map[string]string{report.SweepFile: "sweep", calibrate.File: "calibration"} {
			if holds(path, file) && dirs[0] != path {
				return nil, fmt.Errorf("%s is a %s, whose steps ran different loads: name one, such as %s", path, kind, dirs[0])
			}
		}
		for _, dir := range dirs {
			folder, err := record.Open(dir)
			if err != nil {
				return nil, err
			}
			folders = append(folders, folder)
		}
	}
	return folders, nil
}

// conclude says where the page is, if it could be written, and turns a verdict into an exit code.
func (a *app) conclude(out string, passed bool) error {
	if holds(out, render.PageFile) {
		fmt.Fprintln(a.stderr, "report:", printable.Text(filepath.Join(out, render.PageFile)))
	}
	if !passed {
		return errReported
	}
	return nil
}
