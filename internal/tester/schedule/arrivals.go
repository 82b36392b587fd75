package schedule

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/spec/stage"
)

// arrivals is an absolute schedule. It draws a process of rate 1, and stretches it over the stages' rates.
type arrivals struct {
	stages []stage.Stage
	random *rand.Rand
	// spread is the standard deviation of a gap whose mean is 1.
	spread float64
	// start is when stages[0] begins, and load how many requests are expected from then to the next arrival.
	start time.Duration
	load  float64
}

func newArrivals(s shape) *arrivals {
	a := &arrivals{stages: s.stages, random: random.Rand(*s.Seed, "arrivals", 0)}
	switch s.Arrival {
	case "poisson":
		a.spread = 1
	case "gamma":
		a.spread = 1 / math.Sqrt(s.Burstiness)
	}
	return a
}

// next returns the next arrival, or forever after the last.
func (a *arrivals) next() time.Duration {
	for ; len(a.stages) > 0; a.stages = a.stages[1:] {
		s := a.stages[0]
		if offset, ok := reach(s, a.load); ok {
			a.load += random.Factor(a.random, "gamma", a.spread)
			return a.start + offset
		}
		a.start += s.Length
		a.load = max(0, a.load-(s.From+s.To)/2*s.Length.Seconds())
	}
	return forever
}

// reach returns how far into a stage the area under its rate comes to load, if it does.
func reach(s stage.Stage, load float64) (time.Duration, bool) {
	if load == 0 {
		return 0, s.From+s.To > 0
	}
	// The root of From·t + slope·t²/2 = load, in the form that also holds without a slope.
	slope := (s.To - s.From) / s.Length.Seconds()
	ns := math.Round(2 * load / (s.From + math.Sqrt(s.From*s.From+2*slope*load)) * 1e9)
	return time.Duration(ns), ns < float64(s.Length) // false for NaN: a falling rate ended first
}
