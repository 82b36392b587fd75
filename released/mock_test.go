package released

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

// startMock turns on all that adds a route, a series or an output key.
func startMock(t *testing.T) *mockserver.Server {
	return mockserver.StartTest(t, func(c *config.Config) {
		c.GRPCPort = new(0)
		c.AdminPort = new(0)
		c.ProfileDir = t.TempDir()
		c.LoRAs = []string{"adapter"}
		c.TPS = 1000
		c.TTFT = new(time.Millisecond)
		c.PrefixCache = true
		c.KVBlocks = 1000
		c.Batching = true
		c.SpeculativeTokens = 2
	})
}

// call sends a request with the mock's overrides, and returns the reply's status and body.
func call(t *testing.T, method, url, overrides, body string) (int, []byte) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	check(t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Inferpace", overrides)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	check(t, err)
	return response.StatusCode, reply
}

const completion = `{"model": "mock", "prompt": "Hello", "max_tokens": 8, "stream": true}`

// A server does not list its routes, so this test calls those of the records. A release adds its new ones by hand.
func TestRecordOfRoutes(t *testing.T) {
	mock := startMock(t)
	var served []string
	for _, route := range recorded(t, "routes.txt") {
		port, target, _ := strings.Cut(route, " ")
		var routed bool
		switch port {
		case "http":
			routed = servesHTTP(t, mock.URL(), target)
		case "admin":
			routed = servesHTTP(t, mock.AdminURL(), target)
		case "grpc":
			routed = servesGRPC(t, mock.GRPCAddr(), target)
		}
		if routed {
			served = append(served, route)
		}
	}
	hold(t, "routes.txt", served)
}

// servesHTTP tells a route that refuses a request from one that is not there.
func servesHTTP(t *testing.T, base, target string) bool {
	method, path, _ := strings.Cut(target, " ")
	code, reply := call(t, method, base+path, "tokens=1", "{}")
	if code != http.StatusNotFound {
		return code != http.StatusMethodNotAllowed
	}
	// A route may answer 404 for an id that it does not know, but not with the words for an unknown route.
	for _, unknown := range []string{"/no-such-route", "/v1/no-such-route", "/v2/no-such-route"} {
		_, unrouted := call(t, method, base+unknown, "", "{}")
		if string(reply) == string(unrouted) {
			return false
		}
	}
	// Triton takes an unknown action for a part of the model's name.
	return !strings.HasPrefix(path, "/v2/")
}

func servesGRPC(t *testing.T, address, method string) bool {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	check(t, err)
	defer conn.Close()
	code := status.Code(conn.Invoke(t.Context(), method, &emptypb.Empty{}, &emptypb.Empty{}))
	return code != codes.Unimplemented && code != codes.Unavailable
}

func TestRecordOfMetrics(t *testing.T) {
	mock := startMock(t)
	call(t, http.MethodPost, mock.URL()+"/v1/completions", "", completion)
	_, page := call(t, http.MethodGet, mock.URL()+"/metrics", "", "")
	label := regexp.MustCompile(`(\w+)="([^"]*)"`)
	var lines []string
	for line := range strings.Lines(string(page)) {
		series, isType := strings.CutPrefix(strings.TrimSpace(line), "# TYPE ")
		// Those of the Go runtime and the process belong to the Prometheus library, and vary by platform.
		if strings.HasPrefix(series, "#") || strings.HasPrefix(series, "go_") || strings.HasPrefix(series, "process_") {
			continue
		}
		if isType {
			lines = append(lines, series)
			continue
		}
		name, labels, _ := strings.Cut(series, "{")
		for _, pair := range label.FindAllStringSubmatch(labels, -1) {
			lines = append(lines, name+" label "+pair[1])
			if pair[1] == "outcome" || strings.HasSuffix(pair[1], "reason") {
				lines = append(lines, name+" label "+pair[0])
			}
		}
	}
	hold(t, "metrics.txt", lines)
}
