package openaiapi

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

// vllmVersion names the release whose routes the mock follows, in a form that version parsers accept.
const vllmVersion = "0.35.0+inferpace"

func showVersion(c echo.Context) error {
	return c.JSON(http.StatusOK, map[string]string{"version": vllmVersion})
}

func (a *api) load(c echo.Context) error {
	stats := a.svc.Stats()
	return c.JSON(http.StatusOK, map[string]int{"server_load": stats.Running + stats.Waiting})
}

func reset(cache func()) echo.HandlerFunc {
	return func(c echo.Context) error {
		cache()
		return c.JSON(http.StatusOK, map[string]bool{"success": true})
	}
}
