package traces

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	spans "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/inferpace/inferpace/internal/mock/journal"
)

type idleMock struct{ log *journal.Log }

func (m idleMock) History() *journal.Log        { return m.log }
func (idleMock) WaitIdle(context.Context) error { return nil }

// send has the requests end on a mock whose collector is handler, closes the sender, and returns what it logged.
func send(t *testing.T, handler http.HandlerFunc, requests ...journal.Request) string {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	return sendTo(t, server.URL, requests...)
}

func sendTo(t *testing.T, endpoint string, requests ...journal.Request) string {
	t.Helper()
	var logs bytes.Buffer
	sender, err := New(endpoint, slog.New(slog.NewTextHandler(&logs, nil)))
	if err != nil {
		t.Fatal(err)
	}
	mock := idleMock{journal.New()}
	sender.Follow(mock)
	for _, r := range requests {
		mock.log.Add(r)
	}
	sender.Close()
	return logs.String()
}

func spansOf(t *testing.T, requests ...journal.Request) []*spans.Span {
	t.Helper()
	var got []*spans.Span
	send(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var export collector.ExportTraceServiceRequest
		if err := proto.Unmarshal(body, &export); err != nil || r.URL.Path != "/v1/traces" {
			t.Errorf("at %s: %v", r.URL.Path, err)
			return
		}
		got = append(got, export.ResourceSpans[0].ScopeSpans[0].Spans...)
	}, requests...)
	return got
}

// figures returns the attributes whose names begin with prefix, without it.
func figures(span *spans.Span, prefix string) map[string]string {
	found := map[string]string{}
	for _, a := range span.Attributes {
		if name, ok := strings.CutPrefix(a.Key, prefix); ok {
			a.Value.ProtoReflect().Range(func(_ protoreflect.FieldDescriptor, value protoreflect.Value) bool {
				found[name] = value.String()
				return true
			})
		}
	}
	return found
}

const (
	traceID  = "4bf92f3577b34da6a3ce929d0e0e4736"
	parentID = "00f067aa0ba902b7"
)

func withParent(flags string) http.Header {
	return http.Header{"Traceparent": {"00-" + traceID + "-" + parentID + "-" + flags}}
}

func TestASpanIsTheCallersChildWithEachPhase(t *testing.T) {
	arrived := time.Unix(1_800_000_000, 0)
	got := spansOf(t, journal.Request{
		Header: withParent("01"), Arrived: arrived, Outcome: "succeeded", Model: "bad\xffname",
		Work: journal.Work{
			InputTokens: new(7), OutputTokens: new(5), QueueMS: new(100.0), FirstTokenMS: new(130.0), LastTokenMS: new(330.0), E2EMS: 331,
		},
	})
	if len(got) != 1 {
		t.Fatalf("%d spans", len(got))
	}
	span := got[0]
	if fmt.Sprintf("%x %x", span.TraceId, span.ParentSpanId) != traceID+" "+parentID || span.Kind != spans.Span_SPAN_KIND_SERVER {
		t.Errorf("not the caller's child: %v", span)
	}
	if start := uint64(arrived.UnixNano()); span.StartTimeUnixNano != start || span.EndTimeUnixNano != start+331e6 {
		t.Errorf("from %d to %d", span.StartTimeUnixNano, span.EndTimeUnixNano)
	}
	for prefix, want := range map[string]map[string]string{
		"gen_ai.latency.": {
			"e2e": "0.331", "time_in_queue": "0.1", "time_to_first_token": "0.13",
			"time_in_model_prefill": "0.03", "time_in_model_decode": "0.2", "time_in_model_inference": "0.23",
		},
		"gen_ai.usage.": {"prompt_tokens": "7", "input_tokens": "7", "completion_tokens": "5", "output_tokens": "5"},
	} {
		if got := figures(span, prefix); !maps.Equal(got, want) {
			t.Errorf("%s is %v, want %v", prefix, got, want)
		}
	}
}

