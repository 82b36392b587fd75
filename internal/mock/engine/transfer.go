package engine

import "time"

// Transfer says that another engine has computed a sequence's prompt.
// The sequence fetches what its own cache lacks, outside the batch, and its first token is an ordinary decode step.
type Transfer struct {
	// TokenTime is the time to fetch one token's KV.
	TokenTime time.Duration
}

// Release frees the blocks that a sequence with KeepBlocks holds. One that has not ended will free them as it ends.
func (e *Engine) Release(now time.Duration, s *Sequence) {
	s.KeepBlocks = false
	if s.phase != keeping {
		return
	}
	s.phase = outside
	e.pool.release(s)
	e.admitWaiting(now)
}

// keep ends a sequence and frees its slot, but leaves it its blocks.
func (e *Engine) keep(at time.Duration, s *Sequence) {
	e.pool.publish(s, s.computed)
	e.leaveSlot(at, s)
	s.phase = keeping
	e.admitWaiting(at)
}

// fetches reports whether s gets its prompt by transfer. After a preemption it must compute it, like any other.
func (s *Sequence) fetches() bool { return s.Transfer != nil && !s.preempted }

func (e *Engine) startFetching(s *Sequence) {
	s.phase = fetching
	e.deadlines.set(s, after(s.due, float64(s.PromptTokens-s.computed)*float64(s.Transfer.TokenTime)))
}

func (e *Engine) endFetching(s *Sequence, emit func(Event)) {
	emit(Event{Kind: Fetched, Sequence: s, At: s.due, Tokens: s.PromptTokens - s.computed})
	s.computed = s.PromptTokens
	e.pool.publish(s, s.PromptTokens)
	if s.batched {
		s.stepPart.decoding = true
		e.join(s)
		return
	}
	e.paceFrom(s, intervals(1, e.rateOf(s)))
}
