package compare

import (
	"context"

	"github.com/inferpace/inferpace/internal/results/analysis"
	"github.com/inferpace/inferpace/internal/results/folders"
)

// Saved is a comparison, and the folder of its files.
type Saved struct {
	Dir        string
	Comparison *Comparison
}

// Folders compares the run in pathB with that in pathA, and writes the comparison to out, or to a new folder if that is empty.
// If a file cannot be written, the result is returned beside the error, so that it can still be shown.
func Folders(ctx context.Context, pathA, pathB, out string, s Settings) (*Saved, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	dir, err := folders.ForOutput(out, "compare")
	if err != nil {
		return nil, err
	}
	a, err := analysis.Open(ctx, []string{pathA}, nil)
	if err != nil {
		return nil, err
	}
	b, err := analysis.Open(ctx, []string{pathB}, nil)
	if err != nil {
		return nil, err
	}
	c, err := Runs(ctx, a, b, s)
	if err != nil {
		return nil, err
	}
	return &Saved{Dir: dir, Comparison: c}, c.Save(dir)
}
