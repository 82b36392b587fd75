package routerapi

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/generate"
)

// sleep is the parts of the server that have yet to be woken.
type sleep struct {
	mu     sync.Mutex
	asleep []string
}

// The parts that /wake_up takes as tags. Level 0 stops only the scheduling, which any complete waking resumes.
const (
	weights    = "weights"
	kvCache    = "kv_cache"
	scheduling = "scheduling"
)

func (a *API) isSleeping(c echo.Context) error {
	a.sleep.mu.Lock()
	sleeping := len(a.sleep.asleep) > 0
	a.sleep.mu.Unlock()
	return c.JSON(http.StatusOK, object{"is_sleeping": sleeping})
}

func (a *API) goToSleep(c echo.Context) error {
	level, err := strconv.Atoi(cmp.Or(c.QueryParam("level"), "1"))
	if err != nil || level < 0 || level > 2 {
		return generate.Errorf(generate.Invalid, "The level must be 0, 1 or 2.")
	}
	switch mode := c.QueryParam("mode"); mode {
	case "", "wait":
	case "abort", "keep":
		if a.svc.Stats().Running > 0 {
			return generate.Errorf(generate.Invalid, "Requests are running, and the mock cannot %s them: use mode=wait.", mode)
		}
	default:
		return generate.Errorf(generate.Invalid, "The mode must be abort, wait or keep.")
	}
	a.fallAsleep(level)
	return c.JSON(http.StatusOK, object{"status": "sleeping", "level": level})
}

func (a *API) wakeUp(c echo.Context) error {
	tags := c.QueryParams()["tags"]
	for _, tag := range tags {
		if tag != weights && tag != kvCache && tag != scheduling {
			return generate.Errorf(generate.Invalid, "A tag must be %s, %s or %s, not %.40q.", weights, kvCache, scheduling, tag)
		}
	}
	status := "sleeping"
	if a.wake(tags) {
		status = "awake"
	}
	return c.JSON(http.StatusOK, object{"status": status, "tags": tags})
}

func (a *API) releaseMemory(c echo.Context) error {
	a.fallAsleep(1)
	return c.JSON(http.StatusOK, nil)
}

func (a *API) resumeMemory(c echo.Context) error {
	a.wake(nil)
	return c.JSON(http.StatusOK, nil)
}

func (a *API) fallAsleep(level int) {
	a.sleep.mu.Lock()
	a.sleep.asleep = []string{weights, kvCache}
	if level == 0 {
		a.sleep.asleep = []string{scheduling}
	}
	a.svc.Sleep(level)
	a.sleep.mu.Unlock()
	a.svc.AwaitSleep()
}

// wake wakes the given parts, or all, and reports whether the whole server is now awake.
func (a *API) wake(tags []string) bool {
	a.sleep.mu.Lock()
	defer a.sleep.mu.Unlock()
	a.sleep.asleep = slices.DeleteFunc(a.sleep.asleep, func(part string) bool { return len(tags) == 0 || slices.Contains(tags, part) })
	if len(a.sleep.asleep) > 0 {
		return false
	}
	a.svc.Wake()
	return true
}
