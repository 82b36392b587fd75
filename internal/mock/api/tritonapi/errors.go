package tritonapi

import (
	"errors"
	"fmt"
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/wire/kserve"
)

// modelError is a refusal that comes from the model, as its first response, and not from the server before it.
// On generate_stream that makes it an event.
type modelError struct{ error }

func (e modelError) Unwrap() error { return e.error }

func modelErrorf(format string, args ...any) error {
	return modelError{generate.Errorf(generate.Invalid, format, args...)}
}

func fromModel(err error) bool {
	_, ok := errors.AsType[modelError](err)
	return ok || generate.AsError(err).Kind == generate.ContextExceeded
}

// badRequest gives an error of package kserve the status that Triton gives it.
func badRequest(err error) error {
	refused := generate.Errorf(generate.Invalid, "%v", err)
	if _, ok := errors.AsType[kserve.SyntaxError](err); ok {
		refused.Status = http.StatusInternalServerError
	}
	return refused
}

func withStatus(code int, message string) error {
	return &generate.Error{Kind: generate.Invalid, Status: code, Message: message}
}

// worded is err in Triton's or TensorRT-LLM's words, where they have their own.
func worded(err error) *generate.Error {
	e := *generate.AsError(err)
	switch e.Kind {
	case generate.ContextExceeded:
		e.Message = fmt.Sprintf("Prompt length (%d) exceeds maximum input length (%d).", e.PromptTokens, e.ContextTokens-1)
	case generate.QueueFull:
		e.Message = "Exceeds maximum queue size"
	case generate.QueueTimeout:
		e.Message = "Request timeout expired"
	case generate.NotReady:
		e.Message = "Server not ready"
	case generate.TooLarge:
		e.Message = "Request exceeds the maximum allowed input size: " + e.Message
	default:
	}
	return &e
}

func grpcError(err error) error {
	if _, isStatus := status.FromError(err); isStatus { // as nil is
		return err
	}
	e := worded(err)
	if e.Kind == generate.Gone {
		return status.Error(codes.Canceled, e.Message)
	}
	return status.Error(grpcCode(e.Status), e.Message)
}

func grpcCode(httpStatus int) codes.Code {
	switch httpStatus {
	case http.StatusBadRequest:
		return codes.InvalidArgument
	case http.StatusUnauthorized:
		return codes.Unauthenticated
	case http.StatusForbidden:
		return codes.PermissionDenied
	case http.StatusNotFound:
		return codes.NotFound
	case http.StatusRequestEntityTooLarge, http.StatusTooManyRequests:
		return codes.ResourceExhausted
	case http.StatusNotImplemented:
		return codes.Unimplemented
	case http.StatusBadGateway, http.StatusServiceUnavailable:
		return codes.Unavailable
	case http.StatusRequestTimeout, http.StatusGatewayTimeout:
		return codes.DeadlineExceeded
	}
	return codes.Internal
}
