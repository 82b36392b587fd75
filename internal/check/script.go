package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/inferpace/inferpace/internal/wire/takeover"
)

// script is a known reply. The zero script is an empty one.
type script struct {
	// reasoningKey is the name that reasoning goes under.
	reasoningKey string
	// reasoning and text have a piece for each event.
	reasoning, text []string
	calls           []toolCall
	// finish is stop, unless it is set.
	finish string
}

type toolCall struct{ id, name, arguments string }

// usage is token counts.
type usage struct{ prompt, cached, completion, total int64 }

// scriptedUsage ends every reply. No gateway could arrive at these figures by counting for itself.
var scriptedUsage = usage{prompt: 1234, cached: 1024, completion: 77, total: 1311}

const doneEvent = "data: [DONE]\n\n"

func says(text ...string) script { return script{text: text} }

func (s script) fullText() string { return strings.Join(s.text, "") }

func (s script) finishReason() string { return cmp.Or(s.finish, "stop") }

func (s script) deltas() []object {
	deltas := []object{{"role": "assistant", "content": ""}}
	for _, piece := range s.reasoning {
		deltas = append(deltas, object{s.reasoningKey: piece})
	}
	for _, piece := range s.text {
		deltas = append(deltas, object{"content": piece})
	}
	for i, call := range s.calls {
		head := object{"index": i, "id": call.id, "type": "function", "function": object{"name": call.name, "arguments": ""}}
		deltas = append(deltas, object{"tool_calls": []object{head}})
		for piece := range slices.Chunk([]rune(call.arguments), 7) {
			more := object{"index": i, "function": object{"arguments": string(piece)}}
			deltas = append(deltas, object{"tool_calls": []object{more}})
		}
	}
	return deltas
}

// whole is the reply for a gateway that asks for no stream.
func (s script) whole(a *attempt) []byte {
	message := object{"role": "assistant", "content": s.fullText()}
	if s.reasoning != nil {
		message[s.reasoningKey] = strings.Join(s.reasoning, "")
	}
	var calls []object
	for _, call := range s.calls {
		calls = append(calls, object{"id": call.id, "type": "function", "function": object{"name": call.name, "arguments": call.arguments}})
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	body := a.envelope("chat.completion", object{"index": 0, "message": message, "finish_reason": s.finishReason()})
	body["usage"] = scriptedUsage.object()
	return body.encode()
}

func (u usage) object() object {
	return object{
		"prompt_tokens": u.prompt, "completion_tokens": u.completion, "total_tokens": u.total,
		"prompt_tokens_details": object{"cached_tokens": u.cached},
	}
}

func (u usage) String() string {
	return fmt.Sprintf("%d prompt tokens (%d cached) + %d = %d", u.prompt, u.cached, u.completion, u.total)
}

func (a *attempt) envelope(kind string, choices ...object) object {
	return object{
		"id": fmt.Sprintf("chatcmpl-check-%d", a.number), "object": kind, "created": 1_700_000_000,
		"model": a.request.Get("model").Str, "choices": append([]object{}, choices...),
	}
}

func (a *attempt) event(delta object, finishReason any) []byte {
	return frame(a.envelope("chat.completion.chunk", object{"index": 0, "delta": delta, "finish_reason": finishReason}))
}

func (a *attempt) token(text string) []byte { return a.event(object{"content": text}, nil) }

// ending is the events that close a stream. As on a real server, usage is among them only if the request asked for it.
func (a *attempt) ending(s script) []byte {
	events := a.event(object{}, s.finishReason())
	if a.request.Get("stream_options.include_usage").Bool() {
		last := a.envelope("chat.completion.chunk")
		last["usage"] = scriptedUsage.object()
		events = append(events, frame(last)...)
	}
	return append(events, doneEvent...)
}

func frame(o object) []byte { return fmt.Appendf(nil, "data: %s\n\n", o.encode()) }

// refusal is an error that the backend gives in place of a reply, or of the rest of one.
type refusal struct {
	status, retryAfter int
	kind, message      string
}

func (r refusal) object() object {
	return object{"error": object{"message": r.message, "type": r.kind, "param": nil, "code": r.status}}
}

// shortestRetryAfter is what a retry is told, so that a gateway that obeys it does not use up the check's time.
const shortestRetryAfter = 1

func (r refusal) step(isRetry bool) takeover.Step {
	step := takeover.Step{Status: r.status, RetryAfter: r.retryAfter, Data: r.object().encode(), End: true}
	if isRetry {
		step.RetryAfter = min(r.retryAfter, shortestRetryAfter)
	}
	return step
}
