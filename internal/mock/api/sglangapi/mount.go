// Package sglangapi serves SGLang's native API.
package sglangapi

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/generate"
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
	r := c.Request()
	call, err := a.svc.Accept(r, "sglang")
	if err != nil {
		return refuse(c, err)
	}
	req, err := parseRequest(call.Body, a.svc.Config().Limits)
	if err != nil {
		return refuse(c, call.Refuse(err))
	}
	if !req.RID.isList {
		call.SuggestID(req.RID.of(0))
	}
	enc, err := a.start(call, req)
	switch {
	case err != nil && req.Stream:
		return refuseStream(c, call.ID, err)
	case err != nil:
		return refuse(c, err)
	case req.Stream:
		c.Response().Header().Set(echo.HeaderContentType, generate.EventStream)
		return enc.job.Stream(r, enc, generate.StreamOptions{})
	}
	result, err := enc.job.Wait(r.Context())
	if err != nil {
		return refuse(c, err)
	}
	return c.JSONBlob(http.StatusOK, enc.whole(result))
}

func (a *api) start(call *generate.Call, req *request) (*encoder, error) {
	asked, err := req.generation()
	if err != nil {
		return nil, call.Refuse(err)
	}
	job, err := call.Start(asked)
	if err == nil {
		err = claimRoom(job, req)
	}
	if err != nil {
		return nil, err
	}
	return newEncoder(job, req, a.svc.Tokenizer(), a.svc.Config().SGLang), nil
}

// claimRoom refuses the job if there is no room for its encoder.
func claimRoom(job *generate.Job, req *request) error {
	logprobs := req.countLogprobs(job.Choices)
	if err := job.LimitLogprobs(logprobs); err != nil {
		return err
	}
	if err := job.HoldLogprobs(logprobs); err != nil {
		return err
	}
	// Each token's text and id are held in its columns, in the buffer, and in the frames.
	const copies, idBytes = 3, 9
	size := 0
	for _, c := range job.Choices {
		size += len(req.RID.of(c.Prompt)) + len(c.Text) + idBytes*len(c.IDs)
	}
	return job.Hold(copies * size)
}
