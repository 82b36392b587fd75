package simulate

import (
	"fmt"
	"strings"

	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/mockserver/config"
)

// coverage is the range of loads and lengths that a run put on one replica.
type coverage struct {
	concurrency   int
	input, output span
}

// span is empty while high is 0.
type span struct{ low, high int }

func (s *span) include(value int) {
	if s.high == 0 {
		s.low = value
	}
	s.low = min(s.low, value)
	s.high = max(s.high, value)
}

func (s span) String() string {
	if s.low == s.high {
		return fmt.Sprint(s.low)
	}
	return fmt.Sprintf("%d to %d", s.low, s.high)
}

// warnings says where the run left the range that its twin was fitted on.
func (c coverage) warnings(fitted *config.Fitted) []record.Warning {
	if fitted == nil {
		return nil
	}
	var beyond []string
	check := func(what string, run, known span) {
		if run.high > 0 && (run.low < known.low || run.high > known.high) {
			beyond = append(beyond, fmt.Sprintf("%v %s (fitted on %v)", run, what, known))
		}
	}
	check("requests at once on a replica", span{c.concurrency, c.concurrency}, span{1, fitted.MaxConcurrency})
	check("input tokens", c.input, span{fitted.MinInputTokens, fitted.MaxInputTokens})
	check("output tokens", c.output, span{fitted.MinOutputTokens, fitted.MaxOutputTokens})
	if beyond == nil {
		return nil
	}
	return []record.Warning{{Code: "outside_fit", Message: "The twin is extrapolating to " + strings.Join(beyond, ", ") +
		". Run bench on the real server with such a load, and fit again with that run too."}}
}
