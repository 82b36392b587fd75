// Package clienttest has what the tests of every API's client share: scripted servers in memory, on a fake clock.
package clienttest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inferpace/inferpace/internal/tester/client"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
)

// Write is bytes that a scripted server sends, some milliseconds after the request.
type Write struct {
	at   int
	text string
}

// At writes text, ms milliseconds after the request.
func At(ms int, text string) Write { return Write{at: ms, text: text} }

// Scripted answers a generation request with the writes, and any other call with 404.
func Scripted(writes ...Write) http.HandlerFunc {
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
			_, _ = io.WriteString(w, next.text)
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
	return near, nil
}

// NewEndpoint is the default endpoint on an API, with no proxy.
func NewEndpoint(api string) plan.Endpoint {
	e := plan.Default().Endpoint
	e.API, e.Proxy = api, "none"
	return e
}

// NewRequest is a request with one short prompt.
func NewRequest() client.Request {
	return client.Request{ID: "r1", Model: "ensemble", Prompts: []prompt.Prompt{
		{Messages: []prompt.Message{{Role: "user", Content: "Hi"}}, InputTokens: 1, OutputTokens: 500},
	}}
}

// InMemory connects a client to a handler, without a network.
func InMemory(t testing.TB, e plan.Endpoint, handler http.Handler) *client.Client {
	t.Helper()
	c, err := client.New(e, "http://server.test", nil)
	if err != nil {
		t.Fatal(err)
	}
	Serve(t, c, handler)
	return c
}

// Serve puts a handler in place of a client's network, until the test ends.
func Serve(t testing.TB, c *client.Client, handler http.Handler) {
	listener := make(pipes)
	c.DialWith(listener.dial)
	server := &http.Server{Handler: handler, Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	go server.Serve(listener) //nolint:errcheck // it ends when it is closed
	t.Cleanup(func() { c.Close(); server.Close() })
}

// Do prepares a request and sends it.
func Do(t testing.TB, c *client.Client, r client.Request) client.Result {
	t.Helper()
	call, err := c.Prepare(r)
	if err != nil {
		t.Fatal(err)
	}
	return call.Do(t.Context())
}

// Play sends one request on a fake clock, so that every time in the result is exact.
func Play(t *testing.T, e plan.Endpoint, r client.Request, handler http.Handler) (result client.Result) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { result = Do(t, InMemory(t, e, handler), r) })
	return result
}

// Same compares through JSON, which follows pointers, and shows a difference as a record would.
func Same(t testing.TB, what string, got, want any) {
	t.Helper()
	a, _ := json.Marshal(got)
	b, _ := json.Marshal(want)
	if string(a) != string(b) {
		t.Errorf("%s is %.2000s, want %.2000s", what, a, b)
	}
}

// WantSuccess stops the test unless the request succeeded.
func WantSuccess(t testing.TB, r client.Result) {
	t.Helper()
	if r.Outcome != record.Succeeded {
		t.Fatalf("outcome is %s: %+v", r.Outcome, r.Error)
	}
}

// WantFailure checks the kind of a failure, and words in its message.
func WantFailure(t testing.TB, r client.Result, kind record.ErrorKind, words string) {
	t.Helper()
	if r.Outcome != record.Failed || r.Error.Kind != kind || !strings.Contains(r.Error.Message, words) {
		t.Errorf("outcome is %s with %+v, want a failure of kind %s that says %q", r.Outcome, r.Error, kind, words)
	}
}

// Data formats a server-sent event.
func Data(format string, args ...any) string { return "data: " + fmt.Sprintf(format, args...) + "\n\n" }

// Quote makes a JSON string.
func Quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// SentBody returns the JSON that a server receives.
func SentBody(t *testing.T, e plan.Endpoint, r client.Request) (body json.RawMessage) {
	t.Helper()
	Play(t, e, r, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { body, _ = io.ReadAll(r.Body) }))
	return body
}

// Capture reads a file of testdata/captures, which holds what real servers sent.
func Capture(t testing.TB, file string) string {
	t.Helper()
	content, err := os.ReadFile(capturePath(file))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// capturePath searches upwards, since each test runs in its own package's folder.
func capturePath(file string) string {
	dir, _ := os.Getwd() // without it, the file is reported as missing
	for {
		path := filepath.Join(dir, "testdata", "captures", file)
		if _, err := os.Stat(path); err == nil || dir == filepath.Dir(dir) {
			return path
		}
		dir = filepath.Dir(dir)
	}
}

// Replay answers a request with a file of testdata/captures.
func Replay(t *testing.T, api, file string) client.Result {
	t.Helper()
	return Play(t, NewEndpoint(api), NewRequest(), Scripted(At(0, Capture(t, file))))
}
