package profile

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/inferpace/inferpace/internal/tester/client"
	"github.com/inferpace/inferpace/loadtest/plan"
)

var onePrompt = Load{Together: 1, InputTokens: 100, OutputTokens: 50}

func TestVLLMWindowHoldsOnlyTheStage(t *testing.T) {
	for _, c := range []struct {
		options Options
		load    Load
		args    []string
		want    string // in the config, or in the error
	}{
		{Options{Stage: both}, onePrompt, nil, `"delay_iterations":0,"ignore_frontend":true,"max_iterations":0`},
		{Options{Stage: prefill, Steps: 9}, onePrompt, nil, `"delay_iterations":0,"ignore_frontend":true,"max_iterations":1`},
		{Options{Stage: decode, Steps: 9}, onePrompt, nil, `"delay_iterations":2,"ignore_frontend":true,"max_iterations":9`},
		{Options{Stage: prefill}, Load{Together: 1, InputTokens: 6000}, []string{"--max_num_batched_tokens=1000"}, `"max_iterations":4`},
		{Options{Stage: decode}, Load{Together: 1, InputTokens: 6000}, []string{"--max-num-batched-tokens", "1000"}, `"delay_iterations":11`},
		{Options{Stage: decode}, Load{Together: 8, InputTokens: 9, OutputTokens: 50, Refilled: true}, nil, `"delay_iterations":9,"ignore_frontend":true,"max_iterations":42`},
		{Options{Stage: decode}, Load{Together: 64, InputTokens: 9, OutputTokens: 50}, nil, "cannot be isolated"},
		{Options{Stage: decode}, Load{Together: 1, InputTokens: 9, Staggered: true}, nil, "cannot be isolated"},
		{Options{Stage: both, ByStage: true}, onePrompt, nil, "cannot be used on vLLM"},
		{Options{Stage: both}, onePrompt, []string{"--profiler-config.profiler", "cuda"}, "leave that argument out"},
	} {
		c.options.Dir = t.TempDir()
		p, _ := New(c.options, "openai-chat", c.load)
		args, err := p.Launch("vllm", c.args)
		got := strings.Join(args, " ")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v on %+v gives %s, want %s", c.options, c.load, got, c.want)
		}
	}
}

// standIn answers the profile routes as one server does, and notes the calls.
type standIn struct {
	sglang, perCall bool
	// files are written to dir on a stop.
	dir   string
	files []string
	// key is asked for by the profile routes, if it is set.
	key string

	mu      sync.Mutex
	running bool
	calls   []string
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	if sent := r.Header.Get("Authorization"); s.key != "" && strings.HasSuffix(r.URL.Path, "_profile") && sent != "Bearer "+s.key {
		http.Error(w, "refused "+sent, http.StatusUnauthorized)
		return
	}
	switch r.URL.Path {
	case "/start_profile":
		var options struct {
			MaxIterations int `json:"max_iterations"`
		}
		if s.perCall && json.Unmarshal(body, &options) != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		s.running, s.calls = true, append(s.calls, string(body))
	case "/stop_profile":
		s.running = false
		for _, name := range s.files {
			_ = os.WriteFile(filepath.Join(s.dir, name), nil, 0o644)
		}
		if s.sglang { // it had stopped by itself
			w.WriteHeader(http.StatusInternalServerError)
		}
	case "/get_server_info":
		if s.sglang {
			_, _ = io.WriteString(w, `{"internal_states":[]}`)
		}
	default:
		http.NotFound(w, r)
	}
}

