package client

import (
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/openai"
)

// chat speaks /v1/chat/completions.
type chat struct {
	openAI
	to       *url.URL
	limitKey string
}

func newChat(c *Client) (adapter, error) {
	// OpenAI's reasoning models refuse the old name, and several other servers ignore the new one.
	limitKey := "max_tokens"
	if host := c.base.Hostname(); strings.HasSuffix(host, ".openai.com") || strings.HasSuffix(host, ".azure.com") {
		limitKey = "max_completion_tokens"
	}
	o := openAI{c}
	return chat{o, o.route("/chat/completions"), limitKey}, nil
}

func (a chat) prepare(r *Request) (sender, error) {
	body, given := a.newBody(r, "messages")
	if !given {
		body["messages"] = chatMessages(r.Prompts[0])
	}
	if r.Sampling.Logprobs {
		body["logprobs"] = true
	}
	a.setLength(body, a.limitKey, r.Prompts[0].OutputTokens)
	return a.sendCompletion(a.to, r, body)
}

// chatMessages gives a prompt's turns. Its images come before the last one's text.
func chatMessages(p prompt.Prompt) []openai.Message {
	messages := make([]openai.Message, len(p.Messages))
	for i, message := range p.Messages {
		var content openai.Content
		if i == len(p.Messages)-1 {
			for _, image := range imageURLs(p) {
				content = append(content, openai.Part{Type: "image_url", ImageURL: &openai.Link{URL: image}})
			}
		}
		messages[i] = openai.Message{Role: message.Role, Content: append(content, openai.Part{Type: "text", Text: message.Content})}
	}
	return messages
}

// completions speaks /v1/completions.
type completions struct {
	openAI
	to *url.URL
}

func newCompletions(c *Client) (adapter, error) {
	o := openAI{c}
	return completions{o, o.route("/completions")}, nil
}

func (a completions) prepare(r *Request) (sender, error) {
	texts := make([]string, len(r.Prompts))
	for i, p := range r.Prompts {
		if len(p.Images) > 0 {
			return nil, settings.Invalid("api", "openai-completions takes no images: use openai-chat")
		}
		texts[i] = plainText(p)
	}
	body, given := a.newBody(r, "prompt")
	if len(texts) > 1 {
		body["prompt"] = texts
	} else if !given {
		body["prompt"] = texts[0]
	}
	if r.Sampling.Logprobs {
		body["logprobs"] = 1
	}
	a.setLength(body, "max_tokens", r.Prompts[0].OutputTokens)
	return a.sendCompletion(a.to, r, body)
}

func (o openAI) sendCompletion(u *url.URL, r *Request, body map[string]any) (sender, error) {
	if r.Sampling.JSON {
		body["response_format"] = map[string]any{"type": "json_object"}
	}
	if o.endpoint.Stream {
		merge(body, map[string]any{"stream_options": map[string]any{"include_usage": true}})
	} else {
		delete(body, "stream_options")
	}
	return o.sendTo(u, r, body, readCompletion)
}

// readCompletion reads a chunk, or a whole reply, of either kind of completion. It is the hot path: it passes over the text once.
func readCompletion(x *exchange, name, data string) error {
	switch {
	case name == trtllmEvent:
		x.readTRTLLMEvent(data)
		return nil
	case x.ended:
		return nil
	case isDone(data):
		x.done()
		return nil
	}
	chunk, err := parseJSON(data)
	if err != nil {
		return err
	}
	var choices, usage gjson.Result
	chunk.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "choices":
			choices, err = value, readChoices(x, value)
		case "usage":
			usage = value
		case "error":
			if isError(value) {
				err = serverError(value)
				return false
			}
		case "object":
			if value.Str == "error" {
				err = serverError(chunk)
				return false
			}
		default:
			x.readTimings(key.Str, value, chunk)
		}
		return true
	})
	switch {
	case !usage.IsObject():
	case len(x.choices) > 1:
		readBatchUsage(x, chunk, choices.Array(), usage)
	default:
		readUsage(x, usage)
	}
	if x.arrivedWhole {
		x.done()
	}
	return err
}

