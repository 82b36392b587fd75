// Package profileapi serves vLLM's and SGLang's profile routes, and writes Chrome traces of the engine's steps.
package profileapi

import (
	"fmt"
	"net/http"
	"path/filepath"
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/wire/timings"
)

// profiler holds the one session that can run at a time.
type profiler struct {
	svc *generate.Service
	mu  sync.Mutex
	// current stays set after a session has ended by itself, until the next start or stop.
	current *session
}

// Mount adds the routes. Both servers use the same two, so a request's body says which of them it expects.
func Mount(e *echo.Echo, svc *generate.Service) {
	p := &profiler{svc: svc}
	methods := []string{http.MethodGet, http.MethodPost}
	e.Match(methods, "/start_profile", p.guard(p.start))
	e.Match(methods, "/stop_profile", p.guard(p.stop))
}

func (p *profiler) guard(handle func(c echo.Context, body []byte) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		if p.svc.Config().ProfileDir == "" {
			return refuse(c, http.StatusNotFound, "profiling is off without --profile-dir")
		}
		var body []byte
		err := p.svc.Authorize(c.Request().Header)
		if err == nil {
			body, err = p.svc.ReadBody(c.Request())
		}
		if err != nil {
			refusal := generate.AsError(err)
			refusal.SetHeaders(c.Response().Header())
			return refuse(c, refusal.Status, refusal.Message)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		return handle(c, body)
	}
}

func refuse(c echo.Context, status int, message string) error {
	return c.JSON(status, map[string]string{"detail": message})
}

func (p *profiler) start(c echo.Context, body []byte) error {
	asked, err := parseRequest(body)
	if err != nil {
		return refuse(c, http.StatusBadRequest, err.Error())
	}
	if p.current != nil && (!p.current.isOver() || p.current.dialect == vllm) {
		status := http.StatusConflict
		if asked.dialect == sglang {
			status = http.StatusInternalServerError
		}
		return refuse(c, status, "Profiling is already in progress. Call /stop_profile first.")
	}
	root, err := filepath.Abs(p.svc.Config().ProfileDir)
	if err != nil {
		return err
	}
	folder, err := makeFolder(root, asked.outputDir)
	if err != nil {
		return refuse(c, http.StatusInternalServerError, fmt.Sprintf("cannot write under --profile-dir: %v", err))
	}
	p.current = startSession(p.svc, asked, folder)
	c.Response().Header().Set(timings.ProfileDirHeader, folder.path())
	return answer(c, asked.dialect, "Start profiling.\n")
}

func (p *profiler) stop(c echo.Context, _ []byte) error {
	ending := p.current
	p.current = nil
	if ending == nil && c.Request().Method == http.MethodPost {
		return c.NoContent(http.StatusOK) // as on vLLM
	}
	const idle = "Profiling is not in progress. Call /start_profile first."
	if ending == nil {
		return refuse(c, http.StatusInternalServerError, idle)
	}
	wasOver := ending.isOver()
	if err := ending.finish(); err != nil {
		return refuse(c, http.StatusInternalServerError, fmt.Sprintf("cannot write the trace: %v", err))
	}
	if wasOver && ending.dialect == sglang {
		return refuse(c, http.StatusInternalServerError, idle)
	}
	return answer(c, ending.dialect, "Stop profiling. This will take some time.\n")
}

// answer gives SGLang's text to any client that is not known to expect vLLM's empty body.
func answer(c echo.Context, to dialect, text string) error {
	if to == vllm {
		return c.NoContent(http.StatusOK)
	}
	return c.String(http.StatusOK, text)
}
