package cogclient_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inferpace/inferpace/internal/tester/client"
	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
	"github.com/inferpace/inferpace/loadtest/record"
)

// replicateStandIn is Replicate's API as its Go and Python clients use it. Its one prediction ends after 700 ms.
type replicateStandIn struct {
	stream []Write
	// ending replaces the fields of a success.
	ending string

	mu      sync.Mutex
	created time.Time
	calls   []string
}

func (s *replicateStandIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	s.calls = append(s.calls, strings.Join(strings.Fields(fmt.Sprintln(r.Method, r.Host+r.URL.Path, r.Header.Get("Authorization"), string(body))), " "))
	if strings.HasSuffix(r.URL.Path, "/predictions") {
		s.created = time.Now()
	}
	running := time.Since(s.created) < 700*time.Millisecond
	s.mu.Unlock()
	switch {
	case r.Host == "stream.test":
		r.Method = http.MethodPost
		Scripted(s.stream...)(w, r)
	case r.URL.Path == "/v1/models/acme/llm":
		fmt.Fprint(w, `{"latest_version":{"openapi_schema":{"components":{"schemas":{"Input":{"properties":{"max_new_tokens":{}}}}}}}}`)
	case running:
		w.Header().Set("Server-Timing", "total;dur=1")
		fmt.Fprint(w, `{"id":"p1","status":"starting","error":null,"urls":{"stream":"http://stream.test/p1"}}`)
	default:
		fmt.Fprintf(w, `{"id":"p1","created_at":"2025-01-01T00:00:00.1Z","started_at":"2025-01-01T00:00:00.35000001Z",%s}`, cmp.Or(s.ending,
			`"status":"succeeded","output":["a"," b\nc"],"metrics":{"predict_time":0.4,"time_to_first_token":0.03,"input_token_count":9,"output_token_count":4}`))
	}
}

func (s *replicateStandIn) ask(t *testing.T, model string, r client.Request) (got client.Result) {
	e := NewEndpoint("replicate")
	e.Model, e.APIKey, e.Stream = model, "r8_secret", s.stream != nil
	synctest.Test(t, func(t *testing.T) { got = Do(t, InMemory(t, e, s), r) })
	return got
}

func replicateOutput() []Write {
	return []Write{At(300, "event: output\nid: 1\ndata: a\n\n"), At(400, "event: logs\ndata: x\n\n"), At(600, "event: output\ndata:  b\ndata: c\n\n")}
}

func TestReplicateStreams(t *testing.T) {
	s := &replicateStandIn{stream: append(replicateOutput(), At(650, "event: done\ndata: {}\n\n"), At(60_000, ":\n\n"))}
	got := s.ask(t, "acme/llm", NewRequest())
	WantSuccess(t, got)
	Same(t, "the result", []any{got.Texts[0], got.EventsMS, got.E2EMS, got.Tokens.Input, got.Tokens.Output}, []any{"a b\nc", []int{300, 600}, 650, 9, 4})
	Same(t, "the server", got.Server, record.Server{
		Source: "replicate", IncludesQueue: true, QueueMS: new(250.0), FirstTokenMS: new(280.0), TTFTMS: new(280.0), E2EMS: new(650.0),
	})
	Same(t, "the calls", s.calls[1:4], []string{
		`POST server.test/v1/models/acme/llm/predictions Bearer r8_secret {"input":{"max_new_tokens":500},"stream":true}`,
		"GET stream.test/p1", // Another host gets no token.
		"GET server.test/v1/predictions/p1 Bearer r8_secret",
	})
}

func TestReplicateIsPolled(t *testing.T) {
	for model, want := range map[string]string{
		"5c7d":                "/v1/predictions",
		"acme/llm:5c7d":       "/v1/predictions",
		"deployments/acme/us": "/v1/deployments/acme/us/predictions",
	} {
		s := &replicateStandIn{}
		got := s.ask(t, model, NewRequest())
		WantSuccess(t, got)
		Same(t, model, []any{got.Texts[0], got.EventsMS, got.E2EMS, got.Server.TTFTMS}, []any{"a b\nc", []int{1000}, 1000, 650})
		create := s.calls[len(s.calls)-3]
		if !strings.HasPrefix(create, "POST server.test"+want+" ") || strings.Contains(create, `"version":"5c7d"`) != strings.Contains(model, "5c7d") {
			t.Errorf("%s was created by %s", model, create)
		}
	}
}

func TestReplicateFailures(t *testing.T) {
	for _, test := range []struct {
		server *replicateStandIn
		kind   record.ErrorKind
		words  string
	}{
		{&replicateStandIn{ending: `"status":"failed","error":"CUDA out of memory"`}, record.KindServer, "CUDA"},
		{&replicateStandIn{ending: `"status":"aborted"`}, record.KindServer, "aborted"},
		{&replicateStandIn{stream: append(replicateOutput(), At(601, "event: error\ndata: {\"detail\":\"broke\"}\n\n"))}, record.KindServer, "broke"},
		{&replicateStandIn{stream: append(replicateOutput(), At(601, "event: done\ndata: {\"reason\":\"canceled\"}\n\n"))}, record.KindServer, "canceled"},
		{&replicateStandIn{stream: replicateOutput()}, record.KindTruncated, "without its ending"},
		{&replicateStandIn{stream: []Write{At(701, "event: done\ndata: {}\n\n")}}, record.KindEmpty, "no output"},
	} {
		WantFailure(t, test.server.ask(t, "5c7d", NewRequest()), test.kind, test.words)
	}
	if _, err := client.New(NewEndpoint("replicate"), "server.test", nil); err == nil || !strings.Contains(err.Error(), "OWNER/NAME") {
		t.Errorf("without a model: %v", err)
	}
}

func TestAnAbandonedPredictionIsCancelled(t *testing.T) {
	s, r := &replicateStandIn{stream: replicateOutput()}, NewRequest()
	r.CancelAfter = 1
	got := s.ask(t, "5c7d", r)
	Same(t, "the end", []any{got.Outcome, s.calls[len(s.calls)-1]}, []any{record.Cancelled, "POST server.test/v1/predictions/p1/cancel Bearer r8_secret"})
}

func TestProcessingWithAllItsOutputIsTheEnd(t *testing.T) {
	for output, wantMS := range map[string]int{`["a","b"]`: 200, `["a"]`: 700} {
		e := NewEndpoint("replicate")
		e.Model, e.Stream = "5c7d", false
		got := Play(t, e, NewRequest(), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				Scripted(At(200, `{"id":"p1","status":"processing","output":`+output+`}`))(w, r)
				return
			}
			fmt.Fprint(w, `{"id":"p1","status":"succeeded","output":["a", "b"],"metrics":{"token_input_count":9,"token_output_count":4}}`)
		}))
		Same(t, output, []any{got.Error, got.Texts[0], got.E2EMS, got.Tokens.Input, got.Tokens.Output}, []any{nil, "ab", wantMS, 9, 4})
	}
}