func TestWhatNeverHappenedIsAbsent(t *testing.T) {
	got := spansOf(t,
		journal.Request{Header: withParent("00"), Outcome: "succeeded"}, // its caller did not sample it
		journal.Request{Header: withParent("no"), Outcome: "cancelled", Arrived: time.Now(), Work: journal.Work{QueueMS: new(50.0), E2EMS: 50}},
	)
	if len(got) != 1 || len(got[0].ParentSpanId) != 0 || len(got[0].Events) != 0 || got[0].Status.Code != spans.Status_STATUS_CODE_ERROR {
		t.Fatalf("%v", got)
	}
	if times := figures(got[0], "gen_ai.latency."); !maps.Equal(times, map[string]string{"e2e": "0.05", "time_in_queue": "0.05"}) {
		t.Errorf("%v", times)
	}
}

func TestTheProtocolsVariable(t *testing.T) {
	for protocol, want := range map[string]string{"http/json": "application/json", "thrift": "application/x-protobuf"} {
		t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
		got := ""
		logs := send(t, func(_ http.ResponseWriter, r *http.Request) { got = r.Header.Get("Content-Type") }, journal.Request{})
		if got != want || strings.Contains(logs, "is ignored") != (protocol == "thrift") {
			t.Errorf("%s: sent %q, and the log is:\n%s", protocol, got, logs)
		}
	}
}

type grpcCollector struct {
	collector.UnimplementedTraceServiceServer
	calls atomic.Int32
}

func (c *grpcCollector) Export(context.Context, *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	c.calls.Add(1)
	return &collector.ExportTraceServiceResponse{}, nil
}

func TestTheSchemeGRPCChoosesThatProtocol(t *testing.T) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server, received := grpc.NewServer(), &grpcCollector{}
	collector.RegisterTraceServiceServer(server, received)
	go server.Serve(socket) //nolint:errcheck // it ends when it is stopped
	defer server.Stop()
	logs := sendTo(t, "grpc://"+socket.Addr().String(), journal.Request{})
	if received.calls.Load() != 1 {
		t.Errorf("%d calls arrived, and the log is:\n%s", received.calls.Load(), logs)
	}
}

func TestACollectorsErrorIsLoggedWithoutItsSecrets(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Bearer%20open-sesame,team=blue")
	logs := send(t, func(w http.ResponseWriter, r *http.Request) {
		_, key, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		http.Error(w, "no key "+key+" for "+r.Header.Get("Team"), http.StatusUnauthorized)
	}, journal.Request{})
	if !strings.Contains(logs, "no key REDACTED for REDACTED") || !strings.Contains(logs, "spans=1 ") {
		t.Errorf("the log is:\n%s", logs)
	}
}

// Were requests or the end to wait for the collector, this would outlast any test's timeout.
func TestACollectorThatHangsHoldsNobodyUpAndLossesAreCounted(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000")
	t.Setenv("OTEL_BSP_EXPORT_TIMEOUT", "3600000")
	logs := send(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}, make([]journal.Request, 3*mostWaiting)...)
	if !strings.Contains(logs, fmt.Sprintf("spans=%d ", 3*mostWaiting)) {
		t.Errorf("the log is:\n%s", logs)
	}
}

func TestEndpointIn(t *testing.T) {
	for variables, want := range map[string]string{
		"":                                   "",
		"~PROTOCOL=grpc OTEL_SERVICE_NAME=a": "",
		"~ENDPOINT=http://c:4318/":           "http://c:4318/v1/traces",
		"~ENDPOINT=https://c/otlp":           "https://c/otlp/v1/traces",
		"~ENDPOINT=http://c ~TRACES_ENDPOINT=http://d/own": "http://d/own",
		"~ENDPOINT=http://c:4317 ~PROTOCOL=grpc":           "http://c:4317",
		"~ENDPOINT=c:4317 ~PROTOCOL=grpc":                  "https://c:4317",
		"~ENDPOINT=c:4317 ~PROTOCOL=grpc ~INSECURE=true":   "http://c:4317",
		"~ENDPOINT=http://c OTEL_SDK_DISABLED=TRUE":        "",
		"~ENDPOINT=http://c OTEL_TRACES_EXPORTER=none":     "",
	} {
		environ := map[string]string{}
		for pair := range strings.FieldsSeq(strings.ReplaceAll(variables, "~", "OTEL_EXPORTER_OTLP_")) {
			name, value, _ := strings.Cut(pair, "=")
			environ[name] = value
		}
		if got := EndpointIn(environ); got != want {
			t.Errorf("%s: got %q, want %q", variables, got, want)
		}
	}
}
