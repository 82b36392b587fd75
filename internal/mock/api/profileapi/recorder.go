package profileapi

import (
	"slices"
	"time"

	"github.com/inferpace/inferpace/internal/mock/engine"
)

// maxSteps ends a profile that nobody stops, at some 50 MB of memory.
const maxSteps = 1 << 20

// step is one of the engine's steps, on the wall clock.
type step struct {
	startUS, lengthUS       int64
	prefillTokens, decoding int
}

// stage calls a step that does both a prefill, as the servers do.
func (s step) stage() string {
	if s.prefillTokens > 0 || s.decoding == 0 {
		return prefill
	}
	return decode
}

// recorder picks out the steps that a request asks for.
type recorder struct {
	request
	seen int
	// steps holds a list for each of the request's stages, or else one list, under "".
	steps map[string][]step
}

func newRecorder(r request) *recorder {
	if r.limit == 0 || r.limit > maxSteps {
		r.limit = maxSteps
	}
	return &recorder{request: r, steps: map[string][]step{}}
}

// add takes the next step, and says whether the profile is complete.
func (r *recorder) add(start time.Time, planned engine.Step) (complete bool) {
	if r.seen++; r.seen < r.first {
		return false
	}
	// Both ends are rounded alike, so that steps that touch do not overlap.
	begin, end := start.UnixMicro(), start.Add(planned.End-planned.Start).UnixMicro()
	s := step{begin, end - begin, planned.PrefillTokens, planned.Decoding}
	if r.stages == nil {
		return r.keep("", s)
	}
	stage := s.stage()
	if !slices.Contains(r.stages, stage) {
		// Decoding ends a profile of prefill alone.
		return stage == decode && len(r.steps[prefill]) > 0
	}
	return r.keep(stage, s) && stage == r.stages[len(r.stages)-1]
}

// keep says whether the list is full.
func (r *recorder) keep(list string, s step) bool {
	if len(r.steps[list]) < r.limit {
		r.steps[list] = append(r.steps[list], s)
	}
	return len(r.steps[list]) == r.limit
}
