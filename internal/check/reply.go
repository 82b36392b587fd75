package check

import (
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tmaxmax/go-sse"

	"github.com/inferpace/inferpace/internal/tester/client/core"
)

// These bounds lie far above all that a point sends.
const (
	longestMessage = 64 << 10
	longestStream  = 16 << 20
	mostToolCalls  = 16
)

// reply is what the client got, read as OpenAI's own clients read it.
type reply struct {
	status     int
	retryAfter string
	// refusal is the body that came with a status other than 200.
	refusal string

	text, reasoning, finish string
	calls                   []toolCall
	usage                   *usage
	// errorEvent is the first event that would make a client raise an error: one that reports one, or is not JSON.
	errorEvent string
	// done says that [DONE] arrived.
	done bool

	ended bool
	// broken is the failure of the connection, if it failed.
	broken error
}

// isError says whether a client can tell that something went wrong, without looking for what is missing.
func (r reply) isError() bool {
	return r.status != http.StatusOK || r.errorEvent != "" || r.broken != nil || r.finish == "error"
}

// receive sends the request, and reads the reply into the exchange as it comes.
func (x *exchange) receive(ctx context.Context, call *core.HTTPCall) error {
	res, err := x.session.gateway.Open(ctx, call)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	x.update(func(r *reply) { r.status, r.retryAfter = res.StatusCode, res.Header.Get("Retry-After") })

	var body io.Reader = res.Body
	if strings.EqualFold(res.Header.Get("Content-Encoding"), "gzip") {
		body, err = gzip.NewReader(body)
		if err != nil {
			return err
		}
	}
	if res.StatusCode != http.StatusOK {
		refusal, err := io.ReadAll(io.LimitReader(body, longestMessage))
		x.update(func(r *reply) { r.refusal = string(refusal) })
		return err
	}
	for event, err := range sse.Read(io.LimitReader(body, longestStream), &sse.ReadConfig{MaxEventSize: longestStream}) {
		if err != nil {
			return err
		}
		if event.Data == "[DONE]" {
			x.update(func(r *reply) { r.done = true })
			break
		}
		x.update(func(r *reply) { r.add(event) })
	}
	return nil
}

func (r *reply) add(event sse.Event) {
	if event.Data == "" {
		return
	}
	chunk := gjson.Parse(event.Data)
	reportsError := event.Type == "error" || chunk.Get("error").Type != gjson.Null || chunk.Get("object").Str == "error"
	if reportsError || !gjson.Valid(event.Data) {
		r.errorEvent = cmp.Or(r.errorEvent, event.Data)
		return
	}
	if counts := chunk.Get("usage"); counts.IsObject() {
		r.usage = &usage{
			prompt: counts.Get("prompt_tokens").Int(), cached: counts.Get("prompt_tokens_details.cached_tokens").Int(),
			completion: counts.Get("completion_tokens").Int(), total: counts.Get("total_tokens").Int(),
		}
	}
	r.finish = cmp.Or(chunk.Get("choices.0.finish_reason").Str, r.finish)
	delta := chunk.Get("choices.0.delta")
	r.text += delta.Get("content").Str
	r.reasoning += cmp.Or(delta.Get("reasoning").Str, delta.Get("reasoning_content").Str)
	for _, piece := range delta.Get("tool_calls").Array() {
		index := int(min(piece.Get("index").Uint(), mostToolCalls))
		for len(r.calls) <= index {
			r.calls = append(r.calls, toolCall{})
		}
		call := &r.calls[index]
		call.id = cmp.Or(piece.Get("id").Str, call.id)
		call.name += piece.Get("function.name").Str
		call.arguments += piece.Get("function.arguments").Str
	}
}

// ending says how a reply ended.
func (s *session) ending(r reply) string {
	switch {
	case r.status != 0 && r.status != http.StatusOK:
		return fmt.Sprintf("the client got %d %s", r.status, s.quote(messageOf(r.refusal)))
	case r.errorEvent != "" && !gjson.Valid(r.errorEvent):
		return "the client got an event that is not JSON, " + s.quote(r.errorEvent)
	case r.errorEvent != "":
		return "the client got the error " + s.quote(messageOf(r.errorEvent))
	case r.broken != nil:
		return "the client's connection failed with " + s.quote(r.broken.Error())
	case r.finish != "" && r.done:
		return "the client got finish_reason " + s.quote(r.finish) + " and [DONE]"
	case r.finish != "":
		return "the client got finish_reason " + s.quote(r.finish) + " but no [DONE]"
	case r.done:
		return "the client got [DONE], with no finish reason and no error"
	}
	return "the client's stream ended with no finish reason, [DONE] or error"
}

// messageOf finds the words in an error's body.
func messageOf(body string) string {
	for _, path := range []string{"error.message", "error", "message", "detail"} {
		if message := gjson.Get(body, path).Str; message != "" && gjson.Valid(body) {
			return message
		}
	}
	return strings.Join(strings.Fields(body), " ")
}
