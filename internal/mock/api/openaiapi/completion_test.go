package openaiapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/inferpace/inferpace/mockserver/config"
)

func TestChunkOrder(t *testing.T) {
	says := func(c *config.Config) { c.ReplyText = "one two" }
	connect(t, says).post(chatRoute, hello, withUsage).expect(
		"#.choices.0.delta", `[{"role":"assistant","content":""},{"content":"one"},{"content":" two"}]`,
		"#.choices.0.finish_reason", `[null,null,"stop"]`,
		"#.usage.completion_tokens", "[2]", "0.usage", "", "3.choices", "[]", "4", `"DONE"`,
		"2.inferpace.tokens", "2", "3.inferpace.tokens", "2", "3.metrics.@keys.#", "5",
	)
	connect(t, says, inDialect("openai")).post(chatRoute, hello, withUsage).expect(
		"#.choices.0.delta", `[{"role":"assistant","content":""},{"content":"one"},{"content":" two"},{}]`,
		"#.choices.0.finish_reason", `[null,null,null,"stop"]`,
		"0.usage", "null", "4.choices", "[]", "5", `"DONE"`, "3.inferpace.tokens", "2", "4.metrics", "",
	)
}

func TestNothingIsSentBeforeTheFirstToken(t *testing.T) {
	c := connect(t)
	body := `{` + hello + `, "stream": true, "inferpace": {"ttft": "1h"}}`
	response, err := http.Post(c.url+chatRoute, "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	received := response.Body
	read := make(chan int)
	go func() {
		n, _ := received.Read(make([]byte, 1))
		read <- n
	}()
	c.post(chatRoute, hello).expect("usage.completion_tokens", "128")
	c.send(http.MethodGet, "/load", "").expect("server_load", "1")
	response.Body.Close()
	if <-read > 0 {
		t.Error("the stream began before its first token")
	}
}

func TestWholeAndStreamedRepliesAgree(t *testing.T) {
	for _, dialect := range []string{"vllm", "openai"} {
		c := connect(t, inDialect(dialect))
		for route, paths := range map[string][2]string{chatRoute: {"message.content", "delta.content"}, textRoute: {"text", "text"}} {
			request := hello + `, "prompt": "Hello", "max_tokens": 10, "n": 2, "seed": 7`
			whole := c.post(route, request)
			for _, options := range []string{`"stream": true`, withUsage, withUsage + `, "inferpace": {"output_method": "buffer", "buffer_size": 4}`} {
				streamed := c.post(route, request, options)
				for i := range 2 {
					got := streamed.joined(fmt.Sprintf("#(choices.0.index==%d)#.choices.0.%s", i, paths[1]))
					if want := whole.Get(fmt.Sprintf("choices.%d.%s", i, paths[0])).Str; got != want || got == "" {
						t.Errorf("%s, %s, %s: streamed %q, whole %q", dialect, route, options, got, want)
					}
				}
				usage := "[]"
				if strings.Contains(options, "usage") {
					usage = "[" + whole.Get("usage").Raw + "]"
				}
				streamed.expect("#(usage.total_tokens>0)#.usage", usage, `#(choices.0.finish_reason=="length")#|#`, "2")
			}
			other := c.post(route, request, `"seed": 8`)
			if texts := "choices.#." + paths[0]; other.joined(texts) == whole.joined(texts) {
				t.Errorf("%s: another seed gave the same text", route)
			}
		}
	}
}

func TestLimitsAndStops(t *testing.T) {
	c := connect(t, func(c *config.Config) { c.ReplyTokens = 50 })
	for limit, tokens := range map[string]string{
		`"max_tokens": 3`: "3", `"max_completion_tokens": 3`: "3", `"max_tokens": 9, "max_completion_tokens": 3`: "3",
		`"max_tokens": 3.0`: "3", `"max_tokens": "60", "ignore_eos": "true"`: "60", `"max_tokens": 60, "min_tokens": 60`: "60",
	} {
		c.post(chatRoute, hello, limit).expect("usage.completion_tokens", tokens, "choices.0.finish_reason", `"length"`)
	}
	c.post(chatRoute, hello, `"max_tokens": null, "stop": null, "tools": [], "user": "u", "logit_bias": {}`).
		expect("usage.completion_tokens", "50", "choices.0.finish_reason", `"stop"`, "choices.0.stop_reason", "null")
	c.post(textRoute, `"prompt": "Hello"`).expect("usage.completion_tokens", "16")

	echo := connect(t, func(c *config.Config) { c.ReplyEcho = true })
	echo.post(textRoute, `"prompt": "a b. c", "stop": "."`).expect("choices.0.text", `"a b"`, "choices.0.stop_reason", `"."`)
	echo.post(textRoute, `"prompt": "a b. c", "stop_token_ids": [13]`).expect("choices.0.text", `"a b"`, "choices.0.stop_reason", "13")
}

func TestContinuousUsage(t *testing.T) {
	connect(t).post(chatRoute, hello, `"max_tokens": 3, "stream": true, "stream_options": {"include_usage": true, "continuous_usage_stats": true}`).
		expect("#.usage.completion_tokens", "[0,1,2,3,3]", "#.usage.total_tokens", "[6,7,8,9,9]")
}

func TestPromptForms(t *testing.T) {
	c := connect(t)
	const echoOnly = `"echo": true, "max_tokens": 0, "n": 2`
	for _, prompt := range []string{`"Hello world"`, `["Hello world"]`, `[9906, 1917]`, ` [ [9906, 1917]]`} {
		c.post(textRoute, `"prompt": `+prompt, echoOnly).expect("choices.#.text", `["Hello world","Hello world"]`, "usage.prompt_tokens", "2")
	}
	for _, prompts := range []string{`["Hello", " world"]`, `[[9906], [1917]]`} {
		c.post(textRoute, `"prompt": `+prompts, echoOnly).expect(
			"choices.#.text", `["Hello","Hello"," world"," world"]`, "choices.#.index", "[0,1,2,3]", "usage.prompt_tokens", "2", "metrics", "")
	}
	c.post(textRoute, `"prompt": "a b c", "truncate_prompt_tokens": 2`, echoOnly).expect("choices.0.text", `" b c"`)
}

func TestLogprobs(t *testing.T) {
	c := connect(t, func(c *config.Config) { c.ReplyText = "é the end" })
	c.post(chatRoute, hello, `"logprobs": true, "top_logprobs": 20`).expect(
		"choices.0.logprobs.content.#.token", `["é"," the"," end"]`, "choices.0.logprobs.content.0.bytes", "[195,169]",
		"choices.0.logprobs.content.1.top_logprobs.#", "20", `choices.0.logprobs.content.1.top_logprobs.#(token==" the")#|#`, "1",
	)
	const scored = `"prompt": "Hello world", "echo": true, "logprobs": 2`
	whole := c.post(textRoute, scored)
	whole.expect(
		"choices.0.logprobs.tokens", `["Hello"," world","é"," the"," end"]`, "choices.0.logprobs.text_offset", "[0,5,11,12,16]",
		"choices.0.logprobs.token_logprobs.0", "null", "choices.0.logprobs.top_logprobs.2.@keys.#", "2",
		"choices.0.logprobs.top_logprobs.2.é", whole.Get("choices.0.logprobs.token_logprobs.2").Raw,
	)
	streamed := c.post(textRoute, scored, `"stream": true`)
	for _, column := range []string{"tokens", "text_offset", "token_logprobs", "top_logprobs"} {
		streamed.expect("#.choices.0.logprobs."+column+"|@flatten", whole.Get("choices.0.logprobs."+column).Raw)
	}
}

func TestTokenIDsDecodeToTheText(t *testing.T) {
	c := connect(t)
	streamed := c.post(chatRoute, hello, `"stream": true, "return_token_ids": true`)
	ids := streamed.Get("#.choices.0.token_ids|@flatten").Raw
	if text := c.post("/detokenize", `"tokens": `+ids).Get("prompt").Str; text != streamed.joined("#.choices.0.delta.content") {
		t.Errorf("the ids decode to %q", text)
	}
	c.post("/tokenize", hello).expect("tokens", streamed.Get("0.prompt_token_ids").Raw, "count", "6", "token_strs", "null")
	c.post(textRoute, `"prompt": "Hello", "return_token_ids": true`).expect("choices.0.prompt_token_ids", "[9906]", "choices.0.token_ids.#", "16")
}

func TestReasoning(t *testing.T) {
	c := connect(t, func(c *config.Config) { c.ReasoningTokens, c.ReplyTokens = 2, 1 })
	c.post(chatRoute, hello, withUsage).expect(
		"#.choices.0.delta.reasoning|#", "2", "3.choices.0.delta.@keys", `["content"]`, "4.usage.completion_tokens_details.reasoning_tokens", "2")
	c.post(chatRoute, hello, `"reasoning_effort": "high"`).expect("usage.completion_tokens", "65")
	c.post(chatRoute, hello, `"max_tokens": 2`).expect("choices.0.message.content", "null", "choices.0.finish_reason", `"length"`)
	for _, off := range []string{`"reasoning_effort": "none"`, `"include_reasoning": false`, `"chat_template_kwargs": {"enable_thinking": false}`} {
		c.post(chatRoute, hello, off).expect("usage.completion_tokens", "1", "choices.0.message.reasoning", "")
	}
}

func TestToolCalls(t *testing.T) {
	c := connect(t)
	const ask = `"messages": [{"role": "user", "content": "weather and clock"}]`
	streamed := c.post(chatRoute, ask, twoTools, `"stream": true`)
	const calls = "#.choices.0.delta.tool_calls.0|"
	streamed.expect(calls+"#.index", "[0,0,0,0,0,0,1]", calls+"#.id|#", "2", calls+"#.function.name", `["weather","clock"]`,
		`#(choices.0.finish_reason=="tool_calls")#|#`, "1")
	if got := streamed.joined(calls + "#.function.arguments"); got != `{"days": 3}{}` {
		t.Errorf("the arguments are %s", got)
	}
	const called = "choices.0.message.tool_calls.#.function.name"
	for choice, want := range map[string][2]string{
		`"tool_choice": "required"`:    {`["weather","clock"]`, `"tool_calls"`},
		`"parallel_tool_calls": false`: {`["weather"]`, `"tool_calls"`},
		`"tool_choice": "none"`:        {"", `"stop"`},
		`"tool_choice": {"type": "function", "function": {"name": "clock"}}`:                                                      {`["clock"]`, `"stop"`},
		`"tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [{"function": {"name": "clock"}}]}}`: {`["clock"]`, `"tool_calls"`},
		`"messages": [{"role": "assistant", "content": null}, {"role": "tool", "content": "weather"}]`:                            {"", `"stop"`},
	} {
		c.post(chatRoute, ask, twoTools, choice).expect(called, want[0], "choices.0.finish_reason", want[1])
	}
}

func TestStructuredOutput(t *testing.T) {
	c := connect(t)
	for constraint, want := range map[string]string{
		`"response_format": {"type": "json_schema", "json_schema": {"name": "x", "schema": {"enum": [[1]]}}}`: "[1]",
		`"response_format": {"type": "json_object"}`:                                                          `{"`,
		`"structured_outputs": {"json": "{\"const\": 5}"}`:                                                    "5",
		`"structured_outputs": {"choice": ["yes"]}`:                                                           "yes",
		`"structured_outputs": {"regex": "id-\\d+"}`:                                                          "id-",
	} {
		if got := c.post(chatRoute, hello, constraint); !strings.HasPrefix(got.Get("choices.0.message.content").Str, want) {
			t.Errorf("%s: got %s", constraint, got.body)
		}
	}
}

func TestMediaAreCounted(t *testing.T) {
	c := connect(t)
	const media = `"messages": [{"role": "user", "content": ["Hello",
		{"type": "image_url", "image_url": {"url": "https://images.invalid/a.png", "detail": "low"}},
		{"type": "input_audio", "input_audio": {"data": "UklGRg==", "format": "wav"}}]}]`
	c.post(chatRoute, media).expect("usage.prompt_tokens", "518")
	c.post("/tokenize", media).expect("count", "518")
}

func TestCachedTokens(t *testing.T) {
	c := connect(t, func(c *config.Config) { c.PrefixCache = true })
	const cached = "usage.prompt_tokens_details.cached_tokens"
	prompt := `"prompt": "` + strings.Repeat(" a", 40) + `"`
	c.post(textRoute, prompt, `"n": 2`).expect(cached, "0")
	c.post(textRoute, prompt, `"n": 2`).expect(cached, "32", "usage.prompt_tokens", "40")
	c.post(textRoute, prompt, withUsage).expect("#."+cached, "[32]")
	c.post(textRoute, prompt, `"cache_salt": "mine"`).expect(cached, "0")
	c.post("/reset_prefix_cache").expect("success", "true")
	c.post(textRoute, prompt).expect(cached, "0")

	said := c.post(chatRoute, hello).Get("choices.0.message").Raw
	c.post(chatRoute, `"messages": [{"role": "user", "content": "Hello"}, `+said+`, {"role": "user", "content": "More"}]`).expect(cached, "128")
}

func TestRequestIDs(t *testing.T) {
	c := connect(t)
	c.post(textRoute, `"prompt": "a", "request_id": "in-body"`).expect("id", `"cmpl-in-body"`, "inferpace.id", `"in-body"`)
	got := c.send(http.MethodPost, chatRoute, `{`+hello+`, "request_id": "in-body", "stream": true}`, "X-Request-Id", `a"b`)
	if got.expect("0.id", `"chatcmpl-a\"b"`); got.header.Get("X-Request-Id") != `a"b` {
		t.Errorf("the headers are %v", got.header)
	}
}

func TestPromptLogprobs(t *testing.T) {
	c := connect(t)
	c.post("/v1/completions", `"prompt": [5, 6, 7], "prompt_logprobs": 2`).expect(
		"choices.0.prompt_logprobs.#", "3", "choices.0.prompt_logprobs.0", "null",
		"choices.0.prompt_logprobs.1.@keys", `["6","7"]`, "choices.0.prompt_logprobs.1.6.[rank,decoded_token]", `[1,"'"]`)
	c.post(chatRoute, hello, `"max_tokens": 1, "prompt_logprobs": 0`).expect("prompt_logprobs.1.@values.#", "1")
	c.post(chatRoute, hello, `"stream": true, "prompt_logprobs": 1`).expect("error.param", `"prompt_logprobs"`)
}