// trace profiles the server, and is interrupted before the stop.
func (s *standIn) trace(t *testing.T, options Options, launched string) (*Trace, error) {
	t.Helper()
	server := httptest.NewServer(s)
	defer server.Close()
	client, err := client.New(plan.Default().Endpoint, server.URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	p, err := New(options, "openai-chat", onePrompt)
	if err == nil && launched != "" {
		_, err = p.Launch(launched, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	session, err := p.Start(ctx, client)
	if interrupt(); err != nil {
		return nil, err
	}
	return session.Stop(ctx)
}

func TestRunningVLLM(t *testing.T) {
	older := &standIn{}
	if _, err := older.trace(t, Options{Stage: decode}, ""); err == nil || !strings.Contains(err.Error(), "takes no stage") || older.running {
		t.Errorf("a server that ignores the stage gives %v, and running is %v", err, older.running)
	}
	if trace, err := older.trace(t, Options{Stage: both}, ""); err != nil || !strings.Contains(trace.String(), "torch_profiler_dir") || older.running {
		t.Errorf("both stages give %v, %v, and running is %v", trace, err, older.running)
	}
	newer := &standIn{perCall: true}
	_, err := newer.trace(t, Options{Stage: decode, Prefix: "p"}, "")
	if err != nil || newer.running || newer.calls[0] != `{"delay_iterations":2,"max_iterations":0,"profile_prefix":"p"}` {
		t.Errorf("a server that takes the stage gives %v, after %v", err, newer.calls)
	}
}

func TestLaunchedVLLM(t *testing.T) {
	s := &standIn{dir: t.TempDir(), files: []string{"rank0.pt.trace.json.gz", "profiler_out_0.txt"}}
	trace, err := s.trace(t, Options{Stage: decode, Prefix: "p", Dir: s.dir}, "vllm")
	if err != nil || !slices.Equal(trace.Files, []string{filepath.Join(s.dir, "p-rank0.pt.trace.json.gz")}) {
		t.Fatalf("got %v, %v", trace, err)
	}
	s.files = nil
	if _, err := s.trace(t, Options{Stage: decode, Dir: s.dir}, "vllm"); err == nil {
		t.Error("an earlier trace was taken for this one")
	}
}

func TestSGLangNamesOnlyTheStageAskedFor(t *testing.T) {
	const extend, decoded, cutShort = "1-TP-0-EXTEND.trace.json.gz", "1-TP-0-DECODE.trace.json.gz", "1-TP-0.trace.json.gz"
	for _, c := range []struct {
		stage   string
		written []string
		want    string
	}{
		{prefill, []string{extend, decoded}, extend},
		{decode, []string{extend, decoded}, decoded},
		{prefill, []string{extend, cutShort}, extend},
		{decode, []string{extend, cutShort}, cutShort},
		{prefill, []string{cutShort}, cutShort},
		{decode, []string{cutShort}, ""},
	} {
		s := &standIn{sglang: true, dir: t.TempDir(), files: c.written}
		trace, err := s.trace(t, Options{Stage: c.stage, Dir: s.dir}, "")
		if (err != nil) != (c.want == "") || err == nil && !slices.Equal(trace.Files, []string{filepath.Join(s.dir, c.want)}) {
			t.Errorf("%s among %v gives %v, %v", c.stage, c.written, trace, err)
		}
		if !strings.Contains(s.calls[0], `"num_steps":5`) || !strings.Contains(s.calls[0], `"profile_by_stage":true,"profile_stages":["`+c.stage+`"]`) {
			t.Errorf("the start was %s", s.calls[0])
		}
	}
}

func TestSGLangsProfilerGetsTheKeyThatItAsksFor(t *testing.T) {
	const usual, admin = "the-usual-key", "the-admin-key"
	t.Setenv("OPENAI_API_KEY", usual)
	t.Setenv(adminKeyVariable, admin)
	for _, key := range []string{usual, admin} {
		s := &standIn{sglang: true, key: key}
		if _, err := s.trace(t, Options{Stage: decode}, ""); err != nil || len(s.calls) != 1 || s.running {
			t.Errorf("a server that wants %s gives %v, after %v, and running is %v", key, err, s.calls, s.running)
		}
	}
	for _, set := range []string{"", admin} {
		t.Setenv(adminKeyVariable, set)
		_, err := (&standIn{sglang: true, key: "another"}).trace(t, Options{Stage: decode}, "")
		if err == nil || !strings.Contains(err.Error(), adminKeyVariable) || strings.Contains(err.Error(), admin) {
			t.Errorf("with the variable set to %q, a refusal gives %v", set, err)
		}
	}
}

func TestALaunchedSGLangGetsAnAdminKeyOnlyToBeProfiled(t *testing.T) {
	key := func(stage, variable string, args ...string) string {
		t.Setenv(adminKeyVariable, variable)
		p, _ := New(Options{Stage: stage, Dir: t.TempDir()}, "sglang", onePrompt)
		if _, err := p.Launch("sglang", args); err != nil {
			t.Fatal(err)
		}
		return p.Env()[adminKeyVariable]
	}
	if first, second := key(both, ""), key(both, ""); first == second {
		t.Errorf("two servers got the key %q", first)
	}
	got := []string{key(none, ""), key(both, "set"), key(both, "set", "--admin-api-key", "a_b"), key(both, "", "--admin-api-key=a_b")}
	if want := []string{"", "set", "a_b", "a_b"}; !slices.Equal(got, want) {
		t.Errorf("the keys are %q, want %q", got, want)
	}
}
