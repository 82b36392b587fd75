package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inferpace/inferpace/internal/clock/stamp"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
)

// write is bytes that a scripted server sends, some milliseconds after the request.
type write struct {
	at   int
	data string
}

// scripted answers a generation request with the writes, and any other call with 404.
func scripted(writes ...write) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			http.NotFound(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		start := time.Now()
		if w.Header().Get("Content-Type") == "" {
			w.Header().Set("Content-Type", "text/event-stream")
		}
		for _, next := range writes {
			select {
			case <-time.After(time.Until(start.Add(time.Duration(next.at) * time.Millisecond))):
			case <-r.Context().Done():
				return
			}
			_, _ = io.WriteString(w, next.data)
			w.(http.Flusher).Flush()
		}
	}
}

// pipes is a listener in memory, since a socket would stall the fake clock.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }

func (p pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	p <- far
	return stamp.Wrap(near), nil
}

func testEndpoint(api string) plan.Endpoint {
	e := plan.Default().Endpoint
	e.API, e.Proxy = api, none
	return e
}

func testRequest() Request {
	return Request{ID: "r1", Model: "ensemble", Prompts: []prompt.Prompt{
		{Messages: []prompt.Message{{Role: "user", Content: "Hi"}}, InputTokens: 1, OutputTokens: 500},
	}}
}

// inMemory connects a client to a handler, without a network.
func inMemory(t testing.TB, e plan.Endpoint, handler http.Handler) *Client {
	t.Helper()
	c, err := New(e, "http://server.test", nil)
	if err != nil {
		t.Fatal(err)
	}
	listener := make(pipes)
	c.transport.DialContext = listener.dial
	if grpc, ok := c.adapter.(*tritonGRPC); ok {
		grpc.transport.DialContext = listener.dial
	}
	server := &http.Server{Handler: handler, Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	go server.Serve(listener) //nolint:errcheck // it ends when it is closed
	t.Cleanup(func() { c.Close(); server.Close() })
	return c
}

func do(t testing.TB, c *Client, r Request) Result {
	t.Helper()
	call, err := c.Prepare(r)
	if err != nil {
		t.Fatal(err)
	}
	return call.Do(t.Context())
}

// play sends one request on a fake clock, so that every time in the result is exact.
func play(t *testing.T, e plan.Endpoint, r Request, handler http.Handler) (result Result) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { result = do(t, inMemory(t, e, handler), r) })
	return result
}

// same compares through JSON, which follows pointers, and shows a difference as a record would.
func same(t testing.TB, what string, got, want any) {
	t.Helper()
	a, _ := json.Marshal(got)
	b, _ := json.Marshal(want)
	if string(a) != string(b) {
		t.Errorf("%s is %.2000s, want %.2000s", what, a, b)
	}
}

func wantSuccess(t testing.TB, r Result) {
	t.Helper()
	if r.Outcome != record.Succeeded {
		t.Fatalf("outcome is %s: %+v", r.Outcome, r.Error)
	}
}

func wantFailure(t testing.TB, r Result, kind record.ErrorKind, words string) {
	t.Helper()
	if r.Outcome != record.Failed || r.Error.Kind != kind || !strings.Contains(r.Error.Message, words) {
		t.Errorf("outcome is %s with %+v, want a failure of kind %s that says %q", r.Outcome, r.Error, kind, words)
	}
}

func data(format string, args ...any) string { return "data: " + fmt.Sprintf(format, args...) + "\n\n" }

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}
