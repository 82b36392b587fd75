package bench

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/inferpace/inferpace/internal/results/folders"
	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/internal/results/report"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
)

// MakeFolder makes the folder of a run or a sweep: the plan's, or a new one under runs/.
// No other run gets it until the caller calls removeIfEmpty, which also takes back the folders that were made here if nothing was written.
func MakeFolder(p plan.Plan) (dir string, removeIfEmpty func(), err error) {
	var made []string // deepest first
	if p.Out == "" {
		name := defaultFolder(p.Shard)
		parents := missingParents(name)
		dir, err = makeNumbered(name)
		made = append([]string{dir}, parents...)
	} else {
		dir = p.Out
		if !exists(dir) {
			made = append([]string{dir}, missingParents(dir)...)
		}
		err = os.MkdirAll(dir, 0o755)
	}
	if err != nil {
		return "", nil, settings.Invalid("out", "cannot make the run's folder (%w): choose one that you can write to", err)
	}
	release, claimed := claim(dir)
	switch {
	case holdsRun(dir):
		release()
		return "", nil, settings.Invalid("out", "%s already holds a run, which is never overwritten: choose another folder", dir)
	case !claimed:
		release()
		return "", nil, settings.Invalid("out", "%s is in use by another run: choose another folder", dir)
	}
	return dir, func() {
		defer release()
		for _, path := range made {
			os.Remove(path) // fails unless it is empty
		}
	}, nil
}

func defaultFolder(shard plan.Shard) string {
	dir := filepath.Join("runs", time.Now().Format("2006-01-02T15-04-05"))
	if shard.Count > 1 {
		dir += fmt.Sprintf("-shard-%d", shard.Index)
	}
	return dir
}

func holdsRun(dir string) bool {
	for _, name := range []string{record.RunFile, record.RequestsFile, record.RepeatFile, report.SweepFile, folders.VaryFile, "summary.json", render.PageFile} {
		if exists(filepath.Join(dir, name)) {
			return true
		}
	}
	return false
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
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
	dir := base
	for number := 2; ; number++ {
		err := os.Mkdir(dir, 0o755)
		if !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
		dir = fmt.Sprintf("%s.%d", base, number)
	}
}
