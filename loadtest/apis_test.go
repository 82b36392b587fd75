package loadtest_test

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

// mockAPIs are all but Replicate's.
func mockAPIs() []string {
	return []string{"openai-chat", "openai-completions", "openai-responses", "anthropic", "triton", "triton-grpc", "sglang", "cog"}
}

func everyAPI() []string { return append(mockAPIs(), "replicate") }

func onAPIs(t *testing.T, apis []string, test func(t *testing.T, api string)) {
	t.Helper()
	for _, api := range apis {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			test(t, api)
		})
	}
}

// planOn is smallPlan on a server of the given API. A request for a reply is answered as in startChat, and any other at once.
func planOn(t *testing.T, api string, hold func(*http.Request, string) int, changes ...func(*config.Config)) plan.Plan {
	t.Helper()
	behind := serverOf(t, api, changes...)
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Request-Id") != "" {
			body, _ := io.ReadAll(r.Body)
			if status := hold(r, string(body)); status != 0 {
				http.Error(w, "refused by the test", status)
				return
			}
			r.Body = io.NopCloser(bytes.NewReader(body))
		}
		behind.ServeHTTP(w, r)
	}))
	front.Config.Protocols = new(http.Protocols)
	front.Config.Protocols.SetHTTP1(true)
	front.Config.Protocols.SetUnencryptedHTTP2(true)
	front.Start()
	t.Cleanup(front.Close)
	p := smallPlan(t, front.URL)
	if p.API = api; api != "replicate" {
		p.Model = ""
	}
	return p
}

func serverOf(t *testing.T, api string, changes ...func(*config.Config)) http.Handler {
	t.Helper()
	if api == "replicate" {
		return http.HandlerFunc(replicateStandIn)
	}
	mock := mockserver.StartTest(t, append(changes, func(c *config.Config) { c.TPS, c.GRPCPort = 2000, new(0) })...)
	if api != "triton-grpc" {
		return mock
	}
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	relay := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: mock.GRPCAddr()})
	relay.Transport, relay.FlushInterval, relay.ErrorLog = transport, -1, log.New(io.Discard, "", 0)
	t.Cleanup(transport.CloseIdleConnections)
	// Its connection is made now, or it would show as the tester's leak.
	relay.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", nil))
	return relay
}

func replicateStandIn(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/stream" {
		fmt.Fprint(w, "event: output\ndata: the reply\n\nevent: done\ndata: {}\n\n")
	} else {
		fmt.Fprint(w, `{"id":"p","status":"succeeded","urls":{"stream":"/stream"},"metrics":{"input_token_count":113,"output_token_count":4}}`)
	}
}
