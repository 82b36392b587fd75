package mockserver

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/journal"
)

// attempts serves a tester that grades a router by what its replicas saw.
func (s *Server) attempts(c echo.Context) error {
	if err := s.service.Authorize(c.Request().Header); err != nil {
		return echo.ErrUnauthorized
	}
	after, err := strconv.Atoi(cmp.Or(c.QueryParam("after"), "-1"))
	if err != nil {
		return echo.NewHTTPError(http.StatusBadRequest, "after must be the number that an earlier page gave as next")
	}
	page := s.service.Attempts(after, c.QueryParam("open") == "1")
	page.AdminPort = s.ports.adminPort
	page.Drills = s.drills.List()
	return c.JSON(http.StatusOK, page)
}

// countIfUnknown has the journal's door count a call that failed because the mock has no such route.
func (s *Server) countIfUnknown(err error, r *http.Request) {
	//nolint:errorlint // Only the router returns these very values. A handler's own 404 is about something else.
	if err == echo.ErrNotFound || err == echo.ErrMethodNotAllowed {
		journal.VisitOf(r.Context()).MarkUnknown()
	}
}
