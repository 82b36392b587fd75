package anthropicclient_test

import (
	"net/http"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/tester/client"
	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/internal/wire/apis"
	"github.com/inferpace/inferpace/loadtest/record"
)

func play(t *testing.T, writes ...Write) client.Result {
	return Play(t, NewEndpoint(apis.Anthropic), NewRequest(), Scripted(writes...))
}

func delta(index int, kind, key, text string) string {
	return Data(`{"type":"content_block_delta","index":%d,"delta":{"type":%q,%q:%s}}`, index, kind, key, Quote(text))
}

func ending(reason, usage string) string {
	return Data(`{"type":"message_delta","delta":{"stop_reason":%s},"usage":{%s}}`, reason, usage) + Data(`{"type":"message_stop"}`)
}

func TestThePromptIncludesWhatWasCached(t *testing.T) {
	const split = `"input_tokens":9,"cache_read_input_tokens":32,"cache_creation_input_tokens":16`
	for name, c := range map[string]struct {
		first, last string
		cached      any
	}{
		"at the start":          {split, `"input_tokens":null`, 32},
		"in part restated":      {split, `"input_tokens":9`, 32},
		"split only at the end": {`"input_tokens":57`, split, 32},
		"after placeholders":    {`"input_tokens":0,"cache_read_input_tokens":0`, `"input_tokens":57`, nil},
		"before placeholders":   {split, `"input_tokens":0,"cache_read_input_tokens":0`, 32},
		"with all of it cached": {`"input_tokens":0,"cache_read_input_tokens":57`, `"input_tokens":null`, 57},
	} {
		start := Data(`{"type":"message_start","message":{"usage":{%s,"output_tokens":1}}}`, c.first)
		r := play(t, At(1, start+delta(0, "text_delta", "text", "a")+ending(`"max_tokens"`, c.last+`,"output_tokens":2`)))
		Same(t, name, []any{r.Tokens.Input, r.Tokens.Cached, r.Tokens.Output, r.FinishReason}, []any{57, c.cached, 2, "length"})
	}
}

func TestThinkingAndToolCallsAreTimedAndAreNoAnswer(t *testing.T) {
	r := play(t,
		At(10, delta(0, "thinking_delta", "thinking", "hm")),
		At(15, delta(0, "signature_delta", "signature", "abc")),
		At(20, delta(1, "text_delta", "text", "a")),
		At(30, Data(`{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"t","name":"f","input":{}}}`)),
		At(40, delta(2, "input_json_delta", "partial_json", `{"a"`)),
		At(50, delta(2, "input_json_delta", "partial_json", `:1}`)+ending(`"tool_use"`, `"output_tokens":5`)))
	calls := []prompt.ToolCall{{ID: "t", Name: "f", Arguments: `{"a":1}`}}
	Same(t, "streamed", []any{r.Error, r.EventsMS, r.FirstContentMS, r.Texts, r.ToolCalls, r.FinishReason},
		[]any{nil, []int{10, 20, 30, 40, 50}, 20, []string{"a"}, calls, "tool_calls"})

	r = play(t, At(1, `{"type":"message","content":[{"type":"thinking","thinking":"hm"},{"type":"tool_use","id":"t","name":"f","input":{"a":1}}]}`))
	Same(t, "whole", []any{r.Error, r.Texts, r.ToolCalls}, []any{nil, []string{""}, calls})
}

func TestAStreamNeedsItsStopReasonAndItsLastEvent(t *testing.T) {
	text := delta(0, "text_delta", "text", "a")
	WantFailure(t, play(t, At(1, text+ending("null", ""))), record.KindTruncated, "without its ending")
	WantFailure(t, play(t, At(1, text+Data(`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`))), record.KindTruncated, "without its ending")
}

func TestAConversationIsSpelledInBlocks(t *testing.T) {
	request := NewRequest()
	request.Prompts[0].Images = []prompt.Image{{MediaType: "image/png", Data: []byte("png")}, {URL: "data:image/gif;base64,Z2lm"}}
	request.Prompts[0].Messages = []prompt.Message{
		{Role: "system", Content: "Be brief."},
		{Role: "user", Content: "Hi"},
		{Role: "assistant", ToolCalls: []prompt.ToolCall{{ID: "a", Name: "f", Arguments: `{"n":1}`}, {ID: "b", Name: "f", Arguments: `{"cut`}}},
		{Role: "tool", ToolCallID: "a", Content: "1"},
		{Role: "tool", ToolCallID: "b", Content: "2"},
		{Role: "user", Content: "And?"},
	}
	body := gjson.ParseBytes(SentBody(t, NewEndpoint(apis.Anthropic), request))
	Same(t, "system", body.Get("system").Str, "Be brief.")
	Same(t, "messages", body.Get("messages").Value(), gjson.Parse(`[
		{"role":"user","content":[{"type":"text","text":"Hi"}]},
		{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{"n":1}},{"type":"tool_use","id":"b","name":"f","input":{}}]},
		{"role":"user","content":[
			{"type":"tool_result","tool_use_id":"a","content":"1"},{"type":"tool_result","tool_use_id":"b","content":"2"},
			{"type":"image","source":{"type":"base64","media_type":"image/png","data":"cG5n"}},
			{"type":"image","source":{"type":"base64","media_type":"image/gif","data":"Z2lm"}},
			{"type":"text","text":"And?"}]}]`).Value())
}

func TestTheKeyGoesInBothHeaders(t *testing.T) {
	e := NewEndpoint(apis.Anthropic)
	e.APIKey = "key"
	var got []string
	Play(t, e, NewRequest(), http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		got = []string{r.URL.Path, r.Header.Get("X-Api-Key"), r.Header.Get("Authorization"), r.Header.Get("Anthropic-Version")}
	}))
	Same(t, "the route and the headers", got, []string{"/v1/messages", "key", "Bearer key", "2023-06-01"})
}
