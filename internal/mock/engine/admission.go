package engine

import (
	"container/list"
	"slices"
	"time"
)

// queue is the sequences that wait, first come first served.
type queue struct {
	waiting list.List
	// requests counts those of which no sequence has started: the ones that the limit applies to.
	requests int
	// freed holds when each free slot was given up, oldest first. A slot that was never used has no entry.
	freed []time.Duration
}

// mustRefuse reports whether the request that first leads would have to wait in a full queue.
func (e *Engine) mustRefuse(first *Sequence) bool {
	limit := e.timing.MaxQueue
	if limit == nil || e.queue.requests < *limit {
		return false
	}
	return e.queue.waiting.Len() > 0 || !e.hasRoom(first)
}

// enqueue admits what it can of a new request, as of its arrival, and queues the rest.
func (e *Engine) enqueue(now time.Duration, req *request) {
	for _, s := range req.sequences {
		if e.queue.waiting.Len() == 0 && e.hasRoom(s) {
			req.started = true
			e.admit(min(s.Arrival, now), s)
			continue
		}
		s.phase = queued
		s.place = e.queue.waiting.PushBack(s)
		req.waiting++
		if !req.started && e.timing.QueueTimeout > 0 {
			e.deadlines.set(s, s.Arrival+e.timing.QueueTimeout)
		}
	}
	if !req.started {
		e.queue.requests++
	}
}

// hasRoom reports whether s can have a slot and its blocks, and under batching a part in the next step.
func (e *Engine) hasRoom(s *Sequence) bool {
	if e.paused {
		return false
	}
	if slots := e.timing.MaxNumSeqs; slots > 0 && e.stats.Running >= slots {
		return false
	}
	if budget := e.timing.MaxNumBatchedTokens; s.batched && budget > 0 && e.batch.backlog >= budget {
		return false
	}
	return e.pool.canHold(s, s.reservation())
}

// reservation is the tokens that s needs blocks for at admission.
// A paced sequence takes all at once, because a preemption would break its schedule.
func (s *Sequence) reservation() int {
	if s.batched {
		return s.length() + 1
	}
	return s.finalLength()
}

// admitWaiting admits from the head of the queue while there is room.
func (e *Engine) admitWaiting(at time.Duration) {
	for e.queue.waiting.Len() > 0 {
		s := e.queue.waiting.Front().Value.(*Sequence)
		if !e.hasRoom(s) {
			return
		}
		if req := s.request; !req.started {
			req.started = true
			e.queue.requests--
			for _, choice := range req.sequences {
				e.deadlines.clear(choice)
			}
		}
		e.withdraw(s)
		e.admit(max(at, s.Arrival), s)
	}
}

// withdraw takes s out of the queue.
func (e *Engine) withdraw(s *Sequence) {
	e.queue.waiting.Remove(s.place)
	e.deadlines.clear(s)
	s.phase, s.place = outside, nil
	s.request.waiting--
	if s.request.waiting == 0 && !s.request.started {
		e.queue.requests--
	}
}

// expire refuses the whole request of a sequence that has waited too long.
func (e *Engine) expire(s *Sequence, emit func(Event)) {
	at := s.due
	for _, choice := range s.request.sequences {
		if choice.phase == queued {
			e.withdraw(choice)
		}
	}
	e.admitWaiting(at)
	emit(Event{Kind: Expired, Sequence: s, At: at})
}

// admit gives s a slot and its blocks, at the given time or when the slot was freed if that is later.
func (e *Engine) admit(at time.Duration, s *Sequence) {
	q := &e.queue
	freeSlots := e.timing.MaxNumSeqs - e.stats.Running
	hasUnusedSlot := len(q.freed) < freeSlots
	if len(q.freed) > 0 && !hasUnusedSlot {
		at = max(at, q.freed[0])
		q.freed = q.freed[1:]
	}
	e.stats.Running++
	e.stats.ContextTokens += s.length()
	s.computed = e.pool.acquire(s, s.reservation())
	s.phase = joining
	if !s.preempted {
		s.phase = admitted
		s.cachedTokens = s.computed
		s.ttftFactor = e.jitter(s, e.timing.TTFTJitter)
		e.lookUpImages(s)
		if e.timing.PrefixCache {
			e.stats.PrefixQueries += int64(s.PromptTokens)
			e.stats.PrefixHits += int64(s.cachedTokens)
		}
	}
	if s.batched && !s.fetches() {
		e.announce(at, s)
	}
	e.deadlines.set(s, at)
}

// lookUpImages prices the images of s. The choices of one prompt look theirs up once, and wait for one encoding.
func (e *Engine) lookUpImages(s *Sequence) {
	if len(s.Images) == 0 || s.fetches() {
		return
	}
	if choice := s.request.encoded; choice != nil && slices.Equal(choice.Images, s.Images) {
		if !s.batched {
			s.imageTime = choice.imageTime
		}
		return
	}
	s.request.encoded = s
	hits := e.images.visit(s.Images)
	s.imageTime = float64(len(s.Images)-hits) * float64(e.timing.ImageTime)
	if e.timing.ImageCacheSize > 0 {
		e.stats.ImageQueries += int64(len(s.Images))
		e.stats.ImageHits += int64(hits)
	}
}

// start sets an admitted sequence on its way to the first token.
func (e *Engine) start(s *Sequence) {
	switch {
	case s.fetches():
		e.startFetching(s)
	case s.batched:
		s.phase = joining
		e.deadlines.set(s, max(s.due, e.readyAt(s)))
	default:
		e.startPaced(s)
	}
}

// vacate takes back all that a running sequence holds.
func (e *Engine) vacate(at time.Duration, s *Sequence) {
	e.pool.release(s)
	e.leaveSlot(at, s)
}

// leaveSlot takes back all but the blocks.
func (e *Engine) leaveSlot(at time.Duration, s *Sequence) {
	e.deadlines.clear(s)
	e.batch.setBacklog(s, 0)
	e.stats.Running--
	e.stats.ContextTokens -= s.length()
	if e.stats.Running < e.timing.MaxNumSeqs {
		q := &e.queue
		q.freed = append(q.freed, at)
		q.freed = q.freed[max(0, len(q.freed)-rememberedSlots):]
	}
}

// rememberedSlots bounds queue.freed. A slot freed that many endings ago is as good as never used.
const rememberedSlots = 4096
