package openaiapi

import (
	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/generate"
)

// Errors words the errors of a route that vLLM serves beside OpenAI's, in the same way as theirs.
func Errors(svc *generate.Service) echo.MiddlewareFunc {
	a := &api{svc: svc, dialect: dialect(svc.Config().Dialect)}
	return a.wordErrors
}

// Decode reads the body of such a route.
func Decode(body []byte, request any) error { return decode(body, request) }
