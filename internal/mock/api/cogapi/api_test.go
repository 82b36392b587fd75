package cogapi_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tmaxmax/go-sse"

	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

const (
	streamed = "Accept: text/event-stream"
	async    = "Prefer: respond-async"
	// endless makes its first token at once, and its second in an hour.
	endless = `{"input":{"tps":0.0003},"inferpace":{"ttft":"0s"}}`
)

type server struct {
	*testing.T
	url string
}

func start(t *testing.T, changes ...func(*config.Config)) server {
	t.Parallel()
	fast := []func(*config.Config){func(c *config.Config) { c.TPS = 5000 }}
	return server{t, mockserver.StartTest(t, append(fast, changes...)...).URL()}
}

// open sends a route such as "PUT /predictions/a", with headers as "Name: value".
func (s server) open(route, body string, headers ...string) *http.Response {
	s.Helper()
	method, path, _ := strings.Cut(route, " ")
	req, _ := http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(body))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		s.Fatal(err)
	}
	return res
}

func (s server) call(status int, route, body string, headers ...string) gjson.Result {
	s.Helper()
	res := s.open(route, body, headers...)
	defer res.Body.Close()
	reply, _ := io.ReadAll(res.Body)
	if res.StatusCode != status || !gjson.ValidBytes(reply) {
		s.Errorf("%s %s: got %d %s, want %d", route, body, res.StatusCode, reply, status)
	}
	return gjson.ParseBytes(reply)
}

func (s server) stream(route, body string, headers ...string) io.ReadCloser {
	s.Helper()
	return s.open(route, body, append(headers, streamed)...).Body
}

func (s server) predict(input string) gjson.Result {
	s.Helper()
	return s.call(http.StatusOK, "POST /predictions", `{"input":`+input+`}`)
}

// readEvents gives the names of a stream's events, a run of one name as one, with its chunks and its last event.
func readEvents(stream io.ReadCloser) (names string, chunks []string, last gjson.Result) {
	defer stream.Close()
	var all []string
	for event := range sse.Read(stream, nil) {
		all, last = append(all, event.Type), gjson.Parse(event.Data)
		if last.Get("index").Int() == int64(len(chunks)) && event.Type == "output" {
			chunks = append(chunks, last.Get("chunk").Str)
		}
	}
	return strings.Join(slices.Compact(all), " "), chunks, last
}

// want checks pairs of a gjson path and the JSON that it should find.
func (s server) want(got gjson.Result, pairs ...string) {
	s.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if found := got.Get(pairs[i]).Raw; found != pairs[i+1] {
			s.Errorf("%s is %s, want %s, in %.600s", pairs[i], found, pairs[i+1], got.Raw)
		}
	}
}

func TestTheMockPredictorsInputsAndLogs(t *testing.T) {
	s := start(t)
	got := s.predict(`{"tps":100,"n_output_tokens":10,"output_method":"wait","buffer_size":null,"unknown":1}`)
	s.want(got, "status", `"succeeded"`, "error", "null", "metrics.output_token_count", "10", "input.unknown", "", "inferpace.expected.ttft_ms", "100")
	logs := regexp.MustCompile(`^Tokens processed: 10
Expected tokens per second: 100
Serverside tokens per second: \d+\.\d\d?
Expected execution time: 0\.1
Serverside execution time: \d+\.\d\d? seconds
Expected time to first token: 0\.01 seconds
Serverside time to first token: \d+\.\d\d? seconds
$`)
	if !logs.MatchString(got.Get("logs").Str) || got.Get("metrics.predict_time").Num < 0.1 {
		t.Errorf("got %s", got.Raw)
	}
}

