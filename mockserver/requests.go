package mockserver

import (
	"net/http"
	"slices"
	"time"

	"github.com/inferpace/inferpace/internal/wire/timings"
)

// Request is a generation request that has ended.
type Request struct {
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
}

// Timings is one clock's view of a request, from its arrival.
type Timings struct {
	Queue, TTFT, E2E time.Duration
}

// Requests returns the most recent requests, newest first and at most limit. The mock remembers 4,096.
func (s *Server) Requests(limit int) []Request {
	var requests []Request
	for _, r := range s.service.History().Recent(limit) {
		request := Request{
			ID: r.ID, API: r.API, Model: r.Model, Arrived: r.Arrived, Outcome: r.Outcome, Error: r.Error,
			Faults: slices.Clone(r.Faults), Header: r.Header.Clone(),
		}
		if t, d := r.Timings, timings.Duration; t != nil {
			request.Tokens = t.Tokens
			request.Expected = &Timings{d(t.Expected.QueueMS), d(t.Expected.TTFTMS), d(t.Expected.E2EMS)}
			request.Server = &Timings{d(t.Server.QueueMS), d(t.Server.TTFTMS), d(t.Server.E2EMS)}
		}
		requests = append(requests, request)
	}
	return requests
}
