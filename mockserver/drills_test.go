package mockserver_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

func startDrill(t *testing.T, mock *mockserver.Server, text string) (end func()) {
	t.Helper()
	call(t.Context(), http.MethodPost, mock.AdminURL()+"/drills", text).want(t, http.StatusCreated, `"started_at"`)
	return func() {
		t.Helper()
		call(t.Context(), http.MethodDelete, mock.AdminURL()+"/drills", "").want(t, http.StatusOK, `"ended_at"`)
	}
}

func health(t *testing.T, mock *mockserver.Server) answer {
	return call(t.Context(), http.MethodGet, mock.URL()+"/health", "")
}

// endless begins a stream that runs until it is closed.
func endless(t *testing.T, mock *mockserver.Server) io.ReadCloser {
	t.Helper()
	stream, err := begin(t.Context(), http.MethodPost, mock.URL()+"/v1/completions", `{"prompt":"Hi","stream":true,"inferpace":{"ttft":"1ms","tps":0.001}}`)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stream.Body.Close() })
	return stream.Body
}

func TestAReplicaThatIsDownResetsRefusesAndComesBackCold(t *testing.T) {
	mock := mockserver.StartTest(t, fast, withAdmin, func(c *config.Config) { c.PrefixCache = true })
	ask := func() answer {
		return call(t.Context(), http.MethodPost, mock.URL()+"/v1/completions", `{"max_tokens":1,"prompt":"`+strings.Repeat("word ", 40)+`"}`)
	}
	ask()
	ask().want(t, http.StatusOK, `"cached_tokens":32`)
	stream := endless(t, mock)
	startDrill(t, mock, "down")
	end := startDrill(t, mock, `{"kind": "down", "for": "1h"}`)
	if _, err := io.ReadAll(stream); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("the stream ended with %v", err)
	}
	if err := health(t, mock).err; !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("a new call ended with %v", err)
	}
	end()
	ask().want(t, http.StatusOK, `"cached_tokens":0`)
	call(t.Context(), http.MethodGet, mock.AdminURL()+"/requests", "").want(t, http.StatusOK, `"outcome":"failed"`)
}

func TestDrillsThatLeaveThePortOpenAreUndone(t *testing.T) {
	mock := mockserver.StartTest(t, withAdmin, func(c *config.Config) { c.TPS = 1000 })
	chat := streamedRoutes()[0]
	const usual = `"ttft_ms":1,"e2e_ms":5}`
	for _, c := range []struct {
		drill          string
		health, status int
		text           string
	}{
		{"unready", http.StatusServiceUnavailable, http.StatusOK, usual},
		{"slow, factor=2", http.StatusOK, http.StatusOK, `"ttft_ms":2,"e2e_ms":10}`},
		{"status=429", http.StatusOK, http.StatusTooManyRequests, "injected"},
		{"error, after=2", http.StatusOK, http.StatusOK, "injected"},
	} {
		end := startDrill(t, mock, c.drill)
		// A change of the settings does not undo a drill.
		call(t.Context(), http.MethodPatch, mock.AdminURL()+"/config", "tps: 1000").want(t, http.StatusOK)
		health(t, mock).want(t, c.health)
		chat.call(t.Context(), mock, "").want(t, c.status, c.text)
		end()
		health(t, mock).want(t, http.StatusOK)
		chat.call(t.Context(), mock, "").want(t, http.StatusOK, usual)
	}
}

func TestAHangSendsNoHeadersUntilItEnds(t *testing.T) {
	mock := mockserver.StartTest(t, fast, withAdmin)
	end := startDrill(t, mock, "hang")
	var patient sync.WaitGroup
	patient.Go(func() { streamedRoutes()[0].call(t.Context(), mock, "").want(t, http.StatusOK, "[DONE]") })
	brief, stop := context.WithTimeout(t.Context(), 150*time.Millisecond)
	defer stop()
	if response, err := begin(brief, http.MethodPost, mock.URL()+chatPath, chatStream); err == nil {
		response.Body.Close()
		t.Error("headers came")
	}
	health(t, mock).want(t, http.StatusOK)
	end()
	patient.Wait()
}

func TestADrainingMockAnswersItsMetricsAndIsNotReady(t *testing.T) {
	for name, drain := range map[string]func(*mockserver.Server){
		"drill":    func(mock *mockserver.Server) { startDrill(t, mock, "drain") },
		"shutdown": func(mock *mockserver.Server) { go func() { _ = mock.Shutdown(t.Context()) }() },
	} {
		mock := mockserver.StartTest(t, withAdmin)
		stream := endless(t, mock)
		drain(mock)
		eventually(t, name+" fails the health check", func() bool {
			got := health(t, mock)
			return got.err == nil && got.StatusCode == http.StatusServiceUnavailable
		})
		scrape(t, mock).want(t, http.StatusOK, running+"1")
		streamedRoutes()[0].call(t.Context(), mock, "").want(t, http.StatusServiceUnavailable, "shutting down")
		stream.Close()
		if name == "drill" {
			awaitMetric(t, mock, running+"0")
			health(t, mock).want(t, http.StatusServiceUnavailable)
		} else {
			eventually(t, "the port is closed", func() bool { return errors.Is(health(t, mock).err, syscall.ECONNREFUSED) })
		}
	}
}

func TestADrainCutsWhatOutlastsItsDeadline(t *testing.T) {
	mock := mockserver.StartTest(t, withAdmin, func(c *config.Config) { c.DrainTimeout = time.Millisecond })
	stream := endless(t, mock)
	end := startDrill(t, mock, "drain")
	if _, err := io.ReadAll(stream); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("the stream ended with %v", err)
	}
	end()
	health(t, mock).want(t, http.StatusOK)
}

func TestAHeldDrillEndsWithItsCaller(t *testing.T) {
	mock := mockserver.StartTest(t, withAdmin)
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	go call(ctx, http.MethodPut, mock.AdminURL()+"/drills/mine", "down")
	eventually(t, "it is down", func() bool { return health(t, mock).err != nil })
	hangUp()
	eventually(t, "it is back", func() bool { return health(t, mock).err == nil })
}

func TestTheAdminAPIRefusesAWrongDrill(t *testing.T) {
	mock := mockserver.StartTest(t, withAdmin)
	call(t.Context(), http.MethodPost, mock.AdminURL()+"/drills", "down, replica=1").want(t, http.StatusBadRequest, "leave out replica")
	call(t.Context(), http.MethodPost, mock.AdminURL()+"/drills", `{"kind":"boom"}`).want(t, http.StatusBadRequest, "must begin with")
	call(t.Context(), http.MethodDelete, mock.AdminURL()+"/drills/none", "").want(t, http.StatusNotFound)
	call(t.Context(), http.MethodPost, mock.URL()+"/drills", "down").want(t, http.StatusNotFound)
	health(t, mock).want(t, http.StatusOK)
}
