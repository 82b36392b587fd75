package calibrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/bench"
	"github.com/inferpace/inferpace/loadtest/plan"
)

// Tool is the calibration of another load tester.
type Tool struct {
	// Program is the command's first word. The others can hold secrets.
	Program string `json:"program"`
	// Served covers every request that the mock answered in full, the tool's warm-up included.
	Served Truth `json:"served"`
	// Unfinished counts the requests that were refused, failed or cancelled.
	Unfinished int `json:"unfinished"`
	// Comparisons has an entry for each benchmark in the tool's result files.
	Comparisons []Comparison `json:"comparisons"`
}

// RunTool calibrates the tool that command starts, whose output goes to progress.
// If the tool fails, it returns what the mock had served by then beside the cause.
func RunTool(ctx context.Context, s Settings, command []string, progress io.Writer) (*Calibration, error) {
	if _, err := exec.LookPath(command[0]); err != nil {
		return nil, settings.Invalid("COMMAND", "%w; give the program and each argument as a word of its own, as no shell is used", err)
	}
	c, tidy, err := begin(s)
	if err != nil {
		return nil, err
	}
	defer tidy()
	out, err := filepath.Abs(filepath.Join(c.Dir, "tool"))
	if err != nil {
		return nil, err
	}
	began := time.Now()
	var toolRan, mockSurvived bool
	runErr := c.withMock(ctx, s, plan.Default(), progress, loggingFlags(), func(server *bench.Server) error {
		if err := os.MkdirAll(out, 0o755); err != nil {
			return err
		}
		defer os.Remove(out)         // fails unless it is empty
		defer fmt.Fprintln(progress) // the tool may have left a line open
		err := runCommand(ctx, command, server.URL, out, progress)
		toolRan = true
		mockSurvived = server.Err() == nil
		return err
	})
	if !toolRan {
		return nil, runErr
	}
	log, err := c.readLog()
	if err != nil {
		return nil, cmp.Or(runErr, err)
	}
	if len(log.requests) == 0 {
		if log.unfinished == 0 && mockSurvived {
			// The log says nothing, and would keep the corrected command from using the same folder.
			_ = os.Remove(filepath.Join(c.Dir, serverLogFile))
		}
		return nil, cmp.Or(runErr, nothingServed(command[0], log.unfinished, c.Dir))
	}
	c.assess(filepath.Base(command[0]), log, findResults(out, command[1:], began))
	return c.finish(runErr)
}

func (c *Calibration) readLog() (mockLog, error) {
	file, err := os.Open(filepath.Join(c.Dir, serverLogFile))
	if err != nil {
		return mockLog{}, err
	}
	defer file.Close()
	log, err := readLog(file)
	if err == nil && log.dropped > 0 {
		err = errors.New("the mock's log could not keep up, so the true figures are not known: lower the request rate")
	}
	return log, err
}

func nothingServed(program string, unfinished int, dir string) error {
	if unfinished > 0 {
		return fmt.Errorf("no request from %s ran to its end; %s says why", program, filepath.Join(dir, serverLogFile))
	}
	return fmt.Errorf("%s asked the mock for no reply: put {url} in its arguments or have it read $INFERPACE_URL, and check the route", program)
}

// assess compares each result that the tool wrote with the mock's log.
func (c *Calibration) assess(program string, log mockLog, results []result) {
	c.Tool = &Tool{Program: program, Served: truthOf(log.requests), Unfinished: log.unfinished, Comparisons: []Comparison{}}
	if late := distribution(log.requests, lateness).Quantile(0.99); late > c.ToleranceMS {
		c.note("server_late", "The mock ran "+render.Number(late)+" ms behind its schedule at p99, so this machine was busy. "+
			"The true figures are what it did, not what it planned.")
	}
	if len(results) == 0 {
		c.note("no_result_file", "No new result file of vllm bench serve, guidellm or AIPerf was found; such a tool should write it to {out}. "+
			"When you compare by hand, mind that these figures include any warm-up and probe requests, "+
			"and that tools differ on what TPOT and ITL mean.")
	}
	for _, r := range results {
		c.Tool.Comparisons = append(c.Tool.Comparisons, c.compare(r, log.requests, len(results) == 1))
	}
}
