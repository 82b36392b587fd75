package tritonapi

import (
	"encoding/json"
	"net/http"
	"regexp"

	"github.com/labstack/echo/v4"
	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"

	"github.com/inferpace/inferpace/internal/wire/kserve"
	"github.com/inferpace/inferpace/triton"
)

// modelRoute is matched here and not by Echo, because a model's name may hold slashes.
var modelRoute = regexp.MustCompile(`^/v2/models/(.+?)(?:/versions/(\d+))?(?:/(ready|config|stats|infer|generate|generate_stream))?$`)

// serve answers everything under /v2, so that wrong routes and methods get Triton's errors too.
func (a *API) serve(c echo.Context) error {
	method, handle := a.route(c.Request().URL.Path)
	var err error
	switch {
	case handle == nil:
		err = withStatus(http.StatusNotFound, "Not Found")
	case method != c.Request().Method:
		err = withStatus(http.StatusMethodNotAllowed, "Method Not Allowed")
	default:
		err = handle(c)
	}
	if err == nil || c.Response().Committed {
		return nil
	}
	refused := worded(err)
	refused.SetHeaders(c.Response().Header())
	return c.JSONBlob(refused.Status, errorBody(refused.Message))
}

func (a *API) route(path string) (method string, handle echo.HandlerFunc) {
	switch path {
	case "/v2":
		return a.describe(func() (proto.Message, error) { return serverMetadata(), nil })
	case "/v2/health/live":
		return http.MethodGet, func(c echo.Context) error { return c.NoContent(http.StatusOK) }
	case triton.ReadyPath:
		return http.MethodGet, a.ready
	case "/v2/models/stats":
		return a.describe(func() (proto.Message, error) { return statistics(a.models...), nil })
	case "/v2/repository/index":
		return http.MethodPost, a.repositoryIndex
	}
	if match := modelRoute.FindStringSubmatch(path); match != nil {
		return a.routeModel(match[1], match[2], match[3])
	}
	return "", nil
}

func (a *API) routeModel(name, wanted, action string) (method string, handle echo.HandlerFunc) {
	switch action {
	case "ready":
		return http.MethodGet, func(c echo.Context) error {
			if !a.modelReady(name, wanted) {
				return withStatus(http.StatusBadRequest, "Model version not ready")
			}
			return c.NoContent(http.StatusOK)
		}
	case "", "config", "stats":
		return a.describe(func() (proto.Message, error) {
			m, err := a.find(name, wanted)
			switch {
			case err != nil:
				return nil, err
			case action == "config":
				return m.config, nil
			case action == "stats":
				return statistics(m), nil
			}
			return m.config.Metadata(version), nil
		})
	case "infer":
		return http.MethodPost, func(c echo.Context) error { return a.infer(c, name, wanted) }
	case "generate":
		return http.MethodPost, func(c echo.Context) error { return a.generate(c, name, wanted) }
	}
	return http.MethodPost, func(c echo.Context) error { return a.generateStream(c, name, wanted) }
}

// describe is a GET route that answers with a message.
func (a *API) describe(message func() (proto.Message, error)) (method string, handle echo.HandlerFunc) {
	return http.MethodGet, func(c echo.Context) error {
		if err := a.svc.Authorize(c.Request().Header); err != nil {
			return err
		}
		answer, err := message()
		if err != nil {
			return err
		}
		return c.JSONBlob(http.StatusOK, kserve.AppendJSON(nil, answer))
	}
}

func (a *API) ready(c echo.Context) error {
	if !a.svc.Ready() {
		return c.NoContent(http.StatusBadRequest)
	}
	return c.NoContent(http.StatusOK)
}

func (a *API) repositoryIndex(c echo.Context) error {
	if err := a.svc.Authorize(c.Request().Header); err != nil {
		return err
	}
	body, err := a.svc.ReadBody(c.Request())
	if err != nil {
		return err
	}
	var asked kserve.RepositoryIndexRequest
	if err := json.Unmarshal(body, &asked); err != nil && len(body) > 0 {
		return badRequest(kserve.SyntaxError("failed to parse the request JSON buffer: " + err.Error()))
	}
	index := kserve.AppendJSON(nil, a.index(asked.Ready))
	return c.JSONBlob(http.StatusOK, []byte(gjson.GetBytes(index, "models").Raw))
}

func errorBody(message string) []byte {
	return append(gjson.AppendJSONString([]byte(`{"error":`), message), '}')
}
