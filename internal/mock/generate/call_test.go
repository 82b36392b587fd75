package generate

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/inferpace/inferpace/internal/mock/budget"
	"github.com/inferpace/inferpace/mockserver/config"
)

func TestBadCallsNameTheirCause(t *testing.T) {
	s := newService(t, func(c *config.Config) { c.MaxBodyBytes, c.MaxNesting, c.MaxValues, c.MaxModelLen = 100, 3, 9, 16 })
	for _, c := range []struct {
		target, override, body string
		status                 int
		want                   string
	}{
		{"/?tokens=1", "tps=fast", "", 400, `X-Inferpace: tps: must be a number, not "fast"`},
		{"/?tokens=1", "tps=0", "", 400, "tps: must be above 0"},
		{"/?tokens=1", "tps=NaN", "", 400, "tps: must be above 0"},
		{"/?tokens=1", "ttft=-1s", "", 400, "ttft: must be from 0s"},
		{"/?tokens=1", "tsp=1", "", 400, "did you mean tps?"},
		{"/?tokens=1", "tps", "", 400, "needs a value"},
		{"/?tokens=1", "output_method=print", "", 400, "must be one of yield, buffer, wait"},
		{"/?tokens=1", "fault=stall", "", 400, "duration: must be above 0"},
		{"/?tokens=1", "fault=cut, status=500", "", 400, "does not apply to a cut fault"},
		{"/?tokens=1", "", `{"inferpace": {"ttft": 50}}`, 400, "ttft: must be a duration with its unit"},
		{"/?tokens=1", "", `{"inferpace": [1]}`, 400, "must be an object"},
		{"/?tokens=1", "", `{"a":[[[1]]]}`, 400, "--max-nesting"},
		{"/?tokens=1", "", `[1,2,3,4,5,6,7,8,9,0]`, 400, "--max-values"},
		{"/?tokens=1", "", `{"a":"[[[[\",,,,,,,,,,"}`, 200, "[DONE]"},
		{"/?tokens=1", "", "\x1f\x8b[[[[,,,,,,,,,,", 200, "[DONE]"},
		{"/?tokens=1", "", strings.Repeat(" ", 101), 413, "--max-body-bytes"},
		{"/?tokens=14", "", "", 400, "context length of 16"},
	} {
		w := post(t.Context(), streamHandler(s, StreamOptions{}), c.target, c.override, c.body)
		if w.Code != c.status || !strings.Contains(w.Body.String(), c.want) {
			t.Errorf("%q %q: got %d %q, want %d with %q", c.override, c.body, w.Code, w.Body, c.status, c.want)
		}
	}
}

func TestTheHeaderOutranksTheBody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t, nil)
		post(t.Context(), streamHandler(s, StreamOptions{}), "/?tokens=2", "tps=10",
			`{"prompt":"[[[[", "inferpace": {"tps": 1, "ttft": "5ms", "id": "mine"}}`)
		equal(t, "e2e", s.History().Timings("mine").Expected.E2EMS, 105)
	})
}

func TestLimitsOnAJob(t *testing.T) {
	s := newService(t, func(c *config.Config) { c.MaxChoices, c.MaxImages, c.MaxRequestTokens, c.Name = 4, 1, 100, "m" })
	for want, change := range map[string]func(*Request){
		"--max-choices":          func(r *Request) { r.N = 1 << 62 },
		"--max-images":           func(r *Request) { r.Prompts[0].Media = []uint64{1, 2} },
		"--max-request-tokens":   func(r *Request) { r.N = 4 },
		"replies of all choices": func(r *Request) { r.N, r.Prompts[0].IDs, r.Prompts[0].Reply.MaxTokens = 4, make([]int, 25), 1 },
		"name is longer":         func(r *Request) { r.Model = strings.Repeat("m", 257) },
		"`other` does not":       func(r *Request) { r.Model = "other" },
		"context length":         func(r *Request) { r.Prompts[0].Text = strings.Repeat("word ", 1<<20) },
	} {
		req := ask(30)
		change(&req)
		if _, err := start(s, "", req); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func FuzzAccept(f *testing.F) {
	f.Add("tps=100, ttft=50ms", `{"inferpace":{"fault":"stall","duration":"1s"}}`)
	f.Add("fault=split;size=3", `{"inferpace":"tps=1"}`)
	f.Add("id = x", `{"inferpace":{"tps":&a [*a]}}`)
	s := newService(f, nil)
	accepted := errors.New("accepted")
	handler := s.Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := s.Serve(HTTP(r), Exchange{Translate: func(*Call) (Request, error) { return Request{}, accepted }})
		if !errors.Is(err, accepted) {
			w.WriteHeader(AsError(err).Status)
		}
	}))
	f.Fuzz(func(t *testing.T, override, body string) {
		if status := post(t.Context(), handler, "/", override, body).Code; status != http.StatusOK && status != http.StatusBadRequest {
			t.Errorf("status %d", status)
		}
	})
}

