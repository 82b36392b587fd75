package openaiclient_test

import (
	"encoding/json"
	"testing"

	"github.com/tidwall/gjson"

	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
	"github.com/inferpace/inferpace/internal/text/prompt"
)

var twoCalls = []prompt.ToolCall{{ID: "a", Name: "f", Arguments: "[1]"}, {ID: "b", Name: "g", Arguments: "[2]"}}

func TestToolCallsArePutTogether(t *testing.T) {
	const (
		first  = `"id":"a","function":{"name":"f","arguments":"[1]"}`
		second = `"id":"b","function":{"name":"g","arguments":"[2]"}`
	)
	for _, c := range []struct{ name, api, response string }{
		{"interleaved", "openai-chat", Delta(`"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"["}}]`) +
			Delta(`"tool_calls":[{"index":1,`+second+`}]`) +
			Delta(`"tool_calls":[{"index":0,"function":{"arguments":"1]"}}]`) + Data("[DONE]")},
		{"at one index", "openai-chat", Delta(`"tool_calls":[{"index":0,`+first+`}]`) +
			Delta(`"tool_calls":[{"index":0,`+second+`}]`) + Data("[DONE]")},
		{"whole", "openai-chat", `{"choices":[{"message":{"tool_calls":[{` + first + `},{` + second + `}]}}]}`},
		{"responses", "openai-responses", Data(`{"type":"response.function_call_arguments.delta","delta":"[1]"}`) +
			Data(`{"type":"response.completed","response":{"output":[{"type":"reasoning"},%s,%s]}}`,
				`{"type":"function_call","id":"item","call_id":"a","name":"f","arguments":"[1]"}`,
				`{"type":"function_call","id":"item","call_id":"b","name":"g","arguments":"[2]"}`)},
	} {
		r := Play(t, NewEndpoint(c.api), NewRequest(), Scripted(At(1, c.response)))
		WantSuccess(t, r)
		Same(t, c.name, r.ToolCalls, twoCalls)
	}
}

func TestToolCallsAndResultsAreSent(t *testing.T) {
	for _, c := range []struct{ api, key, want string }{
		{"openai-chat", "messages", `[
			{"role":"assistant","content":"so","tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"[1]"}}]},
			{"role":"tool","content":"noon","tool_call_id":"a"}]`},
		{"openai-responses", "input", `[
			{"content":"so","role":"assistant"},
			{"arguments":"[1]","call_id":"a","name":"f","type":"function_call"},
			{"call_id":"a","output":"noon","type":"function_call_output"}]`},
	} {
		r := NewRequest()
		r.Prompts[0].Messages = []prompt.Message{
			{Role: "assistant", Content: "so", ToolCalls: twoCalls[:1]},
			{Role: "tool", Content: "noon", ToolCallID: "a"},
		}
		sent := gjson.GetBytes(SentBody(t, NewEndpoint(c.api), r), c.key)
		Same(t, c.api, json.RawMessage(sent.Raw), json.RawMessage(c.want))
	}
}
