package loadtest_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

// hop is one request inside a test's gateway.
type hop struct {
	w        http.ResponseWriter
	r        *http.Request
	body     map[string]any
	replicas []string
	// turn counts the gateway's requests from 0.
	turn int
	// strip takes the mock's timings out of the reply.
	strip bool
}

func (h *hop) call(ctx context.Context, replica int) *http.Response {
	body, _ := json.Marshal(h.body)
	request, _ := http.NewRequestWithContext(ctx, h.r.Method, h.replicas[replica%len(h.replicas)]+h.r.URL.Path, bytes.NewReader(body))
	request.Header = h.r.Header.Clone()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return &http.Response{StatusCode: http.StatusBadGateway, Body: http.NoBody}
	}
	return response
}

// relay reads a response to its end, whether or not the client is still there.
func (h *hop) relay(response *http.Response) {
	defer response.Body.Close()
	h.w.Header().Set("Content-Type", response.Header.Get("Content-Type"))
	h.w.WriteHeader(response.StatusCode)
	if h.strip {
		whole, _ := io.ReadAll(response.Body)
		_, _ = h.w.Write(regexp.MustCompile(`"(inferpace|metrics|timings)":`).ReplaceAll(whole, []byte(`"dropped_$1":`)))
		return
	}
	buffer := make([]byte, 4096)
	for {
		n, err := response.Body.Read(buffer)
		_, _ = h.w.Write(buffer[:n])
		_ = http.NewResponseController(h.w).Flush()
		if err != nil {
			return
		}
	}
}

func (h *hop) sendTo(replica int) { h.relay(h.call(h.r.Context(), replica)) } //nolint:bodyclose // relay closes it

func (h *hop) throwAway(replica int) {
	response := h.call(h.r.Context(), replica)
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
}

func roundRobin(h *hop) { h.sendTo(h.turn) }

// startGateway has route answer each generation request, and passes any other to the first replica.
func startGateway(t *testing.T, replicas []string, route func(*hop)) string {
	t.Helper()
	var turns atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := &hop{w: w, r: r, replicas: replicas}
		_ = json.NewDecoder(r.Body).Decode(&h.body)
		if r.Header.Get("X-Request-Id") == "" {
			h.sendTo(0)
			return
		}
		h.turn = int(turns.Add(1) - 1)
		route(h)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// fleetPlan is twelve requests of four tokens, one at a time, through a gateway to three mocks.
func fleetPlan(t *testing.T, route func(*hop), changes ...func(*config.Config)) plan.Plan {
	t.Helper()
	fast := func(c *config.Config) { c.TPS = 2000 }
	urls := mockserver.StartTestFleet(t, 3, append([]func(*config.Config){fast}, changes...)...).URLs()
	p := smallPlan(t, startGateway(t, urls, route))
	p.ReplicaURLs, p.Requests, p.Concurrency = urls, 12, 1
	return p
}
