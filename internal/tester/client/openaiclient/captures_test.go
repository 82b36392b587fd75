package openaiclient_test

import (
	"testing"

	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
	"github.com/inferpace/inferpace/loadtest/record"
)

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
		r := Replay(t, c.api, "vllm/"+c.file)
		Same(t, c.file, []any{r.Error, r.Texts[0], r.FinishReason, len(r.EventsMS), r.Tokens.Input, r.Tokens.Output, r.Tokens.Cached},
			[]any{nil, " The quick brown", "length", c.events, c.input, 3, 0})
		Same(t, c.file+"'s timings", r.Server,
			record.Server{Source: "vllm", IncludesQueue: true, QueueMS: &c.queue, FirstTokenMS: &c.first, TTFTMS: &c.ttft, E2EMS: &c.e2e})
	}
}

func TestLlamaCppCaptures(t *testing.T) {
	const paris = "The capital of France is Paris"
	for _, c := range []struct {
		file, api, text       string
		events, input, output int
		timed                 bool
	}{
		{"chat.sse", "openai-chat", paris, 6, 37, 6, true},
		{"chat.json", "openai-chat", paris, 1, 37, 6, true},
		{"completions.sse", "openai-completions", " Paris. Paris is", 4, 5, 4, true},
		{"responses.sse", "openai-responses", paris, 6, 37, 6, false},
	} {
		r := Replay(t, c.api, "llamacpp/"+c.file)
		Same(t, c.file, []any{r.Error, r.Texts[0], len(r.EventsMS), r.Tokens.Input, r.Tokens.Output, r.Server != nil},
			[]any{nil, c.text, c.events, c.input, c.output, c.timed})
	}
}