func TestEveryOutputMethodKeepsEveryToken(t *testing.T) {
	s := start(t)
	text := s.predict(`{"n_output_tokens":10,"output_method":"wait"}`).Get("output.0").Str
	for method, items := range map[string]int{`"yield"`: 10, `"wait"`: 1, `"buffer","buffer_size":4`: 3, `"buffer","buffer_size":5`: 2} {
		input := `{"n_output_tokens":10,"output_method":` + method + `}`
		names, chunks, last := readEvents(s.stream("POST /predictions", `{"input":`+input+`}`))
		if names != "start output log metric completed" || len(chunks) != items || strings.Join(chunks, "") != text {
			t.Errorf("%s: got %s, %q, want %q", method, names, chunks, text)
		}
		s.want(last, "output", s.predict(input).Get("output").Raw, "inferpace.tokens", "10")
	}
}

func TestTheRealPredictorsInputs(t *testing.T) {
	s := start(t, func(c *config.Config) { c.MaxModelLen, c.ReplyEcho = 20, true })
	got := s.predict(`{"prompt":"one two; three","system_prompt":"Be brief.","prompt_template":"{system_prompt} {{{prompt}}}","stop_sequences":"x,;","seed":"7"}`)
	s.want(got, "output", `["one"," two"]`)
	if logs := got.Get("logs").Str; !strings.HasPrefix(logs, "Random seed used: `7`") || !strings.Contains(logs, "`Be brief. {one two; three}`") {
		t.Errorf("the logs are %q", logs)
	}
	got = s.predict(`{"prompt":"a","max_new_tokens":99,"min_new_tokens":99,"log_performance_metrics":true}`)
	if !strings.HasPrefix(got.Get("logs").Str, "Tokens processed: 19\n") {
		t.Errorf("the limit did not give way to the context: %s", got.Raw)
	}
	for input, want := range map[string]string{
		`{"output_method":"buffer"}`:                    "Buffer size must be set",
		`{"prompt":"a","prompt_template":"b"}`:          "E1003",
		`{"max_tokens":1,"max_new_tokens":2}`:           "E1102",
		`{"min_tokens":1,"min_new_tokens":2}`:           "E1101",
		`{"prompt":"` + strings.Repeat(" a", 25) + `"}`: "E1002 PromptTooLong: Prompt length (25) exceeds maximum input length (19)",
	} {
		_, _, last := readEvents(s.stream("POST /predictions", `{"input":`+input+`}`))
		for _, got := range []gjson.Result{s.predict(input), last} {
			if got.Get("status").Str != "failed" || !strings.HasPrefix(got.Get("error").Str, want) {
				t.Errorf("%s: got %s", input, got.Raw)
			}
		}
	}
}

func TestInvalidInputIsRefusedBeforeAnyStream(t *testing.T) {
	s := start(t)
	for body, loc := range map[string]string{
		`{"input":{"tps":0}}`:                 `["body","input","tps"]`,
		`{"input":{"n_output_tokens":0}}`:     `["body","input","n_output_tokens"]`,
		`{"input":{"max_tokens":1.5}}`:        `["body","input","max_tokens"]`,
		`{"input":{"output_method":"print"}}`: `["body","input","output_method"]`,
		`{"input":{"prompt":["a"]}}`:          `["body","input","prompt"]`,
		`{"input":[]}`:                        `["body","input"]`,
		`{"id":"b"}`:                          `["body","id"]`,
		`{"input":`:                           `["body"]`,
	} {
		s.want(s.call(http.StatusUnprocessableEntity, "PUT /predictions/a", body, streamed), "detail.0.loc", loc)
	}
}

