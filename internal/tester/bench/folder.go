package bench

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/internal/results/report"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
)

// MakeFolder makes the folder of a run or a sweep: the plan's, or a new one under runs/.
// The caller defers tidy, which takes back the folders that it made if nothing was written.
func MakeFolder(p plan.Plan) (dir string, tidy func(), err error) {
	dir = p.Out
	if dir == "" {
		dir = filepath.Join("runs", time.Now().Format("2006-01-02T15-04-05"))
		if p.Shard.Count > 1 {
			dir += fmt.Sprintf("-shard-%d", p.Shard.Index)
		}
	}
	for _, name := range []string{record.RunFile, record.RequestsFile, report.SweepFile, "summary.json", render.PageFile} {
		if _, err := os.Lstat(filepath.Join(p.Out, name)); err == nil && p.Out != "" {
			return "", nil, settings.Invalid("out", "%s already holds a run, which is never overwritten: choose another folder", dir)
		}
	}
	made := missingParents(dir)
	if p.Out == "" {
		dir, err = makeNumbered(dir)
		made = append([]string{dir}, made...)
	} else {
		if _, missing := os.Lstat(dir); missing != nil {
			made = append([]string{dir}, made...)
		}
		err = os.MkdirAll(dir, 0o755)
	}
	if err != nil {
		return "", nil, settings.Invalid("out", "cannot make the run's folder (%w): choose one that you can write to", err)
	}
	return dir, func() {
		for _, path := range made {
			os.Remove(path) // fails unless it is empty
		}
	}, nil
}

// missingParents lists the folders above path that do not exist, deepest first.
func missingParents(path string) []string {
	parent := filepath.Dir(filepath.Clean(path))
	if _, err := os.Lstat(parent); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return nil
	}
	return append([]string{parent}, missingParents(parent)...)
}

// makeNumbered makes a folder that no other run has, even one that starts in the same second.
func makeNumbered(base string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(base), 0o755); err != nil {
		return "", err
	}
	for dir, number := base, 2; ; dir, number = fmt.Sprintf("%s.%d", base, number), number+1 {
		if err := os.Mkdir(dir, 0o755); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}
