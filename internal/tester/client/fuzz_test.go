package client_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/inferpace/inferpace/internal/tester/client"
	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
	"github.com/inferpace/inferpace/loadtest/record"
)

// FuzzResponse checks that whatever a server sends gives a record that can be saved, and the same one however it is split.
func FuzzResponse(f *testing.F) {
	MinimizeBriefly(f)
	apis := slices.Sorted(maps.Keys(Speakers()))
	for i, api := range apis {
		s := Speakers()[api]()
		f.Add(uint8(i), s.Opening+s.Text("é", 1)+s.Text("b", 2)+s.Finish(3), uint16(40), "ttft;dur=1")
		f.Add(uint8(i), s.Whole("a"), uint16(3), `total;desc="a";dur=2`)
		for _, failure := range s.Failures {
			f.Add(uint8(i), failure, uint16(9), "")
		}
	}
	f.Add(uint8(1), Data(`{"timings":{"prompt_ms":1},"metrics":{},"inferpace":{"server":{"e2e_ms":1}},"choices":[{"logprobs":{"content":[{"logprob":1}]}}]}`), uint16(0), "")
	f.Fuzz(func(t *testing.T, api uint8, body string, split uint16, serverTiming string) {
		request, e := NewRequest(), NewEndpoint(apis[int(api)%len(apis)])
		request.Sampling.Logprobs = e.API != "cog" // which has none
		send := func(cut int) client.Result {
			return Play(t, e, request, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Server-Timing", strings.Join(strings.Fields(serverTiming), " "))
				Scripted(At(0, body[:cut]), At(0, body[cut:]))(w, r)
			}))
		}
		r := send(0)
		if _, err := json.Marshal(r); err != nil {
			t.Fatal(err)
		}
		if r.Outcome == record.Succeeded && (len(r.EventsMS) == 0 || r.Tokens.Output < 1) {
			t.Errorf("a success without output: %+v", r)
		}
		Same(t, "split", send(int(split)%(len(body)+1)), r)
	})
}

// BenchmarkReadEvent is the cost of a chat event that is waiting in the socket.
func BenchmarkReadEvent(b *testing.B) {
	const events = 10_000
	stream := []byte(strings.Repeat(Data(`{"id":"chatcmpl-0123456789abcdef0123456789abcdef","object":"chat.completion.chunk","created":1700000000,`+
		`"model":"mock","choices":[{"index":0,"delta":{"content":" word"},"logprobs":null,"finish_reason":null}]}`), events) + ChatSpeaker().Finish(events))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(stream) }))
	defer server.Close()
	c := connect(b, NewEndpoint("openai-chat"), server.URL)
	for b.Loop() {
		WantSuccess(b, Do(b, c, NewRequest()))
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*events), "ns/event")
}
