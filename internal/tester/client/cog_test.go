package client

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inferpace/inferpace/loadtest/record"
)

func cogCapture(t *testing.T, name string) http.Handler {
	content, err := os.ReadFile("../../../testdata/captures/cog/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return scripted(write{80, string(content)})
}

func TestCapturesOfRealCogServers(t *testing.T) {
	for name, want := range map[string]struct {
		events    int
		ttft, e2e float64
	}{
		"stream.sse":        {3, 20, 69.205},
		"whole.json":        {1, 62.79, 62.79},
		"whole-python.json": {1, 73.26, 73.26},
	} {
		got := play(t, testEndpoint("cog"), testRequest(), cogCapture(t, name))
		wantSuccess(t, got)
		same(t, name, []any{got.Texts[0], got.Streamed, len(got.EventsMS), got.Tokens.Output, got.Tokens.OutputSource},
			[]any{" 0 1 2", want.events > 1, want.events, 3, record.FromServer})
		same(t, name, got.Server, record.Server{Source: "cog", IncludesQueue: true, FirstTokenMS: new(20.0), TTFTMS: &want.ttft, E2EMS: &want.e2e})
	}
	wantFailure(t, play(t, testEndpoint("cog"), testRequest(), cogCapture(t, "stream-failed.sse")), record.KindServer, "asked to fail")
}

func TestCogEndings(t *testing.T) {
	for _, test := range []struct {
		status int
		body   string
		kind   record.ErrorKind
		words  string
	}{
		{409, `{"detail":"Already running a prediction"}`, record.KindBusy, "Already running"},
		{409, `{"error":"At capacity - all prediction slots busy","status":"failed"}`, record.KindBusy, "At capacity"},
		{406, `{"error":"This model does not support streaming responses."}`, record.KindStatus, "--stream=false"},
		{422, `{"detail":[{"loc":["body","input","image"],"msg":"Field required"}]}`, record.KindStatus, "Field required"},
		{200, `{"status":"canceled","output":["a"]}`, record.KindServer, "canceled"},
		{202, `{"status":"processing","output":["a"]}`, record.KindTruncated, "processing"},
		{200, `{"status":"succeeded","output":null}`, record.KindEmpty, "no output"},
	} {
		wantFailure(t, play(t, testEndpoint("cog"), testRequest(), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(test.status)
			fmt.Fprint(w, test.body)
		})), test.kind, test.words)
	}
}

// cogModel has the given inputs, and passes each request and its Accept header to seen.
func cogModel(streams bool, inputs string, seen func(body json.RawMessage, accept string)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprintf(w, `{"paths":{"/predictions":{"post":{"x-cog-streaming":%v}}},"components":{"schemas":{"Input":{"properties":{"%s":{}}}}}}`,
				streams, strings.ReplaceAll(inputs, " ", `":{},"`))
			return
		}
		body, _ := io.ReadAll(r.Body)
		seen(body, r.Header.Get("Accept"))
		fmt.Fprint(w, `{"status":"succeeded","output":"a","logs":"Expected execution time: 2.91\nExpected time to first token: 0.02 seconds\n"}`)
	}
}

func TestACogModelIsSentItsOwnInputs(t *testing.T) {
	for _, test := range []struct {
		inputs, want, accept string
	}{
		{"prompt max_new_tokens min_new_tokens log_performance_metrics", `"log_performance_metrics":true,"max_new_tokens":500,"min_new_tokens":500,"prompt":"Hi"`, "text/event-stream"},
		{"tps n_output_tokens", `"n_output_tokens":500`, ""},
	} {
		got := play(t, testEndpoint("cog"), testRequest(), cogModel(test.accept != "", test.inputs, func(body json.RawMessage, accept string) {
			same(t, "the request", []any{body, accept}, []any{json.RawMessage(`{"input":{` + test.want + `}}`), test.accept})
		}))
		wantSuccess(t, got)
		same(t, "the clocks", []any{got.Server, got.Expected}, []any{nil, record.Expected{TTFTMS: 2910, E2EMS: 2910}})
	}
}

func TestWhatACogModelCannotTakeIsRefused(t *testing.T) {
	c, r := inMemory(t, testEndpoint("cog"), cogModel(false, "prompt stop_sequences", nil)), testRequest()
	for want, sampling := range map[string]Sampling{"temperature": {Temperature: new(0.5)}, "JSON": {JSON: true}, "comma": {Stop: []string{"a,b"}}} {
		r.Sampling = sampling
		if _, err := c.Prepare(r); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCogsSlotIsFreeBeforeTheNextRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		freed := time.Now().Add(15 * time.Millisecond)
		client := inMemory(t, testEndpoint("cog"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/health-check" && time.Now().Before(freed) {
				_, _ = w.Write([]byte(`{"status":"BUSY"}`))
			} else {
				scripted(write{10, cogSpeaker().whole("a")})(w, r)
			}
		}))
		r := do(t, client, testRequest())
		same(t, "e2e, and whether the slot is free", []any{r.Error, r.E2EMS, time.Now().After(freed)}, []any{nil, 10, true})
	})
}

func TestAnOfflineClientCallsNobody(t *testing.T) {
	for _, api := range []string{"cog", "triton", "triton-grpc", "replicate"} {
		e, request := testEndpoint(api), testRequest()
		e.Model, request.Model = "a/b", "a/b"
		client := inMemory(t, e, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s called %s", api, r.URL) }))
		client.GoOffline()
		if call, err := client.Prepare(request); err != nil || !strings.Contains(call.String(), "Hi") {
			t.Errorf("%s: %v, %v", api, call, err)
		}
	}
}
