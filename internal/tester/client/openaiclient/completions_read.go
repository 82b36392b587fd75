package openaiclient

import (
	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/tester/client/core"
	"github.com/inferpace/inferpace/loadtest/record"
)

// readCompletion reads a chunk, or a whole reply, of either kind of completion. It is the hot path: it passes over the text once.
func readCompletion(x *core.Exchange, name, data string) error {
	switch {
	case name == trtllmEvent:
		readTRTLLMEvent(x, data)
		return nil
	case x.Ended():
		return nil
	case core.IsDone(data):
		x.Done()
		return nil
	}
	chunk, err := core.ParseJSON(data)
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
			if core.IsError(value) {
				err = core.ServerError(value)
				return false
			}
		case "object":
			if value.Str == "error" {
				err = core.ServerError(chunk)
				return false
			}
		default:
			readTimings(x, key.Str, value, chunk)
		}
		return true
	})
	switch {
	case !usage.IsObject():
	case len(x.Request.Prompts) > 1:
		readBatchUsage(x, chunk, choices.Array(), usage)
	default:
		readUsage(x, usage)
	}
	if x.ArrivedWhole() {
		x.Done()
	}
	return err
}

// readBatchUsage allows for usage that covers one prompt of several. In a stream, that is so beside a choice.
// In llama.cpp's whole replies it is the first prompt's, and no use. Its timings are one prompt's too.
func readBatchUsage(x *core.Exchange, chunk gjson.Result, choices []gjson.Result, usage gjson.Result) {
	isLlamaCpp := !x.HasMockTimings() && chunk.Get("timings").Exists()
	if isLlamaCpp {
		x.Server, x.Tokens.Cached, x.Tokens.VerifySteps = nil, nil, 0
	}
	switch {
	case len(choices) == 1:
		x.ChoiceTokens(int(choices[0].Get("index").Int()), int(usage.Get("prompt_tokens").Int()), int(usage.Get("completion_tokens").Int()))
	case !isLlamaCpp:
		readUsage(x, usage)
	}
}

func readUsage(x *core.Exchange, usage gjson.Result) {
	x.ReadUsage(core.Usage{
		Input:     int(usage.Get("prompt_tokens").Int()),
		Output:    int(usage.Get("completion_tokens").Int()),
		Reasoning: int(usage.Get("completion_tokens_details.reasoning_tokens").Int()),
		Total:     int(usage.Get("total_tokens").Int()),
	})
	x.CachedTokens(usage.Get("prompt_tokens_details.cached_tokens"))
	readGroq(x, usage)
}

func readChoices(x *core.Exchange, choices gjson.Result) (err error) {
	if !choices.IsArray() {
		return nil
	}
	choices.ForEach(func(_, choice gjson.Result) bool {
		err = readChoice(x, choice)
		return err == nil
	})
	return err
}

func readChoice(x *core.Exchange, choice gjson.Result) error {
	var (
		index, ids     int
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
			ids = int(value.Get("#").Int())
		}
		return true
	})
	x.OutputIDs(index, ids)
	if delta.IsObject() {
		readDelta(x, index, delta)
	} else {
		x.Output(index, core.Answer, text)
	}
	if x.Request.Sampling.Logprobs {
		readLogprobs(x, index, logprob)
	}
	switch reason {
	case "":
		// A message with a role opens the reply. SGLang sends the key, as null, with every token.
		if delta.Get("role").Str == "" {
			x.Blank(index)
		}
	case "error", "abort":
		if message := core.MessageOf(choice); message != "" {
			return core.Fail(record.KindServer, "%s", message)
		}
		return core.Fail(record.KindServer, "the server ended the reply with finish_reason %q", reason)
	default:
		x.Finish(index, reason)
	}
	return nil
}

func readDelta(x *core.Exchange, index int, delta gjson.Result) {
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
	x.Output(index, core.Reasoning, thought)
	x.Output(index, core.Answer, content)
	if calls.IsArray() {
		readChatCalls(x, index, calls)
	}
}

// readParts reads content that is a list, as Mistral's and Databricks's reasoning models send it.
func readParts(x *core.Exchange, index int, parts gjson.Result) {
	for _, part := range parts.Array() {
		for _, thought := range append(part.Get("thinking").Array(), part.Get("summary").Array()...) {
			x.Output(index, core.Reasoning, thought.Str+thought.Get("text").Str)
		}
		x.Output(index, core.Answer, part.Get("text").Str)
	}
}

func readCall(x *core.Exchange, index int, function gjson.Result) {
	if function.Get("name").Str != "" {
		x.MarkOutput(index)
	}
	x.Output(index, core.ToolCall, function.Get("arguments").Str)
}

// readLogprobs takes both shapes on both routes, since llama.cpp answers text completions in the chat shape.
func readLogprobs(x *core.Exchange, index int, logprobs gjson.Result) {
	readTokenLogprobs(x, index, logprobs.Get("content"))
	values := logprobs.Get("token_logprobs").Array()
	for i, token := range logprobs.Get("tokens").Array() {
		if i < len(values) {
			x.Logprob(index, token.Str, values[i].Num)
		}
	}
}

func readTokenLogprobs(x *core.Exchange, index int, entries gjson.Result) {
	for _, entry := range entries.Array() {
		x.Logprob(index, entry.Get("token").Str, entry.Get("logprob").Num)
	}
}
