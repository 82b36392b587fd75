// Package admin is the API that reads and changes the mock while traffic flows. It has a listener of its own.
package admin

import (
	"cmp"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"
	"go.yaml.in/yaml/v4"

	"github.com/inferpace/inferpace/internal/mock/drills"
	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/mockserver/config"
)

const largestPatch = 1 << 20

type api struct{ svc *generate.Service }

// Handler serves GET and PATCH /config, GET and DELETE /requests, and the drills.
func Handler(svc *generate.Service, runner *drills.Runner) http.Handler {
	a, e := api{svc}, echo.New()
	e.HTTPErrorHandler = func(err error, c echo.Context) {
		status, message := http.StatusBadRequest, any(err.Error())
		if refusal, ok := errors.AsType[*echo.HTTPError](err); ok {
			status, message = refusal.Code, refusal.Message
		}
		_ = c.JSON(status, map[string]any{"error": message}) // only a client that left can fail it
	}
	e.Use(a.guard)
	e.GET("/config", a.show)
	e.PATCH("/config", a.patch)
	e.GET("/requests", a.requests)
	e.DELETE("/requests", a.clearRequests)
	a.mountDrills(e, runner)
	return e
}

// guard wants the key. Without one it wants a local Host, which a web page that rebinds its name to loopback cannot give.
func (a api) guard(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		key := a.svc.Config().AdminKey
		switch {
		case key != "" && !generate.HasKey(c.Request().Header, key):
			return echo.NewHTTPError(http.StatusUnauthorized, "send the admin key as 'Authorization: Bearer KEY'")
		case key == "" && !isLocal(c.Request().Host):
			return echo.NewHTTPError(http.StatusForbidden, "without --admin-key, call the admin API as localhost or 127.0.0.1")
		}
		return next(c)
	}
}

func isLocal(hostPort string) bool {
	host, _, _ := net.SplitHostPort(hostPort)
	host = cmp.Or(host, hostPort)
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// show goes through YAML so that the keys and durations read as in a config file.
func (a api) show(c echo.Context) error {
	cfg := a.svc.Config()
	cfg.APIKey, cfg.AdminKey = "", ""
	text, err := yaml.Marshal(cfg)
	if err != nil {
		return err
	}
	var tree map[string]any
	if err := yaml.Unmarshal(text, &tree); err != nil {
		return err
	}
	return c.JSON(http.StatusOK, tree)
}

// patch applies a body of config keys. With several models, their keys go to all, or to the one that ?model= names.
func (a api) patch(c echo.Context) error {
	body, err := io.ReadAll(http.MaxBytesReader(c.Response(), c.Request().Body, largestPatch))
	if err != nil {
		return echo.NewHTTPError(http.StatusRequestEntityTooLarge, err.Error())
	}
	only := c.QueryParam("model")
	if only != "" && !slices.ContainsFunc(a.svc.Models(), func(m config.Model) bool { return m.Name == only }) {
		return echo.NewHTTPError(http.StatusNotFound, "no model is called "+strconv.Quote(only))
	}
	err = a.svc.Update(func(cfg *config.Config) error { return cfg.Patch(body, only) })
	if err != nil {
		return err
	}
	return a.show(c)
}
