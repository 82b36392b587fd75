package cogapi

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/wire/cog"
)

// problem is one entry of a 422's "detail".
type problem struct {
	Loc  []string `json:"loc"`
	Msg  string   `json:"msg"`
	Type string   `json:"type"`
}

func (p *problem) Error() string { return strings.Join(p.Loc, ".") + ": " + p.Msg }

// invalid blames a dotted path within the body.
func invalid(path, format string, args ...any) error {
	return &problem{Loc: strings.Fields("body " + strings.ReplaceAll(path, ".", " ")), Msg: fmt.Sprintf(format, args...), Type: "value_error"}
}

func busy(message string) error { return generate.Errorf(generate.QueueFull, "%s", message) }

// predictorError is what cog-triton's predictor raises. It fails the prediction, not the request.
type predictorError string

func (e predictorError) Error() string { return string(e) }

// raised words a refusal that the predictor would have met, and is nil for those that Cog itself gives.
func raised(err error) error {
	if _, ok := errors.AsType[predictorError](err); ok {
		return err
	}
	if tooLong, ok := errors.AsType[*generate.Error](err); ok && tooLong.Kind == generate.ContextExceeded {
		return predictorError(fmt.Sprintf("E1002 PromptTooLong: Prompt length (%d) exceeds maximum input length (%d)",
			tooLong.PromptTokens, tooLong.ContextTokens-1))
	}
	return nil
}

func refuse(c echo.Context, err error) error {
	refusal := generate.AsError(err)
	if refusal.Kind == generate.Invalid {
		err = invalid("", "%s", refusal.Message)
	}
	if detail, ok := errors.AsType[*problem](err); ok {
		return c.JSON(http.StatusUnprocessableEntity, object{"detail": []*problem{detail}})
	}
	refusal.SetHeaders(c.Response().Header())
	// Cog's Python server sent "detail", and its successor sends the other two. Clients look for either.
	body := object{"detail": refusal.Message, "error": refusal.Message, "status": cog.Failed}
	if refusal.Kind == generate.QueueFull {
		body["detail"] = "Already running a prediction"
		return c.JSON(http.StatusConflict, body)
	}
	return c.JSON(refusal.Status, body)
}
