package generate

import (
	"log/slog"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inferpace/inferpace/internal/clock/pacer"
	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/mockserver/config"
)

// newReplicas returns services that share eight writers, whatever the machine has.
func newReplicas(t *testing.T, count int, cfg config.Config) []*Service {
	t.Helper()
	shared, err := NewShared(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	shared.Writers = pacer.NewWriters(8)
	replicas := make([]*Service, count)
	for i := range replicas {
		replicas[i], err = shared.New(cfg, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(replicas[i].Close)
	}
	return replicas
}

func TestStreamsStayInOrderOnManyWriters(t *testing.T) {
	const streams, tokens = 48, 150
	cfg := config.Default()
	cfg.Batching, cfg.TPS = true, 2000
	var readers sync.WaitGroup
	replicas := newReplicas(t, 2, cfg)
	for _, s := range replicas {
		server := listen(t, s)
		for range streams {
			body := open(t.Context(), t, server, "tokens=150", "")
			readers.Go(func() { wantWhole(t, body, tokens) })
		}
	}
	readers.Wait()
	for _, s := range replicas {
		equal(t, "tokens", metric(t, s, "vllm:generation_tokens_total", ""), streams*tokens)
	}
}

func TestAStreamFasterThanItsWriterLosesNothing(t *testing.T) {
	server := listen(t, newService(t, nil))
	wantWhole(t, open(t.Context(), t, server, "tokens=5000", "tps=1000000, ttft=20ms"), 5000)
}

func TestReplicasDrawOnOneBudget(t *testing.T) {
	cfg := config.Default()
	cfg.MaxHeldBytes = 1
	replicas := newReplicas(t, 2, cfg)
	mustStart(t, replicas[0], "", ask(1))
	_, err := start(replicas[1], "", ask(1))
	if err == nil || AsError(err).Kind != Busy {
		t.Errorf("the second replica answered %v", err)
	}
}

// blockage is a task that keeps its writer for a while.
type blockage time.Duration

func (b blockage) Write() bool {
	time.Sleep(time.Duration(b))
	return false
}

func TestTheWaitForAWriterIsTheServersTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t, nil)
		job := mustStart(t, s, "", ask(1))
		l := s.lanes[0]
		go l.loop.Do(func(now time.Duration) {
			l.loop.Post(blockage(25 * ms))
			l.Advance(now + 10*ms)
		})
		_, report := schedule(t, job)
		equal(t, "expected TTFT", report.Expected.TTFTMS, 10)
		equal(t, "first token", report.Server.FirstTokenMS, 25)
		equal(t, "server TTFT", report.Server.TTFTMS, 25)
	})
}

func TestAReplyThatIsDueAtOnceIsStillAStream(t *testing.T) {
	server := listen(t, newService(t, nil))
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/?tokens=1", nil)
	request.Header.Set(timings.Header, "ttft=0s")
	response, err := server.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	equal(t, "length", response.ContentLength, -1)
	wantWhole(t, response.Body, 1)
}
