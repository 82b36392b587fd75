package report

import (
	"context"

	"github.com/inferpace/inferpace/internal/results/analysis"
	"github.com/inferpace/inferpace/internal/results/folders"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// Rebuilt is a report that was made anew from records.
type Rebuilt struct {
	Dir     string
	Summary *summary.Summary
}

// Rebuild merges the runs at paths, judges them by their gates as changed by editGates, and writes the report to out.
// An empty out is a single run's own folder, or a new one for several.
// If a file cannot be written, the result is returned beside the error, so that it can still be shown.
func Rebuild(ctx context.Context, paths []string, out string, editGates func(*plan.Gates)) (*Rebuilt, error) {
	dir, err := folders.ForReport(out, paths)
	if err != nil {
		return nil, err
	}
	a, err := analysis.Open(ctx, paths, editGates)
	if err != nil {
		return nil, err
	}
	return &Rebuilt{Dir: dir, Summary: a.Summary}, Save(dir, a)
}
