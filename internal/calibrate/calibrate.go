// Package calibrate finds the measurement error of a load tester, this one or another, by running it on the mock.
package calibrate

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/inferpace/inferpace/internal/results/folders"
	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/internal/results/report"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/bench"
	"github.com/inferpace/inferpace/internal/tester/launch"
	"github.com/inferpace/inferpace/internal/version"
	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// File is the name of the file that makes a folder a calibration's.
const File = folders.CalibrationFile

const serverLogFile = "server.log"

// Settings apply to whichever tester is calibrated.
type Settings struct {
	Tolerance time.Duration  `yaml:"latency_tolerance" env:"LATENCY_TOLERANCE" help:"largest error in a latency to accept"`
	Out       string         `yaml:"out" env:"OUT" help:"folder for the results (default: runs/<time>)"`
	TPS       *float64       `yaml:"tps" env:"TPS" group:"Mock" help:"tokens per second for each stream (default 50)"`
	TTFT      *time.Duration `yaml:"ttft" env:"TTFT" group:"Mock" help:"time to the first token (default: one interval of that rate)"`
	Tokenizer string         `yaml:"tokenizer" env:"TOKENIZER" group:"Mock" help:"tokenizer.json, its folder, or a Hugging Face name (default: built-in cl100k)"`
}

// DefaultSettings accept an error of a quarter of the default mock's gap between tokens.
func DefaultSettings() Settings { return Settings{Tolerance: 5 * time.Millisecond} }

func (s Settings) validate() error {
	if err := settings.Positive("latency_tolerance", s.Tolerance); err != nil {
		return err
	}
	if s.TPS != nil {
		if err := settings.Positive("tps", *s.TPS); err != nil {
			return err
		}
	}
	if s.TTFT != nil {
		return settings.NotNegative("ttft", *s.TTFT)
	}
	return nil
}

// Calibration is calibration.json. It has Tester or Tool, by what was calibrated.
type Calibration struct {
	Format int `json:"format"`
	// Partial says that the calibration was interrupted, or that the tester or the mock failed.
	Partial     bool    `json:"partial"`
	Version     string  `json:"version"`
	Platform    string  `json:"platform"`
	CPUs        int     `json:"cpus"`
	ToleranceMS float64 `json:"tolerance_ms"`
	Tester      *Tester `json:"tester,omitempty"`
	Tool        *Tool   `json:"tool,omitempty"`

	Notes    []summary.Message `json:"notes"`
	Warnings []summary.Message `json:"warnings"`
	// Dir is the folder that holds the calibration.
	Dir string `json:"-"`
}

// begin makes the calibration's folder. The caller defers tidy, which removes the folder if nothing was written to it.
func begin(s Settings) (c *Calibration, tidy func(), err error) {
	if err := s.validate(); err != nil {
		return nil, nil, err
	}
	_, err = os.Lstat(filepath.Join(s.Out, serverLogFile))
	if s.Out != "" && err == nil {
		return nil, nil, settings.Invalid("out", "%s already holds a run, which is never overwritten: choose another folder", s.Out)
	}
	dir, tidy, err := bench.MakeFolder(plan.Plan{Out: s.Out})
	if err != nil {
		return nil, nil, err
	}
	return &Calibration{
		Format:      1,
		Version:     version.String(),
		Platform:    runtime.GOOS + "/" + runtime.GOARCH,
		CPUs:        runtime.GOMAXPROCS(0),
		ToleranceMS: timings.MS(s.Tolerance),
		Notes:       []summary.Message{},
		Warnings:    []summary.Message{},
		Dir:         dir,
	}, tidy, nil
}

// withMock runs use between the start and the stop of a mock that takes any model and needs no key.
func (c *Calibration) withMock(ctx context.Context, s Settings, p plan.Plan, progress io.Writer, args []string, use func(*bench.Server) error) error {
	mock, err := launch.Find("mock")
	if err != nil {
		return err
	}
	args = append(args, "--model=", "--api-key=")
	if s.TPS != nil {
		args = append(args, "--tps", strconv.FormatFloat(*s.TPS, 'g', -1, 64))
	}
	if s.TTFT != nil {
		args = append(args, "--ttft", s.TTFT.String())
	}
	p.Tokenizer = s.Tokenizer
	server, err := bench.Launch{Backend: mock, ExtraArgs: args}.Start(ctx, p, c.Dir, progress)
	if err != nil {
		return err
	}
	err = use(server)
	// If the mock died, that is the cause of whatever else went wrong.
	err = cmp.Or(server.Err(), err)
	return errors.Join(err, server.Stop())
}

// finish saves the calibration, and returns it with the error that cut it short, if one did.
func (c *Calibration) finish(err error) (*Calibration, error) {
	c.Partial = err != nil
	fileErr := render.Save(c.Dir, File, render.JSON(c))
	pageErr := render.Save(c.Dir, render.PageFile, c.Document().Page)
	return c, cmp.Or(err, fileErr, pageErr)
}

// Document puts the calibration into words.
func (c *Calibration) Document() *render.Document {
	d := &render.Document{
		Title: "Calibration", Context: []string{c.Platform, "CPUs: " + strconv.Itoa(c.CPUs)}, Notes: c.Notes, Warnings: c.Warnings,
	}
	if c.Tester != nil {
		c.Tester.describe(d, c.ToleranceMS, c.Partial)
	} else {
		c.Tool.describe(d, c.ToleranceMS)
	}
	d.Sections = append(d.Sections, report.TermsSection())
	return d
}

func (c *Calibration) note(code, text string) {
	c.Notes = addOnce(c.Notes, summary.Message{Code: code, Message: text})
}

func (c *Calibration) warn(code, text string) {
	c.Warnings = addOnce(c.Warnings, summary.Message{Code: code, Message: text})
}

func addOnce(messages []summary.Message, m summary.Message) []summary.Message {
	if slices.Contains(messages, m) {
		return messages
	}
	return append(messages, m)
}
