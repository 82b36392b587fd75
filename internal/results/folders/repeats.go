package folders

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/loadtest/record"
)

// repeats is the content of record.RepeatFile.
type repeats struct {
	Format int `json:"format"`
	Runs   int `json:"runs"`
}

// MarkRepeats says that dir is to hold so many runs of one plan, so that a report can tell if some are missing.
func MarkRepeats(dir string, runs int) error {
	return render.Save(dir, record.RepeatFile, render.JSON(repeats{Format: record.Format, Runs: runs}))
}

// PlannedRepeats is the number of runs that the folders of repeats among paths should hold.
func PlannedRepeats(paths []string) (int, error) {
	planned := 0
	for _, dir := range paths {
		path := filepath.Join(dir, record.RepeatFile)
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return 0, err
		}
		var mark repeats
		if err := json.Unmarshal(data, &mark); err != nil {
			return 0, fmt.Errorf("%s is damaged; delete it to use the runs beside it: %w", path, err)
		}
		if mark.Runs < 1 {
			return 0, fmt.Errorf("%s gives no number of runs; delete it to use the runs beside it", path)
		}
		planned += mark.Runs
	}
	return planned, nil
}

// UnmarkRepeats takes the mark back where no run began, so that the folder can be used again.
func UnmarkRepeats(dir string) {
	_ = os.Remove(filepath.Join(dir, record.RepeatFile)) // the cause of the failure is what the user needs
}
