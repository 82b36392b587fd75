package client_test

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
)

func TestAWaveAfterPreconnectOpensNoConnection(t *testing.T) {
	const wave = 8
	for _, path := range []string{"plain", "proxy", "TLS"} {
		var posts atomic.Int32
		allThere := make(chan struct{})
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				if posts.Add(1) == wave {
					close(allThere)
				}
				<-allThere
			}
			oneToken()(w, r)
		}))
		t.Cleanup(server.Close)
		e := NewEndpoint("openai-chat")
		if path == "TLS" {
			server.StartTLS()
			e.Insecure = true
		} else {
			server.Start()
		}
		if path == "proxy" {
			e.Proxy = server.URL
		}
		c := connect(t, e, server.URL)
		Same(t, "the errors", []error{c.WaitReady(t.Context()), c.Preconnect(t.Context(), wave)}, []any{nil, nil})
		before := c.Connections()
		var requests sync.WaitGroup
		for range wave {
			requests.Go(func() { Same(t, path+": the error", Do(t, c, NewRequest()).Error, nil) })
		}
		requests.Wait()
		Same(t, path+": new connections", c.Connections()-before, 0)
	}
}

func TestAServerWithoutKeepAliveIsNotPreconnected(t *testing.T) {
	for _, header := range [][2]string{{"Connection", "close"}, {"Server", "llama.cpp"}} {
		url := listen(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set(header[0], header[1]) })
		c := connect(t, NewEndpoint("openai-chat"), url)
		Same(t, "the errors", []error{c.WaitReady(t.Context()), c.Preconnect(t.Context(), 8)}, []any{nil, nil})
		Same(t, "connections", c.Connections(), 1)
	}
}
