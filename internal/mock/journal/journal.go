// Package journal remembers recent requests, in bounded memory and without their secrets.
package journal

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/inferpace/inferpace/internal/redact"
	"github.com/inferpace/inferpace/internal/wire/timings"
)

// Request is one request that has ended.
type Request struct {
	ID      string      `json:"id"`
	API     string      `json:"api,omitempty"`
	Model   string      `json:"model,omitempty"`
	Arrived time.Time   `json:"arrived_at"`
	Outcome string      `json:"outcome"`
	Error   string      `json:"error,omitempty"`
	Faults  []string    `json:"faults,omitempty"`
	Header  http.Header `json:"headers"`
	// Timings is nil unless the request ran to its end.
	Timings *timings.Report `json:"timings,omitempty"`
}

const (
	mostRequests = 4096
	mostBytes    = 32 << 20
	longestText  = 1024
)

// Log holds the newest requests.
type Log struct {
	mu       sync.Mutex
	requests []*Request // oldest first
	byID     map[string]*Request
	bytes    int
}

// New returns an empty log.
func New() *Log { return &Log{byID: map[string]*Request{}} }

// Add remembers r, and forgets the oldest requests to make room.
func (l *Log) Add(r Request) {
	r.Model = clip(r.Model)
	r.Error = clip(r.Error)
	r.Header = masked(r.Header)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests = append(l.requests, &r)
	l.byID[r.ID] = &r
	l.bytes += r.size()
	// The newest request stays, however large it is.
	for len(l.requests) > 1 && (len(l.requests) > mostRequests || l.bytes > mostBytes) {
		oldest := l.requests[0]
		l.requests[0] = nil
		l.requests = l.requests[1:]
		l.bytes -= oldest.size()
		if l.byID[oldest.ID] == oldest {
			delete(l.byID, oldest.ID)
		}
	}
}

// Timings returns those of the newest request with the id, or nil.
func (l *Log) Timings(id string) *timings.Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r := l.byID[id]; r != nil {
		return r.Timings
	}
	return nil
}

// Recent returns up to limit requests, newest first.
func (l *Log) Recent(limit int) []Request {
	l.mu.Lock()
	defer l.mu.Unlock()
	recent := []Request{}
	for _, r := range slices.Backward(l.requests) {
		if len(recent) >= limit {
			break
		}
		recent = append(recent, *r)
	}
	return recent
}

func (r *Request) size() int {
	size := 0
	for name, values := range r.Header {
		size += len(name) + 64
		for _, value := range values {
			size += len(value) + 16
		}
	}
	if r.Timings != nil {
		size += 8 * cap(r.Timings.Server.EventsMS)
	}
	return size
}

func masked(header http.Header) http.Header {
	safe := make(http.Header, len(header))
	for name, values := range header {
		for _, value := range values {
			safe[name] = append(safe[name], clip(redact.ReceivedHeader(name, value)))
		}
	}
	return safe
}

func clip(text string) string {
	if len(text) <= longestText {
		return text
	}
	return strings.ToValidUTF8(text[:longestText], "") + "…"
}
