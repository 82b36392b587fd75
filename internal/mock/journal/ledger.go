package journal

import (
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/inferpace/inferpace/internal/wire/attempts"
)

const (
	// watchedFor is how long after a reading attempts are kept. A mock that nobody reads pays for none.
	watchedFor = time.Minute
	// ledgerBytes holds several seconds of a busy replica's attempts, and pageBytes bounds one reading.
	ledgerBytes = 8 << 20
	pageBytes   = 1 << 20
	// Past mostRoutes, unknown routes are counted together as OtherRoutes.
	mostRoutes   = 64
	longestRoute = 128
)

// OtherRoutes stands for the unknown routes that there was no room to name.
const OtherRoutes = "others"

// Ledger lists what reached a replica, for testers that each read on from where they stopped.
type Ledger struct {
	instance string

	mu     sync.Mutex
	readAt time.Time
	// ended holds the newest attempts, oldest first. The number of the first is forgotten.
	ended     []attempts.Attempt
	forgotten int
	bytes     int
	open      map[Progress]struct{}
	unknown   map[string]int
}

// Progress is an attempt that has not ended.
type Progress interface {
	// SoFar may be called from any goroutine.
	SoFar() attempts.Attempt
}

// NewLedger returns an empty ledger.
func NewLedger() *Ledger {
	return &Ledger{instance: rand.Text(), open: map[Progress]struct{}{}, unknown: map[string]int{}}
}

// Instance is that of the ledger's pages.
func (l *Ledger) Instance() string { return l.instance }

// Watched says whether attempts are worth adding. It frees them once their reader has left.
func (l *Ledger) Watched() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.readAt) < watchedFor {
		return true
	}
	l.forgotten += len(l.ended)
	l.ended = nil
	l.bytes = 0
	return false
}

// Begin lists an attempt as open, until End.
func (l *Ledger) Begin(p Progress) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open[p] = struct{}{}
}

// End adds an attempt, which need not have begun, and forgets the oldest to make room.
func (l *Ledger) End(p Progress, a attempts.Attempt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.open, p)
	l.ended = append(l.ended, a)
	l.bytes += sizeOf(a)
	for len(l.ended) > 1 && l.bytes > ledgerBytes {
		l.bytes -= sizeOf(l.ended[0])
		l.ended[0] = attempts.Attempt{}
		l.ended = l.ended[1:]
		l.forgotten++
	}
}

func sizeOf(a attempts.Attempt) int { return 256 + len(a.ID) + cap(a.Blocks) }

// AddUnknownRoute counts a call of a route that the mock does not serve.
// It returns the name under which it was counted, and the calls under that name so far.
func (l *Ledger) AddUnknownRoute(method, path string) (route string, calls int) {
	route = method + " " + path
	route = strings.Clone(strings.ToValidUTF8(route[:min(len(route), longestRoute)], ""))
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unknown[route] == 0 && len(l.unknown) >= mostRoutes {
		route = OtherRoutes
	}
	l.unknown[route]++
	return route, l.unknown[route]
}

// Read returns the attempts that ended after an earlier page's Next. A negative number only asks where to begin.
// Open attempts are added to the last page, if they are wanted.
func (l *Ledger) Read(after int, withOpen bool) attempts.Page {
	page, open := l.read(after, withOpen)
	// Outside the lock, since each takes that of its job.
	for _, p := range open {
		page.Attempts = append(page.Attempts, p.SoFar())
	}
	return page
}

func (l *Ledger) read(after int, withOpen bool) (attempts.Page, []Progress) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.readAt = time.Now()
	page := attempts.Page{Instance: l.instance, Now: l.readAt, Attempts: []attempts.Attempt{}, UnknownRoutes: maps.Clone(l.unknown)}
	end := l.forgotten + len(l.ended)
	if after < 0 || after > end {
		after = end
	}
	page.Lost = max(0, l.forgotten-after)
	page.Next = after + page.Lost
	for size := 0; page.Next < end && size < pageBytes; page.Next++ {
		a := l.ended[page.Next-l.forgotten]
		page.Attempts = append(page.Attempts, a)
		size += sizeOf(a)
	}
	page.More = page.Next < end
	if !withOpen || page.More {
		return page, nil
	}
	return page, slices.Collect(maps.Keys(l.open))
}
