package anthropicapi

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/inferpace/inferpace/internal/mock/alloctest"
	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/mock/reply"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
	"github.com/inferpace/inferpace/mockserver/config"
)

// FuzzRequest checks that any body is either refused with a 400, or gives a prompt and a limit.
func FuzzRequest(f *testing.F) {
	f.Add(`{"model":"m","max_tokens":5,"system":"s","messages":[{"role":"user","content":"Hi"}],"stop_sequences":["a"]}`)
	f.Add(`{"model":"m","max_tokens":2000,"thinking":{"type":"enabled","budget_tokens":1024},"tool_choice":{"type":"tool","name":"f"},` +
		`"tools":[{"name":"f","input_schema":{}}],"output_config":{"format":{"type":"json_schema","schema":{}}},"messages":[` +
		`{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}}]},` +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"image","source":{"url":"u"}}]}]}]}`)
	translate := func(body string) (generate.Prompt, error) {
		r, err := decode([]byte(body))
		if err != nil {
			return generate.Prompt{}, err
		}
		talk, err := r.conversation()
		if err != nil {
			return generate.Prompt{}, err
		}
		spec, err := r.spec(0)
		return talk.prompt(spec), err
	}
	f.Fuzz(func(t *testing.T, body string) {
		prompt, err := translate(body)
		if err != nil && generate.AsError(err).Status != http.StatusBadRequest {
			t.Errorf("refused with %d: %v", generate.AsError(err).Status, err)
		}
		if err == nil && (prompt.Text == "" || prompt.Reply.MaxTokens < 1) {
			t.Errorf("accepted as %+v", prompt)
		}
	})
}

func TestNoEventBeforeTheLastAllocates(t *testing.T) {
	tok, err := tokenizer.Load(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	text := fmt.Sprint(make([]int, 50))
	canned := config.CannedReply{Reasoning: text, Text: "\"猫\"\n" + text, ToolCalls: []config.CannedCall{{Name: "f"}, {Name: "f"}}}
	composer, err := reply.New(config.Replies{Canned: []config.CannedReply{canned}}, tok)
	if err != nil {
		t.Fatal(err)
	}
	answer, err := composer.Compose(reply.Input{Spec: reply.Spec{Reason: true, Parallel: true, Tools: []reply.Tool{{Name: "f"}}}})
	if err != nil {
		t.Fatal(err)
	}
	job := &generate.Job{ID: "id", Model: "mock", Choices: []generate.Choice{{Reply: answer}}}
	var frames generate.Frames
	stream := func() func() {
		encoder := newMessage(job, false)
		return func() {
			for token := range len(answer.IDs) - 1 {
				frames.Reset()
				encoder.Event(&frames, generate.Delta{From: token, To: token + 1})
			}
		}
	}
	stream()() // warms the frames up
	if allocations := alloctest.Count(t, stream); allocations > 0 {
		t.Errorf("%v allocations in %d events", allocations, len(answer.IDs)-1)
	}
}
