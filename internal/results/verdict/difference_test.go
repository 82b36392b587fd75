package verdict

import (
	"math"
	"testing"
)

func TestMarginIsWelchs(t *testing.T) {
	// Student's t for 99% is 2.878 at 18 degrees of freedom.
	e := Estimate{Error: 1, Freedom: 9}
	if got := Margin(e, e); math.Abs(got-2.878*math.Sqrt2) > 0.001 {
		t.Error(got)
	}
}

func TestOutcomesOfALatency(t *testing.T) {
	rule := Rule{Direction: LowerIsBetter, Tolerance: 0.05, Least: 1, ByRatio: true}
	steady := Estimate{Value: 100, Error: 0.1, Freedom: 9, Parts: []float64{100, 100, 100}, Samples: 600, Slowest: 300}
	noisy := func(value, standardError float64, parts ...float64) Estimate {
		return Estimate{Value: value, Error: standardError, Freedom: 2, Parts: parts, Samples: 600}
	}
	for name, c := range map[string]struct {
		b    Estimate
		want Outcome
	}{
		"near, and precise":   {noisy(101, 1), WithinNoise},
		"real, but small":     {noisy(103, 0.1), WithinTolerance},
		"near, but imprecise": {noisy(101, 10), Uncertain},
		"far, but imprecise":  {noisy(137, 10), Uncertain},
		"far, and precise":    {noisy(137, 1), Worse},
		"a growing backlog":   {noisy(48_000, 32_000, 16_000, 48_000, 80_000), Worse},
		"one bad moment":      {noisy(16_000, 16_000, 100, 48_000, 100), Uncertain},
		"unknown noise":       {Estimate{Value: 101}, Uncertain},
	} {
		if got := rule.Judge(steady, c.b).Outcome; got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
		if got := rule.Judge(c.b, steady).Outcome; (got == Better) != (c.want == Worse) {
			t.Errorf("%s, the other way round: %s", name, got)
		}
	}
}
