package schedule

import (
	"math"
	"time"
)

// unlimited is the limit of a load without a cap.
const unlimited = math.MaxInt

// slots is the concurrency limit. It remembers when each free slot became free, which is when
// a closed load was meant to send, and when a capped arrival stopped waiting.
type slots struct {
	limit, held int
	// waves keeps every slot back until the last one is released.
	waves bool
	freed []time.Duration
	// changes are the limit's coming steps, in order.
	changes []change
}

type change struct {
	at    time.Duration
	limit int
}

// free returns since when the longest-free slot has been free.
func (s *slots) free() (time.Duration, bool) {
	if len(s.freed) == 0 {
		return 0, s.limit == unlimited
	}
	return s.freed[0], true
}

func (s *slots) take() {
	s.held++
	if len(s.freed) > 0 {
		s.freed = s.freed[1:]
	}
}

func (s *slots) release(now time.Duration) {
	s.advance(now)
	s.held--
	waveIsOver := s.held == 0 && len(s.freed) == 0
	if !s.waves || waveIsOver {
		s.set(now, s.limit)
	}
}

func (s *slots) advance(now time.Duration) {
	for ; len(s.changes) > 0 && s.changes[0].at <= now; s.changes = s.changes[1:] {
		s.set(s.changes[0].at, s.changes[0].limit)
	}
}

// set changes the limit. Requests over a lowered limit run to their end.
func (s *slots) set(now time.Duration, limit int) {
	s.limit = limit
	room := 0
	if limit != unlimited {
		room = max(0, limit-s.held)
	}
	for len(s.freed) < room {
		s.freed = append(s.freed, now)
	}
	s.freed = s.freed[:room]
}

// limits lists the steps of this shard's limit in a measured part that starts at epoch.
// A ramp spends the same time on each level, both ends included.
func (s shape) limits(epoch time.Duration) []change {
	if s.open && s.Concurrency == 0 {
		return []change{{epoch, unlimited}}
	}
	if s.open {
		return []change{{epoch, s.shardPart(s.Concurrency)}}
	}
	var changes []change
	for _, st := range s.stages {
		levels := math.Abs(st.To-st.From) + 1
		for i := range int(levels) {
			at := epoch + time.Duration(float64(st.Length)*float64(i)/levels)
			level := st.From + math.Copysign(float64(i), st.To-st.From)
			changes = append(changes, change{at, s.shardPart(int(level))})
		}
		epoch += st.Length
	}
	return changes
}
