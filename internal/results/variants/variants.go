// Package variants sets side by side the runs, or the sweeps, that --vary made for each of its values.
package variants

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/inferpace/inferpace/internal/results/analysis"
	"github.com/inferpace/inferpace/internal/results/compare"
	"github.com/inferpace/inferpace/internal/results/folders"
	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/internal/results/report"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// Set is vary.json.
type Set struct {
	Format int    `json:"format"`
	Name   string `json:"name"`
	// SharedReplicas says that all values ran on the same replicas, and so each had a seed of its own.
	SharedReplicas bool      `json:"shared_replicas,omitempty"`
	Variants       []Variant `json:"variants"`
}

// Variant is what one value gave.
type Variant struct {
	Value string `json:"value"`
	// Dir is the folder of its run or its sweep, inside that of the set.
	Dir    string `json:"dir"`
	Passed bool   `json:"passed"`
	// Error says why it did not start, or did not end.
	Error string `json:"error,omitempty"`
	// Over and At say which step of a sweep Summary is from: the highest that met the gates, or else the one with the most throughput.
	Over    string           `json:"over,omitempty"`
	At      *float64         `json:"at,omitempty"`
	Summary *summary.Summary `json:"summary"`
	// Comparison is with the first value's run. Sweeps have none.
	Comparison *compare.Comparison `json:"comparison,omitempty"`
}

// Is says that dir holds a set.
func Is(dir string) bool { return folders.Holds(dir, folders.VaryFile) }

// HasResult says that a value's folder holds a run or a sweep.
func HasResult(dir string) bool {
	return slices.ContainsFunc([]string{record.RunFile, record.RepeatFile, folders.SweepFile}, func(file string) bool { return folders.Holds(dir, file) })
}

// Mark writes vary.json.
func (s Set) Mark(dir string) error {
	s.Format = record.Format
	return render.Save(dir, folders.VaryFile, render.JSON(s))
}

// Options say how a set is judged.
type Options struct {
	Compare compare.Settings
	// EditGates, if set, changes each run's gates.
	EditGates func(*plan.Gates)
	// RewriteRuns writes each run's own report anew.
	RewriteRuns bool
}

// Open judges the set in dir from its records, and compares each run with the first.
func Open(ctx context.Context, dir string, opts Options) (*Set, error) {
	s, err := read(dir)
	if err != nil {
		return nil, err
	}
	var first *analysis.Analysis
	for i := range s.Variants {
		v := &s.Variants[i]
		own := filepath.Join(dir, v.Dir)
		var run *analysis.Analysis
		switch {
		case !HasResult(own):
			v.Passed, v.Error = false, cmp.Or(v.Error, "its folder is missing")
		case folders.Holds(own, folders.SweepFile):
			err = v.readSweep(own)
		default:
			run, err = v.readRun(ctx, own, opts)
		}
		if i == 0 {
			first = run
		} else if first != nil && run != nil && err == nil {
			v.Comparison, err = compare.Runs(ctx, first, run, opts.Compare)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// read takes from vary.json only what the records cannot tell.
func read(dir string) (*Set, error) {
	var file struct {
		Set
		Variants []struct {
			Value  string `json:"value"`
			Dir    string `json:"dir"`
			Passed bool   `json:"passed"`
			Error  string `json:"error"`
		} `json:"variants"`
	}
	path := filepath.Join(dir, folders.VaryFile)
	if err := readJSON(path, &file); err != nil {
		return nil, err
	}
	if file.Format > record.Format {
		return nil, fmt.Errorf("%s has format %d, and this release reads up to %d: upgrade inferpace", path, file.Format, record.Format)
	}
	s := file.Set
	for _, v := range file.Variants {
		if !filepath.IsLocal(v.Dir) || filepath.Clean(v.Dir) == "." {
			return nil, fmt.Errorf("%s is damaged: %q is not a folder beside it", path, v.Dir)
		}
		s.Variants = append(s.Variants, Variant{Value: v.Value, Dir: v.Dir, Passed: v.Passed, Error: v.Error})
	}
	if len(s.Variants) == 0 {
		return nil, fmt.Errorf("%s is damaged: it lists no values", path)
	}
	return &s, nil
}

func readJSON(path string, target any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, target); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

func (v *Variant) readRun(ctx context.Context, dir string, opts Options) (*analysis.Analysis, error) {
	run, err := analysis.Open(ctx, []string{dir}, opts.EditGates)
	if err != nil {
		return nil, err
	}
	v.Summary = run.Summary
	v.Passed = run.Summary.Passed && v.Error == ""
	if opts.RewriteRuns {
		return run, report.Save(dir, run)
	}
	return run, nil
}

func (v *Variant) readSweep(dir string) error {
	var sweep report.Sweep
	if err := readJSON(filepath.Join(dir, folders.SweepFile), &sweep); err != nil {
		return err
	}
	v.Over = sweep.Over
	steps := slices.DeleteFunc(sweep.Steps, func(step report.SweepStep) bool {
		return step.Summary == nil || sweep.Best != nil && step.Value != *sweep.Best
	})
	if len(steps) == 0 {
		return nil
	}
	output := func(step report.SweepStep) float64 {
		return *cmp.Or(report.TokenRate(step.Summary.Results), new(0.0))
	}
	shown := slices.MaxFunc(steps, func(a, b report.SweepStep) int { return cmp.Compare(output(a), output(b)) })
	v.At, v.Summary = &shown.Value, shown.Summary
	return nil
}

// Save writes vary.json and the page to the set's folder, and each comparison to a folder inside its run's.
func (s *Set) Save(dir string) error {
	err := errors.Join(s.Mark(dir), render.Save(dir, render.PageFile, s.Document().Page))
	for _, v := range s.Variants {
		if v.Comparison != nil {
			err = errors.Join(err, v.Comparison.Save(filepath.Join(dir, v.Dir, comparisonDir)))
		}
	}
	return err
}

// comparisonDir is where a run's comparison with the first is kept.
const comparisonDir = "compare"

// Passed says that every value ran and met its gates.
func (s *Set) Passed() bool {
	return !slices.ContainsFunc(s.Variants, func(v Variant) bool { return !v.Passed })
}

// HasSweeps says that the values were tested by sweeps.
func (s *Set) HasSweeps() bool {
	return slices.ContainsFunc(s.Variants, func(v Variant) bool { return v.Over != "" })
}
