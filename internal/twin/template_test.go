package twin

import (
	"testing"

	"github.com/inferpace/inferpace/internal/mock/chattemplate"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
)

func TestTemplateCountsAsTheMockDoes(t *testing.T) {
	tok, err := tokenizer.Load(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	var messages []prompt.Message
	for turn := range 3 {
		messages = append(messages, prompt.Message{Role: "user", Content: "One."})
		added := len(tok.Encode(chattemplate.Render(messages))) - 2*len(messages)
		if got := TemplateTokens("openai-chat", turn); got != added {
			t.Errorf("turn %d: %d tokens, and the template adds %d", turn, got, added)
		}
		messages = append(messages, prompt.Message{Role: "assistant", Content: "Two."})
	}
}
