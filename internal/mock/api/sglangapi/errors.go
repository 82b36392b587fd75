package sglangapi

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/mock/jsonbuf"
)

type object = map[string]any

// malformed is a body of the wrong shape, which SGLang refuses before it looks at "stream".
func malformed(format string, args ...any) error {
	return generate.Errorf(generate.Malformed, format, args...)
}

func invalid(format string, args ...any) error {
	return generate.Errorf(generate.Invalid, format, args...)
}

// word gives an error SGLang's own status and message.
func word(err error) *generate.Error {
	worded := *generate.AsError(err)
	switch worded.Kind {
	case generate.ContextExceeded:
		worded.Message = contextMessage(worded.PromptTokens, worded.OutputTokens, worded.ContextTokens)
	case generate.QueueFull:
		worded.Message = "The request queue is full."
	case generate.UnknownModel:
		worded.Status = http.StatusBadRequest
	default:
	}
	return &worded
}

func contextMessage(prompt, output, context int) string {
	if prompt >= context {
		return fmt.Sprintf("The input (%d tokens) is longer than the model's context length (%d tokens).", prompt, context)
	}
	return fmt.Sprintf("Requested token count exceeds the model's maximum context length of %d tokens. "+
		"You requested a total of %d tokens: %d tokens from the input messages and %d tokens for the completion.",
		context, uint64(prompt)+uint64(output), prompt, output)
}

// isBadValue marks what SGLang raises as a ValueError, and isAbort what its scheduler turns away.
func isBadValue(err *generate.Error) bool {
	return err.Kind == generate.Invalid || err.Kind == generate.ContextExceeded || err.Kind == generate.UnknownModel
}

func isAbort(err *generate.Error) bool {
	return err.Kind == generate.QueueFull || err.Kind == generate.QueueTimeout
}

func refuse(c echo.Context, err error) error {
	refusal := word(err)
	refusal.SetHeaders(c.Response().Header())
	body := object{"object": "error", "message": refusal.Message, "type": strconv.Itoa(refusal.Status), "param": nil, "code": refusal.Status}
	switch {
	case refusal.Kind == generate.Malformed:
		body["type"] = "Bad Request"
	case refusal.Kind == generate.Unauthorized:
		body = object{"error": "Unauthorized"}
	case isBadValue(refusal):
		body = object{"error": object{"message": refusal.Message}}
	}
	return c.JSON(refusal.Status, body)
}

// refuseStream answers 200, as SGLang has by the time that it checks values and its queue. A fault keeps its status.
func refuseStream(c echo.Context, id string, err error) error {
	if refusal := word(err); !isBadValue(refusal) && !isAbort(refusal) {
		return refuse(c, err)
	}
	var out generate.Frames
	addFailure(&out, id, err)
	return c.Blob(http.StatusOK, generate.EventStream, out.Bytes())
}

func addFailure(out *generate.Frames, id string, err error) {
	failure := word(err)
	kind := "server_error"
	if failure.Status < http.StatusInternalServerError {
		kind = "invalid_request_error"
	}
	event := object{"error": object{"message": failure.Message, "type": kind, "code": failure.Status, "retryable": false}}
	if isAbort(failure) {
		event = object{"text": "", "output_ids": []int{}, "meta_info": object{
			"id": id, "completion_tokens": 0,
			"finish_reason": object{"type": "abort", "message": failure.Message, "status_code": failure.Status},
		}}
	}
	out.Data(new(jsonbuf.Buffer).Value(event).Bytes)
	out.Data([]byte(done))
}
