package grade

import (
	"slices"

	"github.com/inferpace/inferpace/loadtest/record"
)

// Journey is one measured request, with what the replicas saw of it. Its times are on the merged clock.
type Journey struct {
	// TTFTMS is NaN without output.
	StartMS, TTFTMS, E2EMS float64
	Outcome                record.Outcome
	// Retries counts the attempts beyond those that the request needs.
	Attempts, Retries, WastedTokens int
}

// EndMS is when the request ended.
func (j Journey) EndMS() float64 { return j.StartMS + j.E2EMS }

// Journeys lists the measured requests, in no particular order.
func (f *Fleet) Journeys() []Journey {
	apart := f.ranApart()
	journeys := make([]Journey, len(f.requests))
	for i, r := range f.requests {
		legs := 1
		// Only a success tells that it ran apart.
		if r.apart || apart && r.outcome != record.Succeeded {
			legs = 2
		}
		journeys[i] = Journey{
			StartMS: r.startMS, TTFTMS: r.ttftMS, E2EMS: r.e2eMS, Outcome: r.outcome,
			Attempts: len(r.attempts), Retries: max(0, len(r.attempts)-legs), WastedTokens: r.wasted,
		}
	}
	return journeys
}

// UnreadRefusals lists when replicas refused requests before reading them, where no id tells whose they were.
func (f *Fleet) UnreadRefusals() (arrivedMS []float64) {
	for _, r := range f.replicas {
		for _, a := range r.attempts {
			if a.request == nil && a.Outcome == record.Refused {
				arrivedMS = append(arrivedMS, a.ArrivedMS)
			}
		}
	}
	return arrivedMS
}

// ListsAll says that every replica listed all of its attempts, to the end of the run.
func (f *Fleet) ListsAll() bool {
	return !slices.ContainsFunc(f.replicas, func(r *replica) bool {
		return r.Source != record.FromAttempts || !r.Complete || r.Lost > 0 || r.Restarts > 0
	})
}
