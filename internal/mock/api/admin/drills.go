package admin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/drills"
	"github.com/inferpace/inferpace/internal/spec/bound"
	"github.com/inferpace/inferpace/internal/spec/drill"
	"github.com/inferpace/inferpace/internal/wire/attempts"
)

const largestDrill = 4 << 10

type drillsAPI struct {
	api
	runner *drills.Runner
}

// mountDrills adds the routes that list, start and end a replica's drills.
func (a api) mountDrills(e *echo.Echo, runner *drills.Runner) {
	d := drillsAPI{api: a, runner: runner}
	e.GET(attempts.DrillsRoute, d.list)
	e.POST(attempts.DrillsRoute, d.post)
	e.DELETE(attempts.DrillsRoute, d.endAll)
	e.PUT(attempts.DrillsRoute+"/:id", d.hold)
	e.DELETE(attempts.DrillsRoute+"/:id", d.end)
}

func (d drillsAPI) list(c echo.Context) error {
	return c.JSON(http.StatusOK, attempts.Drills{Instance: d.svc.Ledger().Instance(), Drills: d.runner.List()})
}

func (d drillsAPI) post(c echo.Context) error {
	// A browser sends a POST from any page without asking first, as it does not the other methods.
	if err := http.NewCrossOriginProtection().Check(c.Request()); err != nil {
		return echo.NewHTTPError(http.StatusForbidden, "a web page cannot start a drill")
	}
	started, err := d.start(c, "")
	if err != nil {
		return err
	}
	return c.JSON(http.StatusCreated, started)
}

// hold answers when the drill has ended, and ends it if the caller hangs up. So the drill cannot outlive its caller.
func (d drillsAPI) hold(c echo.Context) error {
	if len(c.Param("id")) > bound.NameBytes {
		return fmt.Errorf("a drill's id has at most %d bytes", bound.NameBytes)
	}
	started, err := d.start(c, c.Param("id"))
	if err != nil {
		return err
	}
	ended, err := d.runner.Await(c.Request().Context(), started.ID)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, ended)
}

func (d drillsAPI) start(c echo.Context, id string) (attempts.Drill, error) {
	body, err := io.ReadAll(http.MaxBytesReader(c.Response(), c.Request().Body, largestDrill))
	if err != nil {
		return attempts.Drill{}, echo.NewHTTPError(http.StatusRequestEntityTooLarge, err.Error())
	}
	text, err := spelled(body)
	if err != nil {
		return attempts.Drill{}, err
	}
	asked, err := drill.Parse(text)
	if err != nil {
		return attempts.Drill{}, err
	}
	if asked.Replica != nil {
		return attempts.Drill{}, errors.New("each replica has an admin port of its own: call that one, and leave out replica")
	}
	return d.runner.Start(id, asked)
}

// spelled returns a drill as the flag spells it. A body is that already, or a JSON object with the same keys.
func spelled(body []byte) (string, error) {
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return string(body), nil
	}
	var keys map[string]any
	if err := json.Unmarshal(body, &keys); err != nil {
		return "", err
	}
	var words []string
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if key == "kind" {
			words = slices.Insert(words, 0, fmt.Sprint(keys[key]))
		} else {
			words = append(words, fmt.Sprint(key, "=", keys[key]))
		}
	}
	return strings.Join(words, ", "), nil
}

func (d drillsAPI) end(c echo.Context) error {
	ended, err := d.runner.End(c.Param("id"))
	if err != nil {
		return echo.NewHTTPError(http.StatusNotFound, err.Error())
	}
	return c.JSON(http.StatusOK, ended)
}

func (d drillsAPI) endAll(c echo.Context) error {
	for _, one := range d.runner.List() {
		_, _ = d.runner.End(one.ID) // one that is unknown by now has ended
	}
	return d.list(c)
}
