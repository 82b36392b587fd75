// Package gateway_test tests a gateway with the mock behind it. Put your own handler in newGateway's place.
package gateway_test

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

// newGateway is the code under test: it replaces a user's key with the backend's.
func newGateway(backend *url.URL) http.Handler {
	return &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(backend)
		r.Out.Header.Set("Authorization", "Bearer backend-key")
	}}
}

const question = `{"messages": [{"role": "user", "content": "Name a fish"}], "max_tokens": 200, "stream": true}`

// ask sends the question through a new gateway, and returns the stream.
func ask(t *testing.T, mock *mockserver.Server) io.ReadCloser {
	t.Helper()
	backend, err := url.Parse(mock.URL())
	if err != nil {
		t.Fatal(err)
	}
	gateway := httptest.NewServer(newGateway(backend))
	t.Cleanup(gateway.Close)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, gateway.URL+"/v1/chat/completions", strings.NewReader(question))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer user-key")
	response, err := gateway.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	return response.Body
}

// onlyRequest waits, since a request is listed only once it has ended.
func onlyRequest(t *testing.T, mock *mockserver.Server) mockserver.Request {
	t.Helper()
	all := mockserver.RequestFilter{All: true}
	deadline := time.Now().Add(30 * time.Second)
	for len(mock.FindRequests(all)) == 0 && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
	found := mock.FindRequests(all)
	if len(found) != 1 {
		t.Fatalf("%d requests reached the backend, want 1", len(found))
	}
	return found[0]
}

func TestTheBodyIsForwardedAndTheUsersKeyIsNot(t *testing.T) {
	mock := mockserver.StartTest(t, func(c *config.Config) { c.TPS, c.JournalBodies = 5000, true })
	stream := ask(t, mock)
	defer stream.Close()
	if _, err := io.ReadAll(stream); err != nil {
		t.Fatal(err)
	}
	got := onlyRequest(t, mock)
	if got.Body != question {
		t.Errorf("the backend got %s", got.Body)
	}
	if !got.SentKey("backend-key") || got.SentKey("user-key") {
		t.Error("the backend got the wrong key")
	}
}

func TestHangingUpStopsTheModel(t *testing.T) {
	mock := mockserver.StartTest(t, func(c *config.Config) { c.TPS = 10 })
	stream := ask(t, mock)
	if _, err := bufio.NewReader(stream).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	stream.Close()
	got := onlyRequest(t, mock)
	if got.Outcome != "cancelled" || got.Progress.OutputTokens >= 50 {
		t.Errorf("the request %s after %+v", got.Outcome, got.Progress)
	}
}
