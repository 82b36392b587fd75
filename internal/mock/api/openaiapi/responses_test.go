package openaiapi_test

import (
	"os"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/mockserver/config"
)

func eventTypes(events gjson.Result) []string {
	var types []string
	for _, event := range events.Array() {
		types = append(types, event.Get("type").Str)
	}
	return slices.Compact(types)
}

func TestResponsesStreamLikeARealServer(t *testing.T) {
	capture, err := os.ReadFile("../../../../testdata/captures/llamacpp/responses.sse")
	if err != nil {
		t.Fatal(err)
	}
	c := connect(t)
	streamed := c.post(responsesRoute, `"input": "Hello", "stream": true`)
	if got, want := eventTypes(streamed.Result), eventTypes(eventList(t, string(capture))); !slices.Equal(got, want) {
		t.Errorf("the events are %v, want %v", got, want)
	}
	for i, event := range streamed.Array() {
		if event.Get("sequence_number").Int() != int64(i) {
			t.Fatalf("event %d is %s", i, event.Raw)
		}
	}
	whole := c.post(responsesRoute, `"input": [{"role": "user", "content": [{"type": "input_text", "text": "Hello"}]}]`)
	if text := whole.Get("output.0.content.0.text").Str; text == "" || text != streamed.joined("#.delta") {
		t.Errorf("whole %q, streamed %q", text, streamed.joined("#.delta"))
	}
	streamed.expect("@reverse.0.response.usage", whole.Get("usage").Raw, "@reverse.0.inferpace.tokens", "128", "@reverse.0.response.metrics.@keys.#", "5")
}

func TestResponsesEndings(t *testing.T) {
	c := connect(t)
	c.post(responsesRoute, `"input": "Hello", "max_output_tokens": 3, "stream": true`).expect(
		"@reverse.0.type", `"response.incomplete"`, "@reverse.0.response.incomplete_details.reason", `"max_output_tokens"`)
	c.post(responsesRoute, `"input": "Hello", "stream": true, "inferpace": {"fault": "error"}`).expect(
		"@reverse.1.type", `"error"`, "@reverse.0.response.status", `"failed"`, "@reverse.0.response.error.code", `"server_error"`)
}

func TestResponsesItems(t *testing.T) {
	const tools = `"tools": [{"type": "web_search"}, {"type": "function", "name": "clock"}], "stream": true`
	for _, method := range []string{"yield", "wait"} {
		c := connect(t, func(c *config.Config) { c.OutputMethod, c.ReasoningTokens = method, 2 })
		c.post(responsesRoute, `"input": "Hello"`, tools).expect(
			`#(type=="response.output_item.done")#.item.type`, `["reasoning","function_call"]`,
			`#(type=="response.function_call_arguments.done")#.arguments`, `["{}"]`,
			"@reverse.0.response.usage.output_tokens_details.reasoning_tokens", "2",
		)
		c.post(responsesRoute, `"input": [{"type": "reasoning", "summary": []}, {"type": "function_call", "name": "clock", "arguments": "{}"},
			{"type": "function_call_output", "output": "noon"}], "text": {"format": {"type": "json_schema", "schema": {"const": 12}}}`, tools).
			expect("@reverse.0.response.output.1.content.0.text", `"12"`)
	}
}
