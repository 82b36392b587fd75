package client

import (
	"encoding/json"
	"maps"
	"net/http"
	"testing"
)

func TestTimingsInTheBody(t *testing.T) {
	const mock = `"inferpace":{"tokens":1,"server":{"queue_ms":1,"first_token_ms":2,"ttft_ms":3,"e2e_ms":4}}`
	const vllm = `"metrics":{"queue_time_ms":5,"time_to_first_token_ms":20,"generation_time_ms":100}`
	const fromMock = `{"source":"inferpace","includes_queue":true,"queue_ms":1,"first_token_ms":2,"ttft_ms":3,"e2e_ms":4}`
	phases := func(source string) string {
		return `{"source":"` + source + `","includes_queue":true,"queue_ms":5,"first_token_ms":25,"ttft_ms":25,"e2e_ms":125}`
	}
	for carrier, want := range map[string]string{
		vllm:              phases("vllm"),
		mock + "," + vllm: fromMock,
		vllm + "," + mock: fromMock,
		`"metrics":{"queue_time_ms":null,"time_to_first_token_ms":20}`: `{"source":"vllm","includes_queue":false,"first_token_ms":20,"ttft_ms":20}`,
		`"timings":{"prompt_ms":20,"predicted_ms":100}`:                `{"source":"llama.cpp","includes_queue":false,"first_token_ms":20,"ttft_ms":20,"e2e_ms":120}`,
		`"total_duration":125000000,"eval_duration":100000000`:         `{"source":"ollama","includes_queue":true,"first_token_ms":25,"ttft_ms":25,"e2e_ms":125}`,

		`"stats":{"time_in_queue_in_ms":5,"generation_time_in_ms":120,"response_tokens":{"time_to_first_token_in_ms":20}}`:  phases("nim"),
		`"x_groq":{"usage":{"queue_time":0.005,"prompt_time":0.02,"total_time":0.12}}`:                                      phases("groq"),
		`"nvext":{"timing":{"prefill_wait_time_ms":5,"ttft_ms":25,"total_time_ms":125}}`:                                    phases("dynamo"),
		`"timing_metrics":{"arrival_time":7,"first_scheduled_time":7.005,"first_token_time":7.025,"last_token_time":7.125}`: phases("tensorrt-llm"),

		`"metrics":null`:                 "null",
		`"inferpace":{"events":true}`:    "null",
		`"timings":{"prompt_ms":-1}`:     "null",
		`"timings":{"prompt_ms":1e999}`:  "null",
		`"timings":{"prompt_ms":"soon"}`: "null",
	} {
		r := playChat(t, write{0, delta(`"content":"a"`) + data(`{"choices":[{"finish_reason":"stop"}],%s}`, carrier)})
		same(t, carrier, r.Server, json.RawMessage(want))
	}
}

func TestWholeReplyHasItsServerTTFTAtItsEnd(t *testing.T) {
	e := testEndpoint("openai-chat")
	for _, e.Stream = range []bool{false, true} {
		r := play(t, e, testRequest(), scripted(write{0,
			`{"choices":[{"message":{"content":"a"},"finish_reason":"stop"}],"timings":{"prompt_ms":20,"predicted_ms":100}}`}))
		same(t, "first token and TTFT", []any{r.Server.FirstTokenMS, r.Server.TTFTMS}, []int{20, 120})
	}
}

func TestTimingsAfterDone(t *testing.T) {
	s := chatSpeaker()
	r := playChat(t, write{10, s.text("a", 1) + s.finish(1)},
		write{11, "event: trtllm.perf_metrics\n" + data(`{"Server-Timing":"server_queue;dur=1, server_ttft;dur=2, server_e2e;dur=3"}`)})
	same(t, "times", []any{r.E2EMS, r.Server.QueueMS, r.Server.TTFTMS, r.Server.E2EMS}, []int{10, 1, 2, 3})
}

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
		e, s := testEndpoint("openai-chat"), chatSpeaker()
		body := s.whole("a")
		if e.Stream = c.stream; c.stream {
			body = s.text("a", 1) + s.finish(1)
		}
		r := play(t, e, testRequest(), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			maps.Copy(w.Header(), c.header)
			scripted(write{0, body})(w, r)
		}))
		var got []any
		if server := r.Server; server != nil {
			got = []any{server.Source, server.QueueMS, server.TTFTMS, server.E2EMS}
		}
		same(t, "timings", got, c.want)
	}
}
