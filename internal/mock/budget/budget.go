// Package budget keeps requests from taking, together, all of a process's memory or all of its cores.
// A Budget knows nothing of the servers that draw on it, so several can share one.
package budget

import (
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
)

// SmallBody is the size up to which a body does not count as pending.
const SmallBody = 1 << 20

// leastAlone is what a request that is alone may hold under any limit, so that a low one still lets it be served.
const leastAlone = 32 << 20

// ErrNeverFits says that a request needs more than the limit by itself, so that trying again cannot help.
var ErrNeverFits = errors.New("The request and its response need more memory than all open requests may hold (--max-held-bytes).") //nolint:revive,staticcheck // clients read it

// Budget is the memory and the cores that requests share. It is safe for concurrent use.
type Budget struct {
	// held counts all open requests, and pending the large bodies that are arriving or being decoded.
	held, pending pool
	// turns admits long work on all cores but one, which stays free for the pacer.
	turns chan struct{}
}

// New returns a budget with the two limits, in bytes.
func New(maxHeld, maxPending int64) *Budget {
	return &Budget{
		held:    pool{limit: maxHeld, holds: "open requests (--max-held-bytes)"},
		pending: pool{limit: maxPending, holds: "large requests (--max-pending-bytes)"},
		turns:   make(chan struct{}, max(1, runtime.GOMAXPROCS(0)-1)),
	}
}

// Used returns the bytes that count towards each limit now.
func (b *Budget) Used() (held, pending int64) { return b.held.used.Load(), b.pending.used.Load() }

// FullError says that a reservation does not fit. It may fit once other requests have ended.
type FullError struct {
	limit int64
	holds string
}

func (e *FullError) Error() string {
	return fmt.Sprintf("The server holds its limit of %d bytes of %s.", e.limit, e.holds)
}

// pool is one limit, and the bytes that count towards it.
type pool struct {
	used  atomic.Int64
	limit int64
	holds string
}

// add counts bytes towards the pool and towards one account's part of it, even where they do not fit.
// An account that is alone fits here. It never waits, since on HTTP/2 an unread body blocks the others of its connection.
func (p *pool) add(part *atomic.Int64, bytes int64) error {
	own := part.Add(bytes)
	used := p.used.Add(bytes)
	if bytes > 0 && used > max(p.limit, own) {
		return &FullError{limit: p.limit, holds: p.holds}
	}
	return nil
}

// clear gives back the whole of one account's part.
func (p *pool) clear(part *atomic.Int64) { p.used.Add(-part.Swap(0)) }
