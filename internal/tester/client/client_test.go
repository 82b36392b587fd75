package client_test

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/client"
	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
)

func connect(t testing.TB, e plan.Endpoint, url string) *client.Client {
	t.Helper()
	c, err := client.New(e, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func listen(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func oneToken() http.HandlerFunc {
	s := ChatSpeaker()
	return Scripted(At(0, s.Text("a", 1)+s.Finish(1)))
}

func TestAnySpellingOfTheBaseURL(t *testing.T) {
	for api, spellings := range map[string]map[string][]string{
		"openai-chat": {
			"http://h.test/v1/chat/completions": {
				"h.test", " http://h.test/ ", "HTTP://h.test/v1", "h.test/v1/", "h.test/v1/chat/completions/", "h.test/v1/completions", "h.test/v1/models",
			},
			"https://h.test:8/llm/v1/chat/completions":                       {"https://h.test:8/llm", "https://h.test:8/llm/v1"},
			"http://h.test/v1beta/openai/chat/completions":                   {"h.test/v1beta/openai/"},
			"http://h.test/chat/completions":                                 {"h.test/chat/completions"},
			"http://h.test/openai/deployments/d/chat/completions?v=REDACTED": {"h.test/openai/deployments/d?v=1"},
		},
		"openai-responses":   {"http://[::1]:80/v1/responses": {"[::1]:80", "[::1]:80/v1/responses"}},
		"openai-completions": {"http://h.test/v1/completions": {"h.test", "h.test/", "h.test/v1", "h.test/v1/", "h.test/v1/completions"}},
		"cog":                {"http://h.test/predictions": {"h.test", "h.test/", "h.test/v1/", "h.test/predictions"}},
		"sglang":             {"http://h.test/x/generate": {"h.test/x/", "h.test/x/v1", "h.test/x/generate"}},
		"triton":             {"http://h.test/v2/models/ensemble/generate_stream": {"h.test", "h.test/v2/", "h.test/v2/models/ensemble/generate"}},
	} {
		for want, urls := range spellings {
			for _, url := range urls {
				c := connect(t, NewEndpoint(api), url)
				c.GoOffline() // or Triton and Cog would be asked what their model takes
				call, err := c.Prepare(NewRequest())
				if err != nil || !strings.HasPrefix(call.String(), "POST "+want+"\n") {
					t.Errorf("%s gives %v, %v; want %s", url, call, err, want)
				}
			}
		}
	}
}

func TestBadSettingsAreNamedWithoutTheirSecrets(t *testing.T) {
	for key, spoil := range map[string]func(*plan.Endpoint){
		"header":      func(e *plan.Endpoint) { e.Headers = []string{"Bearer hunter2"} },
		"api_key":     func(e *plan.Endpoint) { e.APIKey = "hunter2\nx" },
		"proxy":       func(e *plan.Endpoint) { e.Proxy = "ftp://me:hunter2@p.test" },
		"timings_url": func(e *plan.Endpoint) { e.TimingsURL = "http://me:hun/hunter2@t.test" },
		"metrics_url": func(e *plan.Endpoint) { e.MetricsURLs = []string{"http://:9?key=hunter2"} },
		"ca_cert":     func(e *plan.Endpoint) { e.CACert = "client_test.go" },
		"client_cert": func(e *plan.Endpoint) { e.ClientCert = "missing.pem" },
	} {
		e := NewEndpoint("openai-chat")
		spoil(&e)
		_, err := client.New(e, "h.test", nil)
		if invalid, ok := errors.AsType[*settings.InvalidError](err); !ok || invalid.Key != key || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("a bad %s gives %v", key, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{404, "", "404 Not Found for POST http://server.test/v1/chat/completions"},
		{401, `{"error":"Unauthorized"}`, "--api-key"},
		{400, `{"error":{"message":"Unknown parameter: ignore_eos"}}`, "--force-length=false): Unknown parameter"},
		{429, `{"detail":"slow\n\u001b[2Jdown"}`, `429 Too Many Requests: slow \x1b[2Jdown`},
		{307, "", "to /moved (redirects are not followed"},
		{504, "<html><title>Upstream is slow</title><body>", "504 Gateway Timeout: Upstream is slow"},
		{502, strings.Repeat("long ", 1e5), "…"},
	} {
		calls := 0
		r := Play(t, NewEndpoint("openai-chat"), NewRequest(), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			calls++
			w.Header().Set("Location", "/moved")
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}))
		WantFailure(t, r, record.KindStatus, c.want)
		Same(t, "status and calls", []int{r.Error.Status, calls}, []int{c.status, 1})
	}
}

func TestNothingIsRetriedOnAReusedConnection(t *testing.T) {
	e := NewEndpoint("openai-chat")
	e.Headers = []string{"Idempotency-Key: 1"} // which invites Go's transport to replay a request
	var calls atomic.Int32
	c := InMemory(t, e, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
		Scripted(At(0, ChatSpeaker().Whole("a")))(w, r)
	}))
	WantSuccess(t, Do(t, c, NewRequest()))
	WantFailure(t, Do(t, c, NewRequest()), record.KindConnection, "kept-alive")
	Same(t, "calls", calls.Load(), 2)
}