func TestAReplyFarPastTheLimitIsNotWritten(t *testing.T) {
	s := newService(t, func(c *config.Config) { c.MaxModelLen, c.MaxRequestTokens = 100_000_000, 100 })
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := start(s, "", ask(90_000_000))
	if runtime.ReadMemStats(&after); err == nil || after.TotalAlloc-before.TotalAlloc > 64<<20 {
		t.Errorf("got %v after allocating %d bytes", err, after.TotalAlloc-before.TotalAlloc)
	}
}

func TestLargeBodiesShareALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t, func(c *config.Config) { c.MaxPendingBytes, c.MaxBodyBytes = 1, 3*budget.SmallBody })
		send := func(body io.Reader) int {
			w := httptest.NewRecorder()
			streamHandler(s, StreamOptions{}).ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/?tokens=1", body))
			return w.Code
		}
		spaces := func(n int) io.Reader { return strings.NewReader(strings.Repeat(" ", n)) }
		rest, finish := io.Pipe()
		var slow sync.WaitGroup
		slow.Go(func() {
			equal(t, "the slow upload", send(io.MultiReader(spaces(2*budget.SmallBody), rest)), http.StatusOK)
		})
		synctest.Wait()
		equal(t, "a large body beside it", send(spaces(2*budget.SmallBody)), http.StatusServiceUnavailable)
		equal(t, "a small body beside it", send(spaces(budget.SmallBody)), http.StatusOK)
		finish.Close()
		slow.Wait()
		equal(t, "a body at the limit", send(io.MultiReader(spaces(3*budget.SmallBody))), http.StatusOK)
		equal(t, "a body past the limit", send(io.MultiReader(spaces(3*budget.SmallBody+1))), http.StatusRequestEntityTooLarge)
		equal(t, "bytes held at the end", reserved(s), 0)
	})
}

func TestAPromptThatIsTooLongIsCountedInFull(t *testing.T) {
	req := ask(1)
	req.Prompts[0].Text = strings.Repeat(" word", 500)
	_, err := start(newService(t, func(c *config.Config) { c.MaxModelLen = 16 }), "", req)
	equal(t, "prompt tokens", AsError(err).PromptTokens, 500)
}

func TestJobsHoldTheirRepliesAndNotTheirPrompts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t, func(c *config.Config) { c.MaxHeldBytes = 1 << 20 })
		long := ask(1)
		long.Prompts[0].IDs = make([]int, 100_000)
		jobs := []*Job{mustStart(t, s, "", long), mustStart(t, s, "", long), mustStart(t, s, "", ask(20_000))}
		long.WantsPromptIDs = true
		for _, req := range []Request{long, ask(30_000)} {
			_, err := start(s, "", req)
			equal(t, "the refusal", AsError(err).Kind, Busy)
		}
		for _, job := range jobs {
			job.end(Errorf(Gone, "done"))
		}
		equal(t, "bytes held at the end", reserved(s), 0)
	})
}

func TestABacklogHasAnEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		req := ask(longestBacklog/2 + 1000)
		req.N = 2
		job := mustStart(t, newService(t, nil), "tps=1e9", req)
		time.Sleep(time.Second)
		events, tokens := 0, 0
		err := job.Each(t.Context(), func(d Delta) error {
			events, tokens = events+1, tokens+d.To-d.From
			return nil
		})
		equal(t, "the error", err, nil)
		equal(t, "events", events, longestBacklog+req.N)
		equal(t, "tokens", tokens, longestBacklog+2000)
	})
}

func TestABodyThatStallsNamesItsLimit(t *testing.T) {
	err := newService(t, nil).Serve(Message{Body: iotest.ErrReader(os.ErrDeadlineExceeded), Size: 1}, Exchange{})
	if err == nil || !strings.Contains(err.Error(), "--stall-timeout") {
		t.Errorf("got %v", err)
	}
}
