package engine

import (
	"slices"
	"testing"
	"time"

	"github.com/inferpace/inferpace/mockserver/config"
)

const ms = time.Millisecond

// rig drives an engine in virtual time, and keeps its events.
type rig struct {
	*Engine
	t      *testing.T
	now    time.Duration
	events []Event
}

// newRig starts from 100 tokens a second, so that an interval is 10 ms.
func newRig(t *testing.T, change func(*config.Timing)) *rig {
	timing := config.Default().Timing
	timing.TPS = 100
	change(&timing)
	return &rig{Engine: New(timing), t: t}
}

func unchanged(*config.Timing) {}

func (r *rig) until(now time.Duration) {
	r.now = now
	r.Advance(now, func(e Event) { r.events = append(r.events, e) })
}

func (r *rig) drain() {
	for wake, ok := r.NextWake(); ok; wake, ok = r.NextWake() {
		r.until(max(r.now, wake))
	}
}

// send submits one sequence, which arrives now unless it says otherwise.
func (r *rig) send(s Sequence) *Sequence {
	r.t.Helper()
	if s.Arrival == 0 {
		s.Arrival = r.now
	}
	if err := r.Submit(r.now, []*Sequence{&s}); err != nil {
		r.t.Fatal(err)
	}
	return &s
}

// sendPrompt submits a prompt of consecutive token ids.
func (r *rig) sendPrompt(firstID, tokens, outputTokens int) *Sequence {
	ids := make([]int, tokens)
	for i := range ids {
		ids[i] = firstID + i
	}
	return r.send(Sequence{PromptTokens: tokens, OutputTokens: outputTokens, Blocks: HashBlocks(ids, nil, "", r.timing)})
}

func (r *rig) choices(n int, s Sequence) []*Sequence {
	s.Arrival = r.now
	group := make([]*Sequence, n)
	for i := range group {
		group[i] = new(s)
	}
	return group
}

func (r *rig) eventsOf(kind EventKind, s *Sequence) []Event {
	return slices.DeleteFunc(slices.Clone(r.events), func(e Event) bool { return e.Kind != kind || e.Sequence != s })
}

func (r *rig) times(kind EventKind, s *Sequence) (times []time.Duration) {
	for _, e := range r.eventsOf(kind, s) {
		times = append(times, e.At)
	}
	return times
}

// expect drains the engine, and checks when s had events of a kind.
func (r *rig) expect(kind EventKind, s *Sequence, want ...time.Duration) {
	r.t.Helper()
	r.drain()
	if got := r.times(kind, s); !slices.Equal(got, want) {
		r.t.Errorf("events of kind %d at %v, want %v", kind, got, want)
	}
}

func (r *rig) expectCached(s *Sequence, want int) {
	r.t.Helper()
	r.drain()
	if got := r.eventsOf(Admitted, s)[0].CachedTokens; got != want {
		r.t.Errorf("%d cached tokens, want %d", got, want)
	}
}

func (r *rig) reconfigure(change func(*config.Timing)) error {
	timing := r.timing
	change(&timing)
	return r.Reconfigure(r.now, timing)
}
