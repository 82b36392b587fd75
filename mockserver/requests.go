package mockserver

import (
	"maps"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/inferpace/inferpace/internal/mock/journal"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/wire/timings"
)

// Request is a request that has ended.
type Request struct {
	// API and Model are empty on a route that runs no inference.
	ID, API, Model string
	Arrived        time.Time
	// Outcome is succeeded, refused, failed or cancelled. Error says why it did not succeed.
	Outcome, Error string
	// Faults names the kinds of fault that touched the response.
	Faults []string
	// Header is what arrived, with secrets masked.
	Header http.Header
	// Tokens, Expected and Server are set where the request ran to its end.
	Tokens           int
	Expected, Server *Timings

	// Path has no query. Replica is the mock's name, if it has one.
	Method, Path, Replica string
	// Status is the HTTP status of a route that runs no inference.
	Status int
	// KeyHashes tells apart the values of the masked headers, by header. SentKey looks a key up in it.
	KeyHashes map[string]string
	// Body is set with the config's JournalBodies. It holds at most 1 MiB, with secrets masked.
	Body          string
	BodyTruncated bool
	// Progress is set for each request that the engine took, however it ended.
	Progress *Progress
}

// Timings is one clock's view of a request, from its arrival.
type Timings struct {
	Queue, TTFT, E2E time.Duration
}

// Progress is how far a request got. Its times are measured, from its arrival.
type Progress struct {
	// InputTokens is 0 until the request is admitted. OutputTokens were made, and SentTokens written to the client.
	InputTokens, CachedTokens, OutputTokens, SentTokens int
	// Queue is the whole wait of a request that was never admitted.
	Queue, E2E time.Duration
	// FirstToken and LastToken say when tokens were made, and TTFT when the first output was sent. Each is nil if that never happened.
	FirstToken, LastToken, TTFT *time.Duration
}

// SentKey reports whether a masked header carried key, bare or after a scheme such as Bearer.
func (r Request) SentKey(key string) bool {
	return slices.Contains(slices.Collect(maps.Values(r.KeyHashes)), journal.HashKey(key))
}

// RequestFilter chooses requests. An empty field matches all of them, and any other must match exactly.
type RequestFilter struct {
	// All adds the routes that run no inference, unknown ones too.
	All               bool
	ID, Path, Outcome string
}

// Requests returns the most recent inference requests, newest first and at most limit. The mock remembers 4,096.
func (s *Server) Requests(limit int) []Request { return s.findRequests(RequestFilter{}, limit) }

// FindRequests returns every remembered request that matches, newest first.
func (s *Server) FindRequests(filter RequestFilter) []Request {
	return s.findRequests(filter, math.MaxInt)
}

// ClearRequests forgets the requests that have ended.
func (s *Server) ClearRequests() { s.service.History().Clear() }

func (s *Server) findRequests(filter RequestFilter, limit int) []Request {
	var requests []Request
	for _, r := range s.service.History().Find(journal.Filter(filter), limit).Requests {
		requests = append(requests, publicRequest(r))
	}
	return requests
}

func publicRequest(r journal.Request) Request {
	request := Request{
		ID: r.ID, API: r.API, Model: r.Model, Arrived: r.Arrived, Outcome: r.Outcome, Error: r.Error,
		Faults: slices.Clone(r.Faults), Header: r.Header.Clone(), KeyHashes: maps.Clone(r.KeyHashes),
		Method: r.Method, Path: r.Path, Replica: r.Replica, Status: r.Status, Body: r.Text, BodyTruncated: r.Truncated,
	}
	d := timings.Duration
	if t := r.Timings; t != nil {
		request.Tokens = t.Tokens
		request.Expected = &Timings{d(t.Expected.QueueMS), d(t.Expected.TTFTMS), d(t.Expected.E2EMS)}
		request.Server = &Timings{d(t.Server.QueueMS), d(t.Server.TTFTMS), d(t.Server.E2EMS)}
	}
	if r.QueueMS != nil {
		request.Progress = &Progress{
			InputTokens: settings.ValueOr(r.InputTokens, 0), CachedTokens: settings.ValueOr(r.CachedTokens, 0),
			OutputTokens: *r.OutputTokens, SentTokens: *r.SentTokens, Queue: d(*r.QueueMS), E2E: d(r.E2EMS),
			FirstToken: durationOrNil(r.FirstTokenMS), LastToken: durationOrNil(r.LastTokenMS), TTFT: durationOrNil(r.TTFTMS),
		}
	}
	return request
}

func durationOrNil(ms *float64) *time.Duration {
	if ms == nil {
		return nil
	}
	return new(timings.Duration(*ms))
}

// door returns what puts a port's other routes in the journal.
func (s *Server) door(keepsBodies bool) journal.Door {
	return journal.Door{Log: s.service.History(), Replica: s.Name(), KeepsBodies: keepsBodies, OnUnknown: s.countUnknown}
}

// countUnknown logs a route the first time only, since a router asks again every few seconds.
func (s *Server) countUnknown(method, path string) {
	route, calls := s.service.Ledger().AddUnknownRoute(method, path)
	switch {
	case calls > 1:
	case route == journal.OtherRoutes:
		s.log.Warn("too many unknown routes to log more; the journal has them")
	default:
		s.log.Warn("unknown route", "route", route)
	}
}
