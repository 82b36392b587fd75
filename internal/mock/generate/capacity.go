package generate

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/inferpace/inferpace/mockserver/config"
)

// heavyBytes of JSON take about a millisecond to decode and tokenize.
const heavyBytes = 8 << 10

// capacity is what requests share, so that together they cannot take all of the cores or the memory.
type capacity struct {
	// turns admits long work on all cores but one, which stays free for the pacer.
	turns chan struct{}
	// held is the memory of all open calls, and pending that of the large bodies that have not become jobs yet.
	held, pending budget
}

func newCapacity(limits config.Limits) *capacity {
	return &capacity{
		turns:   make(chan struct{}, max(1, runtime.GOMAXPROCS(0)-1)),
		held:    budget{limit: limits.MaxHeldBytes, what: "open requests (--max-held-bytes)"},
		pending: budget{limit: limits.MaxPendingBytes, what: "large requests (--max-pending-bytes)"},
	}
}

// budget is in bytes.
type budget struct {
	used  atomic.Int64
	limit int64
	what  string
}

// claim is one call's part of a budget.
type claim struct{ bytes atomic.Int64 }

// add counts the bytes even where they do not fit, until they are given back. A call that is alone always fits.
// It never waits, since on HTTP/2 an unread body blocks the others of its connection.
func (b *budget) add(c *claim, bytes int64) error {
	if own, used := c.bytes.Add(bytes), b.used.Add(bytes); bytes <= 0 || used <= max(b.limit, own) {
		return nil
	}
	busy := Errorf(Busy, "The server holds its limit of %d bytes of %s.", b.limit, b.what)
	busy.RetryAfter = time.Second
	return busy
}

func (b *budget) clear(c *claim) { b.used.Add(-c.bytes.Swap(0)) }

// share is what one call holds of a capacity.
type share struct {
	of            *capacity
	held, pending claim
	// users counts the call's handler and its job, either of which can outlive the other.
	users atomic.Int32

	// Only the handler touches these.
	hasTurn   bool
	bodyBytes int64
}

// takeTurn waits for a turn at long work, unless the call holds one.
func (s *share) takeTurn() {
	if !s.hasTurn {
		s.of.turns <- struct{}{}
		s.hasTurn = true
	}
}

func (s *share) hold(bytes int64) error { return s.of.held.add(&s.held, bytes) }

// holdBody claims the room of a body, in place of what it had.
func (s *share) holdBody(size int64) error {
	if size > smallBody {
		if err := s.of.pending.add(&s.pending, size-s.pending.bytes.Load()); err != nil {
			return err
		}
	}
	more := size - s.bodyBytes
	s.bodyBytes = size
	return s.hold(more)
}

// release gives back what the call needed until it was started or refused: its turn, and its body's room.
func (s *share) release() {
	if s.hasTurn {
		<-s.of.turns
		s.hasTurn = false
	}
	s.of.pending.clear(&s.pending)
	_ = s.holdBody(0) // less always fits
}

// leave gives back the rest, once the last user has left.
func (s *share) leave() {
	if s.users.Add(-1) == 0 {
		s.of.held.clear(&s.held)
	}
}
