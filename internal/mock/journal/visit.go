package journal

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/inferpace/inferpace/internal/mock/metrics"
	"github.com/inferpace/inferpace/internal/wire/timings"
)

// Visit is one HTTP request or gRPC call, while it is being served.
type Visit struct {
	Method, Path string

	claimed atomic.Bool

	arrived  time.Time
	response statusWriter
	body     *bodyCopy // nil unless bodies are kept
	unknown  bool
	// returned stays false if the handler panics, which is how it breaks a connection.
	returned bool
}

type visitKey struct{}

// VisitOf finds the visit in a request's context. One that no Door has seen gets an empty visit.
func VisitOf(ctx context.Context) *Visit {
	if visit, ok := ctx.Value(visitKey{}).(*Visit); ok {
		return visit
	}
	return &Visit{}
}

// Claim says that the visit carries inferences, which are added to the log by the code that runs them.
func (v *Visit) Claim() { v.claimed.Store(true) }

// MarkUnknown says that the mock has no such route. Only the handler's own goroutine may call it.
func (v *Visit) MarkUnknown() { v.unknown = true }

// Door stands before all of a port's routes, and adds to the log each visit that nothing claimed.
type Door struct {
	Log     *Log
	Replica string
	// KeepsBodies must be off for gRPC, whose bodies need not end.
	KeepsBodies bool
	// OnUnknown is told of each call of a route that the mock does not serve.
	OnUnknown func(method, path string)
}

// Before returns next, with the door before it.
func (d Door) Before(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		visit := &Visit{Method: r.Method, Path: r.URL.Path, arrived: time.Now(), response: statusWriter{ResponseWriter: w}}
		r = r.WithContext(context.WithValue(r.Context(), visitKey{}, visit))
		if d.KeepsBodies && r.Body != nil {
			visit.body = &bodyCopy{ReadCloser: r.Body, visit: visit}
			r.Body = visit.body
		}
		defer d.add(visit, r)
		next.ServeHTTP(&visit.response, r)
		visit.returned = true
	})
}

func (d Door) add(v *Visit, r *http.Request) {
	if v.claimed.Load() {
		return
	}
	entry := Request{
		ID: r.Header.Get("X-Request-Id"), Method: v.Method, Path: v.Path, Replica: d.Replica,
		Arrived: v.arrived, Header: r.Header, Work: Work{E2EMS: timings.MS(time.Since(v.arrived))},
	}
	outcome := v.describeEnd(&entry, r.Context().Err() != nil)
	entry.Outcome = string(outcome)
	if v.unknown {
		entry.Error = "unknown route"
		d.OnUnknown(v.Method, v.Path)
	}
	if v.body != nil {
		// A client that waits to be asked for its body will send none after the answer.
		if v.returned && r.Header.Get("Expect") == "" {
			v.body.readRest()
		}
		entry.Body = KeepBody(v.body.kept)
	}
	d.Log.AddOther(entry)
}

// The codes of gRPC that the door tells apart.
const (
	grpcOK            = "0"
	grpcCancelled     = "1"
	grpcUnimplemented = "12"
)

// describeEnd gives the entry its status or its error.
func (v *Visit) describeEnd(entry *Request, clientLeft bool) metrics.Outcome {
	entry.Status = v.response.status
	code, message := grpcStatus(v.response.Header())
	switch {
	case clientLeft && code == "" && entry.Status == 0, code == grpcCancelled:
		return metrics.Cancelled
	case !v.returned:
		entry.Error = "the response was broken off"
		return metrics.Failed
	case code == "":
		entry.Status = cmp.Or(entry.Status, http.StatusOK)
		return outcomeOf(entry.Status)
	case code == grpcOK:
		return metrics.Succeeded
	case code == grpcUnimplemented && strings.HasPrefix(message, "unknown method"):
		v.MarkUnknown()
	}
	entry.Error = message
	return metrics.Refused
}

func outcomeOf(status int) metrics.Outcome {
	switch {
	case status < http.StatusBadRequest:
		return metrics.Succeeded
	case status < http.StatusInternalServerError, status == http.StatusServiceUnavailable:
		return metrics.Refused
	}
	return metrics.Failed
}

// grpcStatus reads a status from the trailers, or from the headers of a call that sent no message.
func grpcStatus(header http.Header) (code, message string) {
	for _, prefix := range []string{http.TrailerPrefix, ""} {
		if code := header.Get(prefix + "Grpc-Status"); code != "" {
			return code, header.Get(prefix + "Grpc-Message")
		}
	}
	return "", ""
}

// statusWriter notes a response's status, which stays 0 if the handler leaves it to the server.
type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets an http.ResponseController reach the server's own writer.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// bodyCopy keeps the start of a body as it is read, and one byte more to tell that there was more.
type bodyCopy struct {
	io.ReadCloser
	visit *Visit
	kept  []byte
}

func (b *bodyCopy) Read(to []byte) (int, error) {
	n, err := b.ReadCloser.Read(to)
	if !b.visit.claimed.Load() {
		room := LongestBody + 1 - len(b.kept)
		b.kept = append(b.kept, to[:min(n, room)]...)
	}
	return n, err
}

// readRest takes in what the handler left unread, as far as it would be kept.
func (b *bodyCopy) readRest() {
	_, _ = io.CopyN(io.Discard, b, int64(LongestBody+1-len(b.kept))) // what came before an error is kept
}
