package main

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"

	"github.com/inferpace/inferpace/internal/results/folders"
	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/internal/results/report"
	"github.com/inferpace/inferpace/internal/text/printable"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// showRun prints a run's summary, and fails if a gate did not hold.
func (a *app) showRun(dir string, s *summary.Summary, asJSON bool) error {
	printErr := printRun(a.stdout, s, asJSON)
	verdict := a.conclude(dir, s.Passed)
	if readerLeft(printErr) {
		return verdict
	}
	return cmp.Or(printErr, verdict)
}

func printRun(w io.Writer, s *summary.Summary, asJSON bool) error {
	if asJSON {
		return report.JSON(w, s)
	}
	return report.Terminal(w, s)
}

// conclude says where the page is, if it could be written, and turns a verdict into an exit code.
func (a *app) conclude(dir string, passed bool) error {
	if folders.Holds(dir, render.PageFile) {
		fmt.Fprintln(a.stderr, "report:", printable.Text(filepath.Join(dir, render.PageFile)))
	}
	if !passed {
		return errReported
	}
	return nil
}
