package admin

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/journal"
	"github.com/inferpace/inferpace/internal/mock/metrics"
	"github.com/inferpace/inferpace/internal/settings"
)

// requests searches the journal.
func (a api) requests(c echo.Context) error {
	limit, err := strconv.Atoi(cmp.Or(c.QueryParam("limit"), "100"))
	if err != nil || limit < 1 {
		return echo.NewHTTPError(http.StatusBadRequest, "limit must be a whole number above 0")
	}
	filter, err := filterOf(c)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, struct {
		journal.Page
		// Ignored names what was not used, so that a misspelt filter is not taken for one that everything passed.
		Ignored []string `json:"ignored,omitempty"`
	}{a.svc.History().Find(filter, limit), parametersBut(c, "limit", "all", "id", "path", "outcome")})
}

func filterOf(c echo.Context) (journal.Filter, error) {
	filter := journal.Filter{ID: c.QueryParam("id"), Path: c.QueryParam("path"), Outcome: c.QueryParam("outcome")}
	for _, name := range []string{"all", "id", "path", "outcome"} {
		values := c.QueryParams()[name]
		if len(values) > 1 || slices.Contains(values, "") {
			return filter, settings.Invalid(name, "takes one value, which is not empty")
		}
	}
	var err error
	filter.All, err = strconv.ParseBool(cmp.Or(c.QueryParam("all"), "0"))
	if err != nil {
		return filter, settings.Invalid("all", "must be 1 or 0")
	}
	if filter.Outcome == "" {
		return filter, nil
	}
	return filter, settings.OneOf("outcome", filter.Outcome,
		string(metrics.Succeeded), string(metrics.Refused), string(metrics.Failed), string(metrics.Cancelled))
}

// clearRequests empties the journal. It refuses a filter, whose sender would not expect to lose the rest.
func (a api) clearRequests(c echo.Context) error {
	if filters := parametersBut(c, "all"); len(filters) > 0 {
		return echo.NewHTTPError(http.StatusBadRequest, "DELETE empties the whole journal, and takes no "+strconv.Quote(filters[0]))
	}
	return c.JSON(http.StatusOK, map[string]int{"deleted": a.svc.History().Clear()})
}

// parametersBut lists the names in the query, but for the known ones.
func parametersBut(c echo.Context, known ...string) []string {
	names := slices.Sorted(maps.Keys(c.QueryParams()))
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(known, name) })
}
