// Package sglangapi serves SGLang's native API.
package sglangapi

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/wire/apis"
)

type api struct {
	svc *generate.Service
}

// Mount adds the API's routes.
func Mount(e *echo.Echo, svc *generate.Service) {
	a := &api{svc}
	e.Match([]string{http.MethodPost, http.MethodPut}, "/generate", a.generate)
	health := echo.WrapHandler(http.HandlerFunc(svc.ServeHealth))
	e.GET("/health_generate", health)
	e.GET("/ready", health)
	for _, prefix := range []string{"/", "/get_"} {
		e.GET(prefix+"model_info", a.modelInfo, a.guard)
		e.GET(prefix+"server_info", a.serverInfo, a.guard)
	}
	e.Match([]string{http.MethodGet, http.MethodPost}, "/flush_cache", a.flushCache, a.guard)
}

func (a *api) guard(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if err := a.svc.Authorize(c.Request().Header); err != nil {
			return refuse(c, err)
		}
		return next(c)
	}
}

func (a *api) generate(c echo.Context) error {
	var (
		req *request
		// streamID is set once the request is known to ask for a stream.
		streamID string
	)
	err := a.svc.Serve(generate.HTTP(c.Request()), generate.Exchange{
		API: apis.SGLang,
		Translate: func(call *generate.Call) (generate.Request, error) {
			var err error
			req, err = parseRequest(call.Body, a.svc.Config().Limits)
			if err != nil {
				return generate.Request{}, err
			}
			if !req.RID.isList {
				call.SuggestID(req.RID.of(0))
			}
			if req.Stream {
				streamID = call.ID
			}
			return req.generation()
		},
		Respond: func(job *generate.Job) error { return a.respond(c, job, req) },
	})
	switch {
	case err == nil || c.Response().Committed:
		return err
	case streamID != "":
		return refuseStream(c, streamID, err)
	}
	return refuse(c, err)
}

func (a *api) respond(c echo.Context, job *generate.Job, req *request) error {
	enc, err := a.encoderOf(job, req)
	if err != nil {
		return err
	}
	if req.Stream {
		return job.Stream(c.Request(), enc, generate.StreamOptions{})
	}
	result, err := job.Wait(c.Request().Context())
	if err != nil {
		return err
	}
	return c.JSONBlob(http.StatusOK, enc.whole(result))
}

// encoderOf reserves an encoder's memory, and then makes it.
func (a *api) encoderOf(job *generate.Job, req *request) (*encoder, error) {
	// Each token's text and id are held in its columns, in the buffer, and in the frames.
	const copies, idBytes = 3, 9
	size := 0
	for _, c := range job.Choices {
		size += len(req.RID.of(c.Prompt)) + len(c.Text) + idBytes*len(c.IDs)
	}
	extras := generate.Extras{Logprobs: req.countLogprobs(job.Choices), Bytes: copies * size}
	if !req.Stream {
		extras.Encoded = size
	}
	if err := job.Reserve(extras); err != nil {
		return nil, err
	}
	// Measuring the text visits every logprob, so it waits until their number is known to be within its limit.
	if err := job.Reserve(generate.Extras{Encoded: req.logprobTextSize(job.Choices, a.svc.Tokenizer())}); err != nil {
		return nil, err
	}
	return newEncoder(job, req, a.svc.Tokenizer(), a.svc.Config().SGLang), nil
}
