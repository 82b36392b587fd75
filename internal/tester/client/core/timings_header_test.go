package core_test

import (
	"maps"
	"net/http"
	"testing"

	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
)

func TestTimingsInHeaders(t *testing.T) {
	const serverTiming = `cache;desc="a, total;dur=1", Queue;dur=1.5, ttft; desc=x; dur="2", total;dur=9`
	for _, c := range []struct {
		header http.Header
		stream bool
		want   []any // source, queue, TTFT, e2e
	}{
		{http.Header{"Server-Timing": {serverTiming}}, false, []any{"server-timing", 1.5, 9, 9}},
		{http.Header{"Server-Timing": {serverTiming}}, true, []any{"server-timing", 1.5, 2, nil}},
		{http.Header{http.TrailerPrefix + "Server-Timing": {serverTiming}}, true, []any{"server-timing", 1.5, 2, 9}},
		{http.Header{"X-Total-Time": {"9"}, "X-Queue-Time": {"1"}}, false, []any{"tgi", 1, 9, 9}},
		{http.Header{"Openai-Processing-Ms": {"9"}, "X-Envoy-Upstream-Service-Time": {"11"}}, false, []any{"openai", nil, 9, 9}},
		{http.Header{"X-Envoy-Upstream-Service-Time": {"11"}}, false, []any{"envoy", nil, 11, 11}},
		{http.Header{"Openai-Processing-Ms": {"9"}}, true, nil},
		{http.Header{"Server-Timing": {"db;dur=4, total;dur=NaN"}}, false, nil},
	} {
		e, s := NewEndpoint("openai-chat"), ChatSpeaker()
		body := s.Whole("a")
		if e.Stream = c.stream; c.stream {
			body = s.Text("a", 1) + s.Finish(1)
		}
		r := Play(t, e, NewRequest(), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			maps.Copy(w.Header(), c.header)
			Scripted(At(0, body))(w, r)
		}))
		var got []any
		if server := r.Server; server != nil {
			got = []any{server.Source, server.QueueMS, server.TTFTMS, server.E2EMS}
		}
		Same(t, "timings", got, c.want)
	}
}
