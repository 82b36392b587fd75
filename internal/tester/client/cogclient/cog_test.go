package cogclient_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inferpace/inferpace/internal/tester/client"
	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
	"github.com/inferpace/inferpace/loadtest/record"
)

func cogCapture(t *testing.T, name string) http.Handler {
	return Scripted(At(80, Capture(t, "cog/"+name)))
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
		got := Play(t, NewEndpoint("cog"), NewRequest(), cogCapture(t, name))
		WantSuccess(t, got)
		Same(t, name, []any{got.Texts[0], got.Streamed, len(got.EventsMS), got.Tokens.Output, got.Tokens.OutputSource},
			[]any{" 0 1 2", want.events > 1, want.events, 3, record.FromServer})
		Same(t, name, got.Server, record.Server{Source: "cog", IncludesQueue: true, FirstTokenMS: new(20.0), TTFTMS: &want.ttft, E2EMS: &want.e2e})
	}
	WantFailure(t, Play(t, NewEndpoint("cog"), NewRequest(), cogCapture(t, "stream-failed.sse")), record.KindServer, "asked to fail")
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
		WantFailure(t, Play(t, NewEndpoint("cog"), NewRequest(), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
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
		got := Play(t, NewEndpoint("cog"), NewRequest(), cogModel(test.accept != "", test.inputs, func(body json.RawMessage, accept string) {
			Same(t, "the request", []any{body, accept}, []any{json.RawMessage(`{"input":{` + test.want + `}}`), test.accept})
		}))
		WantSuccess(t, got)
		Same(t, "the clocks", []any{got.Server, got.Expected}, []any{nil, record.Expected{TTFTMS: 2910, E2EMS: 2910}})
	}
}

func TestWhatACogModelCannotTakeIsRefused(t *testing.T) {
	c, r := InMemory(t, NewEndpoint("cog"), cogModel(false, "prompt stop_sequences", nil)), NewRequest()
	for want, sampling := range map[string]client.Sampling{"temperature": {Temperature: new(0.5)}, "JSON": {JSON: true}, "comma": {Stop: []string{"a,b"}}} {
		r.Sampling = sampling
		if _, err := c.Prepare(r); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCogsSlotIsFreeBeforeTheNextRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		freed := time.Now().Add(15 * time.Millisecond)
		c := InMemory(t, NewEndpoint("cog"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/health-check" && time.Now().Before(freed) {
				_, _ = w.Write([]byte(`{"status":"BUSY"}`))
			} else {
				Scripted(At(10, CogSpeaker().Whole("a")))(w, r)
			}
		}))
		r := Do(t, c, NewRequest())
		Same(t, "e2e, and whether the slot is free", []any{r.Error, r.E2EMS, time.Now().After(freed)}, []any{nil, 10, true})
	})
}
