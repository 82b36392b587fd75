package openaiapi

import (
	"fmt"
	"testing"

	"github.com/inferpace/inferpace/internal/mock/alloctest"
	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/mock/reply"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
	"github.com/inferpace/inferpace/mockserver/config"
)

// encoders returns a maker for each kind of stream, plain and with every option, of one long reply.
func encoders(tb testing.TB) (makers map[string]func() generate.Encoder, tokens int) {
	tb.Helper()
	tok, err := tokenizer.Load(tb.Context(), "")
	if err != nil {
		tb.Fatal(err)
	}
	composer, err := reply.New(config.Replies{Canned: []config.CannedReply{{
		Reasoning: fmt.Sprint(make([]int, 200)), Text: "\"猫\"\n" + fmt.Sprint(make([]int, 200)),
		ToolCalls: []config.CannedCall{{Name: "f"}, {Name: "f"}},
	}}}, tok)
	if err != nil {
		tb.Fatal(err)
	}
	answer, err := composer.Compose(reply.Input{Spec: reply.Spec{Reason: true, Parallel: true, Tools: []reply.Tool{{Name: "f"}}}})
	if err != nil {
		tb.Fatal(err)
	}
	job := &generate.Job{ID: "id", Model: "mock", Choices: []generate.Choice{{Reply: answer, PromptIDs: []int{1, 2}}}}
	chunks := func(chat, full bool) func() generate.Encoder {
		return func() generate.Encoder {
			c := &completion{
				job: job, dialect: vllmDialect, tokenizer: tok, choices: make([]choiceState, 1),
				chat: chat, echo: full && !chat, logprobs: full, alternatives: maxAlternatives,
				params: replyFields{Stream: true, ReturnTokenIDs: full, StreamOptions: streamOptions{IncludeUsage: true, ContinuousUsageStats: full}},
			}
			c.prepare()
			return c
		}
	}
	return map[string]func() generate.Encoder{
		"chat": chunks(true, false), "chat in full": chunks(true, true), "text": chunks(false, false), "text in full": chunks(false, true),
		"responses": func() generate.Encoder { return newResponse(job, vllmDialect, &responsesRequest{}) },
	}, len(answer.IDs)
}

func TestNoEventBeforeTheLastAllocates(t *testing.T) {
	makers, tokens := encoders(t)
	for name, newEncoder := range makers {
		var frames generate.Frames
		stream := func() func() {
			encoder := newEncoder()
			return func() {
				for token := range tokens - 1 {
					frames.Reset()
					encoder.Event(&frames, generate.Delta{From: token, To: token + 1})
				}
			}
		}
		stream()() // warms the frames up
		if allocations := alloctest.Count(t, stream); allocations > 0 {
			t.Errorf("%s: %v allocations in %d events", name, allocations, tokens-1)
		}
	}
}

func BenchmarkEvent(b *testing.B) {
	makers, tokens := encoders(b)
	for name, newEncoder := range makers {
		b.Run(name, func(b *testing.B) {
			encoder := newEncoder()
			var frames generate.Frames
			b.ReportAllocs()
			for token := 0; b.Loop(); token = (token + 1) % (tokens - 1) {
				frames.Reset()
				encoder.Event(&frames, generate.Delta{From: token, To: token + 1})
			}
		})
	}
}