func TestLlamaCppConnectionsAreNotReused(t *testing.T) {
	c := InMemory(t, NewEndpoint("openai-chat"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Server", "llama.cpp")
		Same(t, r.Method+" closes its connection", r.Close, r.Method == http.MethodPost)
		oneToken()(w, r)
	}))
	if err := c.WaitReady(t.Context()); err != nil {
		t.Fatal(err)
	}
	WantSuccess(t, Do(t, c, NewRequest()))
}

func TestNoCapOnConnectionsAndAllAreReused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := ChatSpeaker()
		c := InMemory(t, NewEndpoint("openai-chat"), Scripted(At(2000, s.Text("a", 1)+s.Finish(1))))
		for range 2 {
			var wave sync.WaitGroup
			for range 300 {
				wave.Go(func() { Same(t, "e2e", Do(t, c, NewRequest()).E2EMS, 2000) })
			}
			wave.Wait()
		}
		Same(t, "connections", c.Connections(), 300)
	})
}

func TestStreamsOnOneHTTP2ConnectionKeepTheirOwnTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, s := NewEndpoint("openai-chat"), ChatSpeaker()
		e.HTTP2 = true
		c := InMemory(t, e, Scripted(At(10, s.Text("a", 1)), At(30, s.Text("b", 1)+s.Finish(2))))
		var streams sync.WaitGroup
		for range 20 {
			streams.Go(func() { Same(t, "events", Do(t, c, NewRequest()).EventsMS, []int{10, 30}) })
			time.Sleep(time.Millisecond)
		}
		streams.Wait()
	})
}

func TestCompressionOnlyWhenAskedFor(t *testing.T) {
	e, s := NewEndpoint("openai-chat"), ChatSpeaker()
	for _, asked := range []string{"", "gzip"} {
		if asked != "" {
			e.Headers = []string{"Accept-Encoding: " + asked}
		}
		r := Play(t, e, NewRequest(), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			Same(t, "Accept-Encoding", r.Header.Get("Accept-Encoding"), asked)
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			defer packed.Close()
			for _, events := range []string{s.Text("a", 1), s.Text("b", 1) + s.Finish(2)} {
				time.Sleep(10 * time.Millisecond)
				_, _ = io.WriteString(packed, events)
				_ = packed.Flush()
				w.(http.Flusher).Flush()
			}
		}))
		Same(t, "result", []any{r.Error, r.EventsMS}, []any{nil, []int{10, 20}})
	}
}

func TestTheTestersOwnLimitsAreNamed(t *testing.T) {
	for cause, want := range map[syscall.Errno]record.Error{
		syscall.EMFILE:        {Kind: record.KindClient, Message: "file descriptors", Resource: record.ResourceDescriptors},
		syscall.EADDRNOTAVAIL: {Kind: record.KindClient, Message: "local ports", Resource: record.ResourcePorts},
		syscall.ECONNREFUSED:  {Kind: record.KindConnect, Message: "refused"},
	} {
		c := InMemory(t, NewEndpoint("openai-chat"), nil)
		c.DialWith(func(context.Context, string, string) (net.Conn, error) {
			return nil, &net.OpError{Op: "dial", Err: os.NewSyscallError("connect", cause)}
		})
		result := Do(t, c, NewRequest())
		WantFailure(t, result, want.Kind, want.Message)
		if result.Error.Resource != want.Resource {
			t.Errorf("after %v, the resource is %q, want %q", cause, result.Error.Resource, want.Resource)
		}
		if err := c.WaitReady(t.Context()); (err != nil) != (want.Kind == record.KindConnect) {
			t.Errorf("after %v, WaitReady gives %v", cause, err)
		}
	}
}

