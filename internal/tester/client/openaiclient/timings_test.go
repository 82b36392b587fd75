package openaiclient_test

import (
	"encoding/json"
	"testing"

	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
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
		`"nvext":{"timing":{"prefill_wait_time_ms":5,"ttft_ms":25,"total_time_ms":125}}`:                                    `{"source":"dynamo","includes_queue":true,"first_token_ms":25,"ttft_ms":25,"e2e_ms":125}`,
		`"timing_metrics":{"arrival_time":7,"first_scheduled_time":7.005,"first_token_time":7.025,"last_token_time":7.125}`: phases("tensorrt-llm"),

		`"metrics":null`:                 "null",
		`"inferpace":{"events":true}`:    "null",
		`"timings":{"prompt_ms":-1}`:     "null",
		`"timings":{"prompt_ms":1e999}`:  "null",
		`"timings":{"prompt_ms":"soon"}`: "null",
	} {
		r := playChat(t, At(0, Delta(`"content":"a"`)+Data(`{"choices":[{"finish_reason":"stop"}],%s}`, carrier)))
		Same(t, carrier, r.Server, json.RawMessage(want))
	}
}

func TestWholeReplyHasItsServerTTFTAtItsEnd(t *testing.T) {
	e := NewEndpoint("openai-chat")
	for _, e.Stream = range []bool{false, true} {
		r := Play(t, e, NewRequest(), Scripted(At(0,
			`{"choices":[{"message":{"content":"a"},"finish_reason":"stop"}],"timings":{"prompt_ms":20,"predicted_ms":100}}`)))
		Same(t, "first token and TTFT", []any{r.Server.FirstTokenMS, r.Server.TTFTMS}, []int{20, 120})
	}
}

func TestTimingsAfterDone(t *testing.T) {
	s := ChatSpeaker()
	r := playChat(t, At(10, s.Text("a", 1)+s.Finish(1)),
		At(11, "event: trtllm.perf_metrics\n"+Data(`{"Server-Timing":"server_queue;dur=1, server_ttft;dur=2, server_e2e;dur=3"}`)))
	Same(t, "times", []any{r.E2EMS, r.Server.QueueMS, r.Server.TTFTMS, r.Server.E2EMS}, []int{10, 1, 2, 3})
}
