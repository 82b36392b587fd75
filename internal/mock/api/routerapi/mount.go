// Package routerapi serves what routers and autoscalers read of a model server, and the controls that they use:
// its load, its KV event sockets, its LoRA adapters and its sleep.
package routerapi

import (
	"net/http"
	"sync/atomic"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/mockserver/config"
)

// API is the state of the routes.
type API struct {
	svc     *generate.Service
	sources atomic.Pointer[[]KVEventSource]
	sleep   sleep
}

type object = map[string]any

// Mount adds the routes. It comes after the other APIs, since it takes away some of theirs under --present-as.
func Mount(e *echo.Echo, svc *generate.Service) *API {
	a := &API{svc: svc}
	a.Advertise(nil)
	e.GET("/get_load", a.olderLoad, a.guard)
	e.GET("/v1/loads", a.loads, a.guard)
	e.GET("/prometheus/metrics", echo.WrapHandler(svc.TensorRTMetrics()))
	e.GET("/kv_event_sources", a.kvEventSources)

	e.POST("/v1/load_lora_adapter", a.loadVLLMAdapter, wordAsVLLM, a.guard)
	e.POST("/v1/unload_lora_adapter", a.unloadVLLMAdapter, wordAsVLLM, a.guard)
	e.POST("/load_lora_adapter", a.sglangAdapterRoute(a.loadAdapter), a.guard)
	e.POST("/unload_lora_adapter", a.sglangAdapterRoute(a.unloadAdapter), a.guard)

	e.GET("/is_sleeping", a.isSleeping)
	e.POST("/sleep", a.goToSleep, wordAsVLLM, a.guard)
	e.POST("/wake_up", a.wakeUp, wordAsVLLM, a.guard)
	getOrPost := []string{http.MethodGet, http.MethodPost}
	e.Match(getOrPost, "/release_memory_occupation", a.releaseMemory, a.guard)
	e.Match(getOrPost, "/resume_memory_occupation", a.resumeMemory, a.guard)

	for _, path := range foreignRoutes[svc.Config().PresentAs] {
		e.GET(path, echo.NotFoundHandler)
	}
	return a
}

// foreignRoutes lists, for each server, the routes by which a router would take it for the other.
// /get_server_info stays on vLLM, because vllm-router reads the block size there.
var foreignRoutes = map[string][]string{
	config.AsVLLM:   {"/server_info", "/model_info", "/get_model_info", "/get_load", "/v1/loads"},
	config.AsSGLang: {"/version"},
}

func (a *API) guard(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if err := a.svc.Authorize(c.Request().Header); err != nil {
			return err
		}
		return next(c)
	}
}

// wordAsVLLM answers a handler's error with vLLM's body.
func wordAsVLLM(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		err := next(c)
		if err == nil || c.Response().Committed {
			return nil
		}
		refusal := generate.AsError(err)
		refusal.SetHeaders(c.Response().Header())
		kind := "InvalidUserInput"
		switch refusal.Kind {
		case generate.Unauthorized:
			return c.JSON(refusal.Status, object{"error": refusal.Message})
		case generate.UnknownModel:
			kind = "NotFoundError"
		default:
		}
		return c.JSON(refusal.Status, object{"error": object{"message": refusal.Message, "type": kind, "param": nil, "code": refusal.Status}})
	}
}
