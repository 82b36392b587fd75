// Package cogapi serves Cog's prediction API, with the inputs and the log lines of cog-triton's predictors.
package cogapi

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/version"
	"github.com/inferpace/inferpace/internal/wire/cog"
)

type object = map[string]any

type api struct {
	svc      *generate.Service
	fields   map[string]field
	running  *registry
	webhooks *http.Client
	started  time.Time
}

// Mount adds the API's routes.
func Mount(e *echo.Echo, svc *generate.Service) {
	a := &api{svc: svc, fields: fields(), running: newRegistry(), webhooks: newWebhookClient(), started: time.Now()}
	e.POST("/predictions", a.predict)
	e.PUT("/predictions/:id", a.predict)
	e.POST("/predictions/:id/cancel", a.cancel)
	e.GET("/health-check", a.healthCheck)
	e.GET("/openapi.json", func(c echo.Context) error { return c.JSON(http.StatusOK, openAPI()) })
	e.GET("/", index)
}

func index(c echo.Context) error {
	return c.JSON(http.StatusOK, object{
		"cog_version": version.String(), "openapi_url": "/openapi.json", "healthcheck_url": "/health-check",
		"predictions_url": "/predictions", "predictions_idempotent_url": "/predictions/{prediction_id}",
		"predictions_cancel_url": "/predictions/{prediction_id}/cancel",
	})
}

// healthCheck is 200 in every state, as Cog's is.
func (a *api) healthCheck(c echo.Context) error {
	status, setup := "STARTING", object{"started_at": timestamp(a.started), "status": cog.Starting, "logs": ""}
	if a.svc.Ready() {
		status, setup["status"], setup["completed_at"] = "READY", cog.Succeeded, timestamp(a.started.Add(a.svc.Config().StartupDelay))
		if slots := a.freeSlots(); a.running.count() >= slots {
			status = "BUSY"
		}
	}
	return c.JSON(http.StatusOK, object{"status": status, "setup": setup})
}

func (a *api) cancel(c echo.Context) error {
	if err := a.svc.Authorize(c.Request().Header); err != nil {
		return refuse(c, err)
	}
	p := a.running.find(pathID(c))
	if p == nil {
		return c.JSON(http.StatusNotFound, object{})
	}
	p.cancel()
	// Whoever cancels may start another at once, so its slot must be free by then.
	p.await(c.Request().Context(), state.ended)
	return c.JSON(http.StatusOK, object{})
}

// timestamp is as Python writes one. cog-triton's scripts cut it at the sixth decimal.
func timestamp(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05.000000-07:00") }
