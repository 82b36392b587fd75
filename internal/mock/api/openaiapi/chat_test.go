package openaiapi_test

import "testing"

func TestChatEchoesTheAssistantsLastMessage(t *testing.T) {
	c := connect(t)
	const begun = `"max_tokens": 3, "messages": [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Well, "}]`
	rest := c.post(chatRoute, begun).Get("choices.0.message.content").Str
	c.post(chatRoute, begun, `"echo": true`).expect("choices.0.message.content", `"Well, `+rest+`"`, "usage.completion_tokens", "3")
	streamed := c.post(chatRoute, begun, `"echo": true, "stream": true`)
	streamed.expect("0.choices.0.delta", `{"role":"assistant","content":""}`, "1.choices.0.delta", `{"content":"Well, "}`)
	if got := streamed.joined("#.choices.0.delta.content"); got != "Well, "+rest {
		t.Errorf("streamed %q", got)
	}
	c.post(chatRoute, hello, `"echo": true`).expect("choices.0.message", c.post(chatRoute, hello).Get("choices.0.message").Raw)
}

func TestFunctionsAreCalledOnlyInOpenAIsDialect(t *testing.T) {
	const functions = `"functions": [{"name": "weather", "parameters": {"properties": {"days": {"const": 3}}, "required": ["days"]}}]`
	c := connect(t, inDialect("openai"))
	whole := c.post(chatRoute, hello, functions)
	whole.expect("choices.0.finish_reason", `"function_call"`, "choices.0.message.content", "null", "choices.0.message.tool_calls", "",
		"choices.0.message.function_call.name", `"weather"`, "choices.0.message.function_call.arguments.@fromstr.days", "3")
	streamed := c.post(chatRoute, hello, functions, `"stream": true`)
	streamed.expect("#.choices.0.delta.function_call.name", `["weather"]`)
	if got := streamed.joined("#.choices.0.delta.function_call.arguments"); got != whole.Get("choices.0.message.function_call.arguments").Str {
		t.Errorf("streamed %q", got)
	}
	c.post(chatRoute, hello, functions, `"function_call": {"name": "weather"}`).
		expect("choices.0.finish_reason", `"stop"`, "choices.0.message.function_call.name", `"weather"`)
	c.post(chatRoute, hello, functions, `"function_call": "none"`).expect("choices.0.finish_reason", `"stop"`, "choices.0.message.function_call", "")
	connect(t).post(chatRoute, hello, functions).expect("choices.0.finish_reason", `"stop"`, "choices.0.message.function_call", "")
}

func TestStreamIntervalGathersTokensAfterTheFirst(t *testing.T) {
	c := connect(t)
	const ask = `"prompt": "Hi", "max_tokens": 10, "stream": true, "return_token_ids": true`
	c.post(textRoute, ask, `"stream_interval": 4`).expect("#.choices.0.token_ids.#", "[1,4,4,1]")
	c.post(textRoute, ask, `"stream_interval": 4, "inferpace": "output_method=buffer, buffer_size=3"`).expect("#.choices.0.token_ids.#", "[3,3,3,1]")
	c.post(textRoute, ask, `"stream_interval": 0`).expect("error.param", `"stream_interval"`)
}

func TestAGrammarShapesTheReply(t *testing.T) {
	connect(t).post(chatRoute, hello, `"structured_outputs": {"grammar": "root ::= \"yes\""}`).expect("choices.0.message.content", `"yes"`)
	connect(t).post(chatRoute, hello, `"structured_outputs": {"grammar": "start: \"yes\""}`).expect("choices.0.finish_reason", `"stop"`)
}

func TestAChatCanBeEmbedded(t *testing.T) {
	c := connect(t)
	c.post("/v1/embeddings", hello, `"dimensions": 4`).
		expect("data.#.embedding.#", "[4]", "usage.prompt_tokens", c.post(chatRoute, hello).Get("usage.prompt_tokens").Raw)
}
