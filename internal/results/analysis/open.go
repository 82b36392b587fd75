package analysis

import (
	"context"

	"github.com/inferpace/inferpace/internal/results/folders"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/loadtest/plan"
)

// Open merges the runs at paths that the user named, so whatever is wrong with them is reported as bad input.
// They are judged by the first run's gates, as changed by editGates if that is not nil.
func Open(ctx context.Context, paths []string, editGates func(*plan.Gates)) (*Analysis, error) {
	runs, err := folders.Open(paths)
	if err != nil {
		return nil, &settings.InvalidError{Key: "run", Err: err}
	}
	gates := runs[0].Run.Plan.Gates
	if editGates != nil {
		editGates(&gates)
	}
	a, err := New(ctx, gates, runs...)
	if err != nil {
		return nil, &settings.InvalidError{Key: "run", Err: err}
	}
	return a, nil
}
