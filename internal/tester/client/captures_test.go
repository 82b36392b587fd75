package client

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/inferpace/inferpace/loadtest/record"
)

// replay answers a request with a file of testdata/captures.
func replay(t *testing.T, api, file string) Result {
	t.Helper()
	capture, err := os.ReadFile("../../../testdata/captures/" + file)
	if err != nil {
		t.Fatal(err)
	}
	return play(t, testEndpoint(api), testRequest(), scripted(write{0, string(capture)}))
}

func TestVLLMCaptures(t *testing.T) {
	for _, c := range []struct {
		file, api               string
		events, input           int
		queue, first, ttft, e2e float64
	}{
		{"chat.sse", "openai-chat", 3, 37, 0.047, 14.453, 14.453, 43.586},
		{"chat.json", "openai-chat", 1, 37, 0.077, 18.113, 42.071, 42.071},
		{"completions.sse", "openai-completions", 3, 5, 0.055, 14.021, 14.021, 32.89},
		{"responses.sse", "openai-responses", 2, 37, 0.057, 16.438, 16.438, 34.613},
	} {
		r := replay(t, c.api, "vllm/"+c.file)
		same(t, c.file, []any{r.Error, r.Texts[0], r.FinishReason, len(r.EventsMS), r.Tokens.Input, r.Tokens.Output, r.Tokens.Cached},
			[]any{nil, " The quick brown", "length", c.events, c.input, 3, 0})
		same(t, c.file+"'s timings", r.Server,
			record.Server{Source: "vllm", IncludesQueue: true, QueueMS: &c.queue, FirstTokenMS: &c.first, TTFTMS: &c.ttft, E2EMS: &c.e2e})
	}
}

func TestSGLangCaptures(t *testing.T) {
	for _, c := range []struct {
		file, api, text       string
		events, input, cached int
		server                string
	}{
		{"stream.sse", "sglang", " Paris. Paris", 3, 5, 4,
			`{"source":"sglang","includes_queue":true,"queue_ms":10.923,"first_token_ms":582.724,"ttft_ms":582.724,"e2e_ms":931.752}`},
		{"whole.json", "sglang", " Paris. Paris", 1, 5, 2,
			`{"source":"sglang","includes_queue":true,"queue_ms":0.895,"ttft_ms":1209.764,"e2e_ms":1209.764}`},
		{"chat.sse", "openai-chat", "The capital of", 3, 37, 0, "null"},
	} {
		r := replay(t, c.api, "sglang/"+c.file)
		same(t, c.file, []any{r.Error, r.Texts[0], r.FinishReason, len(r.EventsMS), r.Tokens.Input, r.Tokens.Output, r.Tokens.Cached},
			[]any{nil, c.text, "length", c.events, c.input, 3, c.cached})
		same(t, c.file+"'s timings", r.Server, json.RawMessage(c.server))
	}
	wantFailure(t, replay(t, "sglang", "sglang/refused.sse"), record.KindServer, "maximum context length")
}