func TestSlotsRepeatedPutsAndCancelling(t *testing.T) {
	s := start(t, func(c *config.Config) { c.MaxNumSeqs = 2 })
	s.want(s.call(http.StatusAccepted, "PUT /predictions/a%2Fb", endless, async), "id", `"a/b"`, "status", `"starting"`)
	driver := s.stream("PUT /predictions/c", endless)
	follower := s.stream("PUT /predictions/c", "")

	s.want(s.call(http.StatusOK, "GET /health-check", ""), "status", `"BUSY"`)
	s.want(s.call(http.StatusConflict, "POST /predictions", "{}"), "detail", `"Already running a prediction"`, "status", `"failed"`)
	s.want(s.call(http.StatusAccepted, "PUT /predictions/a%2Fb", "{}"), "input.tps", "0.0003")

	s.call(http.StatusOK, "POST /predictions/c/cancel", "")
	for _, stream := range []io.ReadCloser{driver, follower} {
		_, chunks, last := readEvents(stream)
		s.want(last, "status", `"canceled"`, "output.#", fmt.Sprint(len(chunks)), "inferpace", "")
	}
	s.call(http.StatusNotFound, "POST /predictions/c/cancel", "")
	s.want(s.call(http.StatusOK, "GET /health-check", ""), "status", `"READY"`)
	s.want(s.call(http.StatusOK, "PUT /predictions/c", "{}"), "output.#", "128")
}

func TestAsManyClientsAsSlotsAreNeverRefused(t *testing.T) {
	s := start(t, func(c *config.Config) { c.MaxNumSeqs = 4 })
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for range 25 {
				s.predict(`{"n_output_tokens":2}`)
			}
		})
	}
	clients.Wait()
}

func TestAClientThatLeavesFreesItsSlot(t *testing.T) {
	s := start(t, func(c *config.Config) { c.MaxNumSeqs = 1 })
	driver := s.stream("PUT /predictions/a", endless)
	follower := s.stream("PUT /predictions/a", "")
	driver.Close()
	_, _, last := readEvents(follower)
	s.want(last, "status", `"canceled"`)
	s.want(s.predict(`{"n_output_tokens":1}`), "status", `"succeeded"`)
}

func TestAConfiguredQueueIsUsed(t *testing.T) {
	s := start(t, func(c *config.Config) { c.MaxNumSeqs, c.MaxQueue = 1, new(1) })
	for _, status := range []int{http.StatusAccepted, http.StatusAccepted, http.StatusConflict} {
		s.call(status, "POST /predictions", endless, async)
	}
}

func TestTheBackgroundIsBounded(t *testing.T) {
	s := start(t, func(c *config.Config) { c.Cog.MaxBackground = 1 })
	s.call(http.StatusAccepted, "POST /predictions", endless, async)
	s.call(http.StatusConflict, "POST /predictions", endless, async)
	s.predict(`{"n_output_tokens":1}`)
}

func TestFaultsAndASlowStart(t *testing.T) {
	s := start(t)
	s.want(s.call(http.StatusOK, "POST /predictions", "{}", "X-Inferpace: fault=error"), "status", `"failed"`)
	names, chunks, last := readEvents(s.stream("POST /predictions", "{}", "X-Inferpace: fault=error, after=2"))
	if names != "start output completed" || len(chunks) != 2 || last.Get("status").Str != "failed" {
		t.Errorf("got %s, %q, %s", names, chunks, last.Raw)
	}
	s.url = mockserver.StartTest(t, func(c *config.Config) { c.StartupDelay = 1 << 45 }).URL()
	s.want(s.call(http.StatusOK, "GET /health-check", ""), "status", `"STARTING"`)
	s.want(s.call(http.StatusServiceUnavailable, "POST /predictions", "{}"), "status", `"failed"`)
}

func TestStreamsHaveTheShapeOfARealCogs(t *testing.T) {
	s := start(t)
	capture, err := os.ReadFile("../../../../testdata/captures/cog/stream.sse")
	if err != nil {
		t.Fatal(err)
	}
	res := s.stream("POST /predictions", `{"input":{"n_output_tokens":3}}`)
	defer res.Close()
	ours := map[string]gjson.Result{}
	for event := range sse.Read(res, nil) {
		ours[event.Type] = gjson.Parse(event.Data)
	}
	for event := range sse.Read(bytes.NewReader(capture), nil) {
		for key, value := range gjson.Parse(event.Data).ForEach {
			if got := ours[event.Type].Get(key.Str); got.Type != value.Type {
				t.Errorf("the %s event has %s: %s, where Cog's has %s", event.Type, key.Str, got.Raw, value.Raw)
			}
		}
	}
}