// readBatchUsage allows for usage that covers one prompt of several. In a stream, that is so beside a choice.
// In llama.cpp's whole replies it is the first prompt's, and no use. Its timings are one prompt's too.
func readBatchUsage(x *exchange, chunk gjson.Result, choices []gjson.Result, usage gjson.Result) {
	isLlamaCpp := !x.hasMockTimings() && chunk.Get("timings").Exists()
	if isLlamaCpp {
		x.Server, x.Tokens.Cached, x.Tokens.VerifySteps = nil, nil, 0
	}
	switch {
	case len(choices) == 1:
		x.choiceTokens(int(choices[0].Get("index").Int()), int(usage.Get("prompt_tokens").Int()), int(usage.Get("completion_tokens").Int()))
	case !isLlamaCpp:
		readUsage(x, usage)
	}
}

func readUsage(x *exchange, usage gjson.Result) {
	x.inputTokens(int(usage.Get("prompt_tokens").Int()))
	x.outputTokens(int(usage.Get("completion_tokens").Int()))
	x.cachedTokens(usage.Get("prompt_tokens_details.cached_tokens"))
	x.counts.reasoning = int(usage.Get("completion_tokens_details.reasoning_tokens").Int())
	x.readGroq(usage)
}

func readChoices(x *exchange, choices gjson.Result) (err error) {
	if !choices.IsArray() {
		return nil
	}
	choices.ForEach(func(_, choice gjson.Result) bool {
		err = readChoice(x, choice)
		return err == nil
	})
	return err
}

func readChoice(x *exchange, choice gjson.Result) error {
	var (
		index          int
		text, reason   string
		delta, logprob gjson.Result
	)
	choice.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "index":
			index = int(value.Int())
		case "delta", "message":
			if value.IsObject() {
				delta = value
			}
		case "text":
			text = value.Str
		case "finish_reason":
			reason = value.Str
		case "logprobs":
			logprob = value
		case "token_ids":
			x.outputIDs(int(value.Get("#").Int()))
		}
		return true
	})
	if delta.IsObject() {
		readDelta(x, index, delta)
	} else {
		x.output(index, answer, text)
	}
	if x.request.Sampling.Logprobs {
		readLogprobs(x, index, logprob)
	}
	switch reason {
	case "":
	case "error", "abort":
		if message := messageOf(choice); message != "" {
			return fail(record.KindServer, "%s", message)
		}
		return fail(record.KindServer, "the server ended the reply with finish_reason %q", reason)
	default:
		x.finish(index, reason)
	}
	return nil
}

func readDelta(x *exchange, index int, delta gjson.Result) {
	var thought, content string
	var calls gjson.Result
	delta.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "reasoning", "reasoning_content": // some servers send the same text under both
			if value.Str != "" {
				thought = value.Str
			}
		case "content", "refusal":
			content += value.Str
			if value.IsArray() {
				readParts(x, index, value)
			}
		case "tool_calls":
			calls = value
		case "function_call": // the older form
			readCall(x, index, value)
		}
		return true
	})
	x.output(index, reasoning, thought)
	x.output(index, answer, content)
	if calls.IsArray() {
		for _, call := range calls.Array() {
			readCall(x, index, call.Get("function"))
		}
	}
}

// readParts reads content that is a list, as Mistral's and Databricks's reasoning models send it.
func readParts(x *exchange, index int, parts gjson.Result) {
	for _, part := range parts.Array() {
		for _, thought := range append(part.Get("thinking").Array(), part.Get("summary").Array()...) {
			x.output(index, reasoning, thought.Str+thought.Get("text").Str)
		}
		x.output(index, answer, part.Get("text").Str)
	}
}

func readCall(x *exchange, index int, function gjson.Result) {
	if function.Get("name").Str != "" {
		x.markOutput()
	}
	x.output(index, toolCall, function.Get("arguments").Str)
}

// readLogprobs takes both shapes on both routes, since llama.cpp answers text completions in the chat shape.
func readLogprobs(x *exchange, index int, logprobs gjson.Result) {
	readTokenLogprobs(x, index, logprobs.Get("content"))
	values := logprobs.Get("token_logprobs").Array()
	for i, token := range logprobs.Get("tokens").Array() {
		if i < len(values) {
			x.logprob(index, token.Str, values[i].Num)
		}
	}
}

func readTokenLogprobs(x *exchange, index int, entries gjson.Result) {
	for _, entry := range entries.Array() {
		x.logprob(index, entry.Get("token").Str, entry.Get("logprob").Num)
	}
}
