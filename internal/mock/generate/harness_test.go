package generate

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/inferpace/inferpace/internal/mock/reply"
	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/mockserver/config"
)

const ms = time.Millisecond

func newService(t testing.TB, change func(*config.Config)) *Service {
	t.Helper()
	cfg := config.Default()
	cfg.TPS = 100
	if change != nil {
		change(&cfg)
	}
	s, err := New(t.Context(), cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func ask(tokens int) Request {
	return Request{Streamed: true, Prompts: []Prompt{{Text: "Say something.", Reply: reply.Spec{MaxTokens: tokens}}}}
}

func message(override, body string) Message {
	return Message{
		Header: http.Header{timings.Header: {override}}, Body: strings.NewReader(body), Size: int64(len(body)),
		Decode: func(c *Call) error {
			c.BeginDecoding()
			return nil
		},
	}
}

// start leaves the job to the test, as Background leaves it to a goroutine.
func start(s *Service, override string, req Request) (job *Job, err error) {
	err = s.Serve(message(override, ""), Exchange{
		API:       "test",
		Translate: func(*Call) (Request, error) { return req, nil },
		Respond: func(j *Job) error {
			j.inBackground = true
			job = j
			return nil
		},
	})
	return job, err
}

func reserved(s *Service) int64 {
	held, pending := s.budget.Used()
	return held + pending
}

func mustStart(t testing.TB, s *Service, override string, req Request) *Job {
	t.Helper()
	job, err := start(s, override, req)
	if err != nil {
		t.Fatal(err)
	}
	return job
}

// schedule runs a job and spells each event as tokens@time.
func schedule(t *testing.T, job *Job) (events string, report *timings.Report) {
	t.Helper()
	var seen []string
	err := job.Each(t.Context(), func(d Delta) error {
		seen, report = append(seen, fmt.Sprintf("%d@%v", d.To-d.From, time.Since(job.Arrived))), d.Timings
		return nil
	})
	if err != nil {
		t.Error(err)
	}
	return strings.Join(seen, " "), report
}

// numbered is an API whose events are {"n":1}, {"n":2}… each followed by padding spaces, and then [DONE].
type numbered struct {
	padding int
	// panicAt is the token, from 1, at which the encoder panics.
	panicAt int
	data    []byte
}

func (n *numbered) Event(out *Frames, d Delta) {
	if d.To == n.panicAt {
		panic("a fault in an adapter")
	}
	n.data = append(strconv.AppendInt(append(n.data[:0], `{"n":`...), int64(d.To), 10), '}')
	for range n.padding {
		n.data = append(n.data, ' ')
	}
	out.Data(n.data)
	if d.Final {
		out.Data([]byte("[DONE]"))
	}
}

func (*numbered) Fail(out *Frames, err *Error) {
	out.Data(fmt.Appendf(nil, `{"error":%d}`, err.Status))
}

// streamHandler streams ?tokens= numbered events.
func streamHandler(s *Service, options StreamOptions) http.Handler {
	return s.Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tokens, _ := strconv.Atoi(r.URL.Query().Get("tokens"))
		padding, _ := strconv.Atoi(r.URL.Query().Get("padding"))
		panicAt, _ := strconv.Atoi(r.URL.Query().Get("panic"))
		err := s.Serve(HTTP(r), Exchange{
			API:       "test",
			Translate: func(*Call) (Request, error) { return ask(tokens), nil },
			Respond:   func(job *Job) error { return job.Stream(r, &numbered{padding: padding, panicAt: panicAt}, options) },
		})
		if err != nil {
			http.Error(w, err.Error(), AsError(err).Status)
		}
	}))
}

// writeLog is a response that keeps each write apart.
type writeLog struct {
	*httptest.ResponseRecorder
	writes []string
}

func (w *writeLog) Write(data []byte) (int, error) {
	if len(data) > 0 {
		w.writes = append(w.writes, string(data))
	}
	return w.ResponseRecorder.Write(data)
}

func post(ctx context.Context, handler http.Handler, target, override, body string) *writeLog {
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, target, strings.NewReader(body))
	r.Header.Set(timings.Header, override)
	w := &writeLog{ResponseRecorder: httptest.NewRecorder()}
	handler.ServeHTTP(w, r)
	return w
}

// metric adds up the series of a name whose labels hold the given text. A histogram gives its sum.
func metric(t *testing.T, s *Service, name, label string) float64 {
	t.Helper()
	families, err := s.Registry().Gather()
	if err != nil {
		t.Fatal(err)
	}
	sum, found := 0.0, false
	for _, family := range families {
		for _, series := range family.GetMetric() {
			var labels strings.Builder
			for _, pair := range series.GetLabel() {
				fmt.Fprintf(&labels, "%s=%s;", pair.GetName(), pair.GetValue())
			}
			if family.GetName() == name && strings.Contains(labels.String(), label) {
				sum += series.GetCounter().GetValue() + series.GetGauge().GetValue() + series.GetHistogram().GetSampleSum()
				found = true
			}
		}
	}
	if !found {
		t.Fatalf("no series %s{%s}", name, label)
	}
	return sum
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}
