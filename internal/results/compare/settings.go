package compare

import (
	"cmp"
	"time"

	"github.com/inferpace/inferpace/internal/results/analysis"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/spec/gate"
)

// Settings say what counts as a difference.
type Settings struct {
	Figures       []string      `yaml:"figure" env:"FIGURE" help:"compare only this figure, named as in a gate, such as ttft.p99; repeatable"`
	Tolerance     float64       `yaml:"tolerance" env:"TOLERANCE" help:"share of A's figure by which B's may differ without counting"`
	MinDifference time.Duration `yaml:"min_difference" env:"MIN_DIFFERENCE" help:"smallest difference in a latency that counts; a tenth of it for TPOT"`
}

// DefaultSettings are those of compare without flags.
func DefaultSettings() Settings { return Settings{Tolerance: 0.05, MinDifference: time.Millisecond} }

// Validate reports the first setting that cannot be used.
func (s Settings) Validate() error {
	_, err := s.figures()
	return cmp.Or(err, settings.Between("tolerance", s.Tolerance, 0, 1), settings.NotNegative("min_difference", s.MinDifference))
}

func (s Settings) figures() ([]gate.Figure, error) {
	names := s.Figures
	if len(names) == 0 {
		names = analysis.MainFigures()
	}
	var figures []gate.Figure
	for _, name := range names {
		figure, err := gate.Find(name)
		if err != nil {
			return nil, settings.Invalid("figure", "%w", err)
		}
		figures = append(figures, figure)
	}
	return figures, nil
}
