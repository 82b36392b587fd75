// Package compare sets two runs side by side, and tells a difference from noise.
package compare

import (
	"context"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/inferpace/inferpace/internal/results/analysis"
	"github.com/inferpace/inferpace/internal/results/report"
	"github.com/inferpace/inferpace/internal/spec/gate"
	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// enoughBatches is how many a run needs for intervals that are not mostly a guess at its noise.
const enoughBatches = 5

// confidence is high because a dozen figures are compared at once, and one false alarm fails a build.
const confidence = 0.99

// Outcome is the verdict on one figure of B, against A's.
type Outcome string

// The outcomes.
const (
	WithinNoise Outcome = "within_noise"
	// WithinTolerance is a difference that is real, but too small to count.
	WithinTolerance Outcome = "within_tolerance"
	Better          Outcome = "better"
	Worse           Outcome = "worse"
	// Uncertain is a difference beyond the tolerance, between runs too short to tell their noise.
	Uncertain  Outcome = "uncertain"
	Unmeasured Outcome = "not_measured"
)

// Comparison is compare.json.
type Comparison struct {
	Format int `json:"format"`
	// Regression says that some figure counts against B.
	Regression      bool                  `json:"regression"`
	Confidence      float64               `json:"confidence"`
	Tolerance       float64               `json:"tolerance"`
	MinDifferenceMS float64               `json:"min_difference_ms"`
	Figures         []Figure              `json:"figures"`
	PlanDifferences []analysis.Difference `json:"plan_differences"`
	A               Side                  `json:"a"`
	B               Side                  `json:"b"`
}

// Side is one of the two runs.
type Side struct {
	Dir     string           `json:"dir"`
	Summary *summary.Summary `json:"summary"`
	batches *analysis.Batches
	// server is the version and the arguments of a server that the tester started, which are often what is being compared.
	server []string
}

// Figure is one figure in both runs.
type Figure struct {
	Name string   `json:"name"`
	Unit string   `json:"unit,omitempty"`
	A    *float64 `json:"a"`
	B    *float64 `json:"b"`
	// Difference is B less A, and Interval its confidence interval.
	Difference *float64    `json:"difference"`
	Interval   *[2]float64 `json:"interval"`
	Outcome    Outcome     `json:"outcome"`
	// Regression is set if B is worse, looks worse and cannot be cleared, or lacks a figure that was asked for.
	Regression bool `json:"regression"`
}

// Runs compares b with a, under settings that are valid.
func Runs(ctx context.Context, a, b *analysis.Analysis, s Settings) (*Comparison, error) {
	c := &Comparison{
		Format: record.Format, Confidence: confidence, Tolerance: s.Tolerance, MinDifferenceMS: timings.MS(s.MinDifference), Figures: []Figure{},
		PlanDifferences: append([]analysis.Difference{}, analysis.PlanDifferences(a.Folders()[0].Run, b.Folders()[0].Run)...),
	}
	var err error
	c.A, err = sideOf(ctx, a)
	if err != nil {
		return nil, err
	}
	c.B, err = sideOf(ctx, b)
	if err != nil {
		return nil, err
	}
	figures, err := s.figures()
	if err != nil {
		return nil, err
	}
	for _, figure := range figures {
		f := c.judge(figure)
		if f.Outcome == Unmeasured {
			// Where B has no success at all, even the figures that nobody named are missed.
			f.Regression = len(s.Figures) > 0 || c.B.Summary.Requests.Succeeded == 0
		}
		if f.A != nil || f.B != nil || f.Regression {
			c.Figures = append(c.Figures, f)
			c.Regression = c.Regression || f.Regression
		}
	}
	return c, nil
}

func sideOf(ctx context.Context, a *analysis.Analysis) (Side, error) {
	batches, err := a.Batches(ctx)
	dir := a.Folders()[0].Dir
	if len(a.Folders()) > 1 {
		dir = filepath.Dir(dir)
	}
	return Side{Dir: dir, Summary: a.Summary, batches: batches, server: report.Server(a)}, err
}

func (c *Comparison) judge(figure gate.Figure) Figure {
	f := Figure{Name: figure.Name, Unit: figure.Unit, A: figure.Of(c.A.Summary), B: figure.Of(c.B.Summary), Outcome: Unmeasured}
	if f.A == nil || f.B == nil {
		return f
	}
	difference := *f.B - *f.A
	f.Difference = &difference
	a := c.A.batches.Uncertainty(f.Name, *f.A)
	b := c.B.batches.Uncertainty(f.Name, *f.B)
	if a != nil && b != nil {
		m := margin(*a, *b)
		f.Interval = &[2]float64{difference - m, difference + m}
	}
	worse := difference > 0
	if isRate := strings.Contains(f.Name, "_per_s"); isRate {
		worse = !worse
	}
	switch {
	case f.Interval != nil && f.Interval[0] <= 0 && f.Interval[1] >= 0:
		f.Outcome = WithinNoise
	case math.Abs(difference) <= c.tolerance(f):
		f.Outcome = WithinTolerance
	case f.Interval == nil:
		f.Outcome, f.Regression = Uncertain, worse
	case worse:
		f.Outcome, f.Regression = Worse, true
	default:
		f.Outcome = Better
	}
	return f
}

// tolerance covers what no single run can show: how a machine drifts between one run and the next.
func (c *Comparison) tolerance(f Figure) float64 {
	relative := c.Tolerance * math.Abs(*f.A)
	switch {
	case strings.Contains(f.Name, ".tpot."):
		return max(relative, c.MinDifferenceMS/10) // a mean over many tokens is that much steadier
	case f.Unit == "ms":
		return max(relative, c.MinDifferenceMS)
	default:
		return relative
	}
}

// margin is half of Welch's interval for a difference.
func margin(a, b analysis.Uncertainty) float64 {
	va := a.Error * a.Error
	vb := b.Error * b.Error
	if va+vb < 1e-18 {
		return 0
	}
	freedom := (va + vb) * (va + vb) / (va*va/float64(a.Freedom) + vb*vb/float64(b.Freedom))
	return distuv.StudentsT{Sigma: math.Sqrt(va + vb), Nu: freedom}.Quantile((1 + confidence) / 2)
}

func (c *Comparison) where(test func(Figure) bool) []Figure {
	return slices.DeleteFunc(slices.Clone(c.Figures), func(f Figure) bool { return !test(f) })
}
