package send

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/inferpace/inferpace/internal/redact"
	"github.com/inferpace/inferpace/internal/tester/profile"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWarmUpStaysOutOfTheTraceAndThePrefixCache(t *testing.T) {
	mock := mockserver.StartTest(t, func(c *config.Config) { c.TPS, c.ProfileDir, c.PrefixCache = 2000, t.TempDir(), true })
	options := DefaultOptions()
	options.PromptSize, options.MaxTokens, options.Warmup, options.OutputFormat = new(2000), new(5), new(2), "json"
	job, err := New(t.Context(), options, nil)
	check(t, err)
	server := Server{Endpoint: plan.Default().Endpoint}
	server.Endpoint.URLs = []string{mock.URL()}
	server.Profiler, err = profile.New(profile.Options{Stage: "both"}, server.Endpoint.API, job.Load())
	check(t, err)
	var printed bytes.Buffer
	check(t, job.Run(t.Context(), server, &printed, io.Discard))

	var got outcome
	check(t, json.Unmarshal(printed.Bytes(), &got))
	if cached := got.Requests[0].Tokens.Cached; cached == nil || *cached != 0 {
		t.Errorf("the prompt was cached: %s", &printed)
	}
	packed, err := os.ReadFile(got.Trace.Files[0])
	check(t, err)
	plain, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	trace, err := io.ReadAll(plain)
	check(t, err)
	if bytes.Count(trace, []byte(`"prefill"`)) != 1 || bytes.Count(trace, []byte(`"decode"`)) != 4 {
		t.Errorf("want one prefill and four decode steps in %s", trace)
	}
}

func TestPromptFilesAsPeopleSaveThem(t *testing.T) {
	for _, file := range []string{"é", "é\n", "\uFEFFé\r\n", "\xff\xfe\xe9\x00\r\x00\n\x00", "\xfe\xff\x00\xe9"} {
		if text, err := readPrompt("prompt", "the file", strings.NewReader(file)); text != "é" {
			t.Errorf("%q gives %q, %v", file, text, err)
		}
	}
	for _, file := range []string{"", " \n", "\x89PNG"} {
		if _, err := readPrompt("prompt", "the file", strings.NewReader(file)); err == nil {
			t.Errorf("%q was accepted", file)
		}
	}
}

func TestAStalledTerminalHoldsUpNoStream(t *testing.T) {
	terminal, out := io.Pipe()
	live := newLiveText(out, 2, &redact.Secrets{})
	for range 100 {
		live.add(1, "b")
		live.add(0, "a")
	}
	go func() { out.CloseWithError(live.finish()) }()
	printed, err := io.ReadAll(terminal)
	if want := "[1] " + strings.Repeat("a", 100) + "\n[2] " + strings.Repeat("b", 100) + "\n"; err != nil || string(printed) != want {
		t.Errorf("printed %q, %v", printed, err)
	}
}

func TestVLLMsOverheadIsSaidToHoldSomeOfItsWork(t *testing.T) {
	for source, want := range map[string]bool{"vllm": true, "sglang": false} {
		r := row{Exchange: record.Exchange{Streamed: true, Server: &record.Server{Source: source, IncludesQueue: true}}}
		if notes := r.caveats(); strings.Contains(notes, "tokenizing") != want {
			t.Errorf("%s gives the notes %q", source, notes)
		}
	}
}
