package calibrate

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/bench"
	"github.com/inferpace/inferpace/internal/wire/apis"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// Load is what this tester sends at each step.
type Load struct {
	MaxConcurrency int            `yaml:"max_concurrency" env:"MAX_CONCURRENCY" help:"most requests to send at once"`
	Duration       time.Duration  `yaml:"duration" env:"DURATION" help:"start no request this long after a step began"`
	Ramp           *time.Duration `yaml:"ramp" env:"RAMP" help:"rise to each step's concurrency over this long; 0 starts all at once (default: a third of --duration)"`
	API            string         `yaml:"api" env:"API" help:"API to speak: {mock-apis}"`
	InputTokens    int            `yaml:"input_tokens" env:"INPUT_TOKENS" help:"length of every prompt"`
	OutputTokens   int            `yaml:"output_tokens" env:"OUTPUT_TOKENS" help:"length of every reply"`
}

// DefaultLoad takes four seconds a step on the default mock.
func DefaultLoad() Load {
	return Load{MaxConcurrency: 2048, Duration: 3 * time.Second, API: plan.Default().API, InputTokens: 128, OutputTokens: 50}
}

func (l Load) plan(tokenizer string) (plan.Plan, error) {
	p := plan.Default()
	p.API = l.API
	p.Tokenizer = tokenizer
	p.InputTokens = &l.InputTokens
	p.OutputTokens = &l.OutputTokens
	p.Duration = l.Duration
	p.Ramp = l.Duration / 3
	if l.Ramp != nil {
		p.Ramp = *l.Ramp
	}
	p.EventTimes = true
	p.Proxy = "none"
	p.MetricsURLs = []string{"none"}
	err := cmp.Or(
		settings.Between("max_concurrency", l.MaxConcurrency, 1, 1<<16),
		settings.Positive("duration", l.Duration),
		settings.OneOf("api", p.API, apis.WithOutput(apis.Names())...),
		p.Validate(),
	)
	if err != nil {
		return p, err
	}
	if p.Ramp >= p.Duration {
		return p, settings.Invalid("ramp", "must be shorter than --duration, or no step reaches its concurrency")
	}
	return p, nil
}

// Tester is the calibration of this tester.
type Tester struct {
	API string `json:"api"`
	// TrustedConcurrency is the highest that kept within the tolerance, or nil if none did.
	TrustedConcurrency *int `json:"trusted_concurrency"`
	// Steps are in the order in which they ran.
	Steps []Step `json:"steps"`
}

// Step is one run at one concurrency.
type Step struct {
	Concurrency int `json:"concurrency"`
	// Folder is the run's, within the calibration's.
	Folder  string `json:"folder"`
	Trusted bool   `json:"trusted"`
	// Reason says why the step is not trusted.
	Reason   string           `json:"reason,omitempty"`
	Requests summary.Requests `json:"requests"`
	// Overhead is the tester's error, and Lateness the mock's.
	Overhead summary.Overhead `json:"overhead"`
	Lateness summary.Lateness `json:"lateness"`
}

// RunTester calibrates this tester. If it is cut short, it returns the steps that ended beside the cause.
func RunTester(ctx context.Context, s Settings, l Load, progress io.Writer) (*Calibration, error) {
	p, err := l.plan(s.Tokenizer)
	if err != nil {
		return nil, err
	}
	c, tidy, err := begin(s)
	if err != nil {
		return nil, err
	}
	defer tidy()
	t := &Tester{API: p.API}
	err = c.withMock(ctx, s, p, progress, nil, func(server *bench.Server) error {
		return t.climb(l.MaxConcurrency, func(concurrency int) (Step, error) {
			folder := fmt.Sprintf("%d-concurrency-%d", len(t.Steps)+1, concurrency)
			p.Concurrency = concurrency
			p.Out = filepath.Join(c.Dir, folder)
			fmt.Fprintln(progress, "measuring at concurrency", concurrency)
			run, err := bench.Run(ctx, p, bench.Options{Server: server})
			if err != nil {
				return Step{}, err
			}
			return judge(run.Summary, concurrency, folder, c.ToleranceMS), nil
		})
	})
	if len(t.Steps) == 0 {
		return nil, err
	}
	c.Tester = t
	c.note("shared_machine", "The tester and the mock share this machine's CPUs, so against a server elsewhere the tester goes further.")
	if p.Ramp > 0 {
		c.note("ramped", fmt.Sprintf("Each step's streams started over %s. Starting them at once, as bench does without --ramp, "+
			"delays their first tokens more: --ramp 0 measures that.", p.Ramp.Round(time.Millisecond)))
	}
	return c.finish(err)
}

// climb goes 1, 8, 32, 128 and so on until a step fails, and then tries half of that.
// The first step to fail is run again, so that one busy moment on the machine does not end the climb.
func (t *Tester) climb(most int, run func(concurrency int) (Step, error)) error {
	mayRepeat, rising := true, true
	concurrency, highestTrusted := 1, 0
	for concurrency > highestTrusted {
		step, err := run(concurrency)
		if err != nil {
			return err
		}
		t.Steps = append(t.Steps, step)
		switch {
		case step.Trusted:
			highestTrusted = concurrency
			t.TrustedConcurrency = new(concurrency)
			if rising {
				concurrency = min(most, max(8, 4*concurrency))
			}
		case mayRepeat:
			mayRepeat = false
		case rising:
			rising = false
			concurrency /= 2
		default:
			return nil
		}
	}
	return nil
}

// judge trusts a run in which nothing failed, the load was reached, and both the tester and the mock kept within the tolerance.
func judge(s *summary.Summary, concurrency int, folder string, toleranceMS float64) Step {
	step := Step{Concurrency: concurrency, Folder: folder, Requests: s.Requests, Overhead: s.Overhead, Lateness: s.Lateness}
	tester, mock := step.testerError(), step.mockError()
	switch {
	case len(s.Failures) > 0:
		step.Reason = fmt.Sprintf("%d of %d requests failed (%s)", s.Requests.Failed, s.Requests.Sent, s.Failures[0].Message)
	case tester == nil || mock == nil:
		step.Reason = "no request brought the mock's timings"
	case *mock > max(toleranceMS, *tester):
		step.Reason = "the mock ran " + render.Number(*mock) + " ms late"
	case *tester > toleranceMS:
		step.Reason = "the tester added " + render.Number(*tester) + " ms"
	case slices.ContainsFunc(s.Warnings, func(w summary.Message) bool { return w.Code == "client_saturated" }):
		step.Reason = "the tester was saturated"
	case s.Load.PeakConcurrency < concurrency:
		step.Reason = fmt.Sprintf("only %d requests were ever in flight", s.Load.PeakConcurrency)
	}
	step.Trusted = step.Reason == ""
	return step
}

func (s Step) testerError() *float64 {
	return worstP99(s.Overhead.TTFTMS, s.Overhead.PerTokenMS, s.Overhead.E2EMS)
}

func (s Step) mockError() *float64 { return worstP99(s.Lateness.TTFTMS, s.Lateness.E2EMS) }

func worstP99(figures ...*summary.Figure) (worst *float64) {
	for _, f := range figures {
		if f != nil && (worst == nil || f.P99 > *worst) {
			worst = &f.P99
		}
	}
	return worst
}
