package profileapi_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

type mock struct {
	*mockserver.Server
	t *testing.T
	// outside holds the profile folder, and nothing else.
	outside string
}

func start(t *testing.T) mock {
	outside := t.TempDir()
	server := mockserver.StartTest(t, func(c *config.Config) { c.TPS, c.ProfileDir = 1000, filepath.Join(outside, "traces") })
	return mock{server, t, outside}
}

func (m mock) post(route, body string, status int) string {
	m.t.Helper()
	reply := httptest.NewRecorder()
	m.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, route, strings.NewReader(body)))
	if reply.Code != status {
		m.t.Fatalf("%s %s: status %d, want %d: %s", route, body, reply.Code, status, reply.Body)
	}
	return reply.Body.String()
}

func (m mock) generate(choices int) {
	m.post("/v1/completions", fmt.Sprintf(`{"prompt":"Hi","max_tokens":6,"ignore_eos":true,"n":%d}`, choices), http.StatusOK)
}

// traces describes each file as its path, without the time in it, and the initials of its steps.
func (m mock) traces() (found []string) {
	_ = fs.WalkDir(os.DirFS(m.outside), ".", func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".json.gz") {
			found = append(found, regexp.MustCompile(`\d+\.\d+`).ReplaceAllString(path, "T")+" "+m.steps(path))
		}
		return nil
	})
	return found
}

func (m mock) steps(path string) (initials string) {
	file, err := os.Open(filepath.Join(m.outside, path))
	if err != nil {
		m.t.Fatal(err)
	}
	defer file.Close()
	var trace struct {
		TraceEvents []struct {
			Ph, Name     string
			Tid, TS, Dur int64
		}
	}
	plain, err := gzip.NewReader(file)
	if err != nil || json.NewDecoder(plain).Decode(&trace) != nil {
		m.t.Fatalf("%s is not gzipped JSON", path)
	}
	busyUntil := map[int64]int64{}
	for _, event := range trace.TraceEvents {
		if event.Ph != "X" {
			continue
		}
		if event.TS < busyUntil[event.Tid] || event.Dur < 999 || event.Dur > 1001 {
			m.t.Errorf("%+v overlaps the step before it, or does not take 1 ms", event)
		}
		busyUntil[event.Tid], initials = event.TS+event.Dur, initials+event.Name[:1]
	}
	return initials
}

func (m mock) wantTraces(want ...string) {
	m.t.Helper()
	if got := m.traces(); !slices.Equal(got, want) {
		m.t.Errorf("the traces are %q, want %q", got, want)
	}
}

func TestTracesHoldTheStepsAskedFor(t *testing.T) {
	for body, want := range map[string][]string{
		``: {"traces/T-TP-0.trace.json.gz pddddd"},
		`{"model":"m","prompt":"as vllm bench serve sends"}`:              {"traces/T-TP-0.trace.json.gz pddddd"},
		`{"delay_iterations":0,"max_iterations":1}`:                       {"traces/T-rank-0.pt.trace.json.gz p"},
		`{"delay_iterations":1,"max_iterations":2}`:                       {"traces/T-rank-0.pt.trace.json.gz pd"},
		`{"delay_iterations":2,"profile_prefix":"x"}`:                     {"traces/x-T-rank-0.pt.trace.json.gz ddddd"},
		`{"start_step":"3","num_steps":null,"output_dir":"a/b"}`:          {"traces/a/b/T-TP-0.trace.json.gz dddd"},
		`{"profile_by_stage":true,"num_steps":9}`:                         {"traces/T-TP-0-DECODE.trace.json.gz ddddd", "traces/T-TP-0-EXTEND.trace.json.gz p"},
		`{"profile_by_stage":true,"profile_stages":["decode"],"other":1}`: {"traces/T-TP-0-DECODE.trace.json.gz ddddd"},
	} {
		m := start(t)
		m.generate(1)
		m.post("/start_profile", body, http.StatusOK)
		m.generate(1)
		m.post("/stop_profile", "", http.StatusOK)
		m.wantTraces(want...)
	}
}

func TestConcurrentStreamsGetThreadsOfTheirOwn(t *testing.T) {
	m := start(t)
	m.post("/start_profile", "", http.StatusOK)
	m.generate(2)
	m.post("/stop_profile", "", http.StatusOK)
	m.wantTraces("traces/T-TP-0.trace.json.gz ppdddddddddd")
}

func TestSGLangProfileEndsByItself(t *testing.T) {
	m := start(t)
	if text := m.post("/start_profile", `{"num_steps":"3"}`, http.StatusOK); text != "Start profiling.\n" {
		t.Errorf("the answer is %q", text)
	}
	m.post("/start_profile", `{"num_steps":"3"}`, http.StatusInternalServerError)
	m.post("/start_profile", `{"max_iterations":3}`, http.StatusConflict)
	m.generate(1)
	for deadline := time.Now().Add(time.Minute); m.traces() == nil && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	m.wantTraces("traces/T-TP-0.trace.json.gz pdd")
	m.post("/stop_profile", "", http.StatusInternalServerError)
	m.post("/start_profile", "", http.StatusOK)
}

func TestNothingIsWrittenOutsideTheProfileDir(t *testing.T) {
	for _, folder := range []string{"..", "../x", "a/../../x", "OUTSIDE", "OUTSIDE/traces-2", "link", "link/x"} {
		m := start(t)
		if err := os.Mkdir(filepath.Join(m.outside, "traces"), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.Symlink(m.outside, filepath.Join(m.outside, "traces", "link")); err != nil {
			t.Skip(err)
		}
		body, _ := json.Marshal(map[string]string{"output_dir": strings.Replace(folder, "OUTSIDE", m.outside, 1), "profile_prefix": "../p"})
		m.post("/start_profile", string(body), http.StatusOK)
		m.post("/stop_profile", "", http.StatusOK)
		m.wantTraces("traces/_._p-T-TP-0.trace.json.gz ")
		if entries, _ := os.ReadDir(m.outside); len(entries) != 1 {
			t.Errorf("%s left %v", folder, entries)
		}
	}
}

func TestRefusals(t *testing.T) {
	m := start(t)
	for _, body := range []string{`{`, `{"num_steps":-1}`, `{"max_iterations":1.5}`, `{"profile_by_stage":true,"profile_stages":["x"]}`} {
		m.post("/start_profile", body, http.StatusBadRequest)
	}
	m.Server = mockserver.StartTest(t)
	if text := m.post("/start_profile", "", http.StatusNotFound); !strings.Contains(text, "--profile-dir") {
		t.Errorf("without a folder the answer is %s", text)
	}
}
