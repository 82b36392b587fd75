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

func newStep(start time.Time, planned engine.Step) step {
	// Both ends are rounded alike, so that steps that touch do not overlap.
	begin := start.UnixMicro()
	end := start.Add(planned.End - planned.Start).UnixMicro()
	return step{startUS: begin, lengthUS: end - begin, prefillTokens: planned.PrefillTokens, decoding: planned.Decoding}
}

// stage counts a step that both prefills and decodes as a prefill, as the servers do.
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
func (r *recorder) add(s step) (complete bool) {
	r.seen++
	if r.seen < r.first {
		return false
	}
	if r.stages == nil {
		return r.keep("", s)
	}
	stage := s.stage()
	if !slices.Contains(r.stages, stage) {
		// Decoding ends a profile of prefill alone.
		return stage == decode && len(r.steps[prefill]) > 0
	}
	full := r.keep(stage, s)
	return full && stage == r.stages[len(r.stages)-1]
}

// keep adds a step to a list that has room, and says whether the list is then full.
func (r *recorder) keep(list string, s step) bool {
	if len(r.steps[list]) < r.limit {
		r.steps[list] = append(r.steps[list], s)
	}
	return len(r.steps[list]) == r.limit
}