func TestWaitReady(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, start := NewEndpoint("openai-chat"), time.Now()
		e.ReadyTimeout = 3050 * time.Millisecond
		c := InMemory(t, e, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if time.Since(start) < 5*time.Second {
				http.Error(w, "Loading model", http.StatusServiceUnavailable)
			} else {
				http.NotFound(w, r)
			}
		}))
		if err := c.WaitReady(t.Context()); err == nil || !strings.Contains(err.Error(), "Loading model") {
			t.Errorf("while the server loads: %v", err)
		}
		if err := c.WaitReady(t.Context()); err != nil || time.Since(start) > 5100*time.Millisecond {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
		if _, err := c.Model(t.Context()); err == nil || !strings.Contains(err.Error(), "/v1/models") || !strings.Contains(err.Error(), "--model") {
			t.Errorf("without a list of models: %v", err)
		}
	})
}

func TestCredentials(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "from-variable")
	var got atomic.Value
	url := listen(t, func(_ http.ResponseWriter, r *http.Request) { got.Store(r.Header.Get("Authorization")) })
	for _, c := range []struct {
		api, url, key, want string
		headers             []string
	}{
		{api: "openai-chat", url: url, want: "Bearer from-variable"},
		{api: "openai-chat", url: url, key: "flag\n", want: "Bearer flag"},
		{api: "openai-chat", url: url, key: "flag", headers: []string{"authorization: Token t"}, want: "Token t"},
		{api: "openai-chat", url: strings.Replace(url, "//", "//a:b@", 1), want: "Basic YTpi"},
		{api: "triton", url: url},
	} {
		e := NewEndpoint(c.api)
		e.APIKey, e.Headers = c.key, c.headers
		Do(t, connect(t, e, c.url), NewRequest())
		Same(t, "Authorization", got.Load(), c.want)
	}

	_, _ = connect(t, NewEndpoint("openai-chat"), listen(t, http.NotFound)).Scrape(t.Context(), url, "")
	Same(t, "Authorization on another host", got.Load(), "")
}

func TestEchoedSecretsAreMasked(t *testing.T) {
	e := NewEndpoint("openai-chat")
	e.APIKey, e.Headers, e.ExtraBody = "SECRET-key", []string{"X-Team: SECRET-header", "X-Token: SECRET"}, `{"api_key":"SECRET<body>"}`
	for _, status := range []int{200, 404} {
		url := listen(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			w.WriteHeader(status)
			fmt.Fprint(w, Delta(`"content":"SECRET-key"`), Data(`{"error":%s}`, Quote(fmt.Sprint(r.URL, r.Header, string(body)))))
		})
		c := connect(t, e, strings.Replace(url, "//", "//me:SECRET-password@", 1)+"?sig=SECRET%2Fquery")
		call, _ := c.Prepare(NewRequest())
		reply := call.Do(t.Context())
		reply.Texts[0] = c.Secrets().Prose(reply.Texts[0]) // as whoever writes it out must
		result, _ := json.Marshal(reply)
		_, err := c.Model(t.Context())
		if all := fmt.Sprint(string(result), err, call, c.URL()); strings.Contains(all, "SECRET") {
			t.Errorf("a secret shows in %s", all)
		}
	}
}

func TestProxyIsShownAndCanBeTurnedOff(t *testing.T) {
	proxy := listen(t, func(w http.ResponseWriter, r *http.Request) {
		Same(t, "the proxy's request", []string{r.URL.Host, r.Header.Get("Proxy-Authorization")}, []string{"server.test", "Basic YTpi"})
		oneToken()(w, r)
	})
	t.Setenv("HTTP_PROXY", strings.Replace(proxy, "//", "//a:b@", 1))
	t.Setenv("http_proxy", os.Getenv("HTTP_PROXY"))
	t.Setenv("NO_PROXY", "direct.test")
	t.Setenv("no_proxy", "direct.test")
	e := NewEndpoint("openai-chat")
	Same(t, "turned off", connect(t, e, "server.test").Proxy(), "")
	e.Proxy = ""
	Same(t, "excepted", connect(t, e, "direct.test").Proxy(), "")
	c := connect(t, e, "server.test")
	if got, want := c.Proxy(), strings.Replace(proxy, "//", "//REDACTED@", 1); got != want {
		t.Fatalf("the proxy is %q, want %q", got, want)
	}
	WantSuccess(t, Do(t, c, NewRequest()))
}

func TestAnOfflineClientCallsNobody(t *testing.T) {
	for _, api := range []string{"cog", "triton", "triton-grpc", "replicate"} {
		e, request := NewEndpoint(api), NewRequest()
		e.Model, request.Model = "a/b", "a/b"
		c := InMemory(t, e, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s called %s", api, r.URL) }))
		c.GoOffline()
		if call, err := c.Prepare(request); err != nil || !strings.Contains(call.String(), "Hi") {
			t.Errorf("%s: %v, %v", api, call, err)
		}
	}
}
