// Package replicas reads the servers behind a gateway during a run, each through its ordinary URL, and saves what they saw.
// A mock lists each attempt. For any other server this package only notes which of the run's samples are its metrics.
package replicas

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/inferpace/inferpace/internal/results/recorder"
	"github.com/inferpace/inferpace/internal/tester/client"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/internal/wire/attempts"
	"github.com/inferpace/inferpace/loadtest/record"
)

const (
	readEvery = time.Second
	// readTimeout keeps a replica that hangs from holding up the start or the end of a run.
	readTimeout = 3 * time.Second
	// longestDrain is how long the end of a run waits for attempts that go on although their clients have left.
	longestDrain = 5 * time.Second
	drainEvery   = 50 * time.Millisecond
)

// Watch reads a fleet for one run. A nil Watch, which is that of a run without replicas, does nothing.
type Watch struct {
	replicas []*replica
	writer   *recorder.FleetWriter
	// begun is closed once the measured load has begun, and ended once it has ended. epoch is set before the first.
	begun, ended chan struct{}
	epoch        time.Time
	// run ends when the user interrupts, after which nothing is waited for.
	run     context.Context
	readers sync.WaitGroup
}

// Server is one replica to read. Its client stays the caller's to close.
type Server struct {
	Client *client.Client
	// Scraped says that the run samples its metrics: at MetricsURL, or at its own /metrics if that is empty.
	Scraped    bool
	MetricsURL string
}

// Start begins to read the servers, before the warm-up, and saves what they saw in the run's folder.
// Fresh ones were started for this run, so the routes that they were asked for until now count too.
func Start(ctx context.Context, dir string, servers []Server, fresh bool) (*Watch, error) {
	if len(servers) == 0 {
		return nil, nil
	}
	w := &Watch{run: ctx, begun: make(chan struct{}), ended: make(chan struct{})}
	for _, server := range servers {
		w.replicas = append(w.replicas, &replica{Replica: record.Replica{URL: server.Client.URL()}, server: server})
	}
	w.each(func(r *replica) { r.meet(ctx, fresh) })
	w.name()
	var err error
	w.writer, err = recorder.CreateFleet(dir, w.records())
	if err != nil {
		return nil, err
	}
	for _, r := range w.replicas {
		w.readers.Go(func() { w.follow(r) })
	}
	return w, nil
}

func (w *Watch) each(visit func(*replica)) {
	var visits sync.WaitGroup
	for _, r := range w.replicas {
		visits.Go(func() { visit(r) })
	}
	visits.Wait()
}

// name calls a replica by its URL, unless it has a name that no other has.
func (w *Watch) name() {
	uses := map[string]int{}
	for _, r := range w.replicas {
		uses[r.Name]++
	}
	for _, r := range w.replicas {
		if r.Name == "" || uses[r.Name] > 1 {
			r.Name = r.URL
		}
	}
}

func (w *Watch) records() []record.Replica {
	records := make([]record.Replica, len(w.replicas))
	for i, r := range w.replicas {
		records[i] = r.Replica
	}
	return records
}

// Begin says that the measured load has begun, at the instant that the run's times count from.
func (w *Watch) Begin(epoch time.Time) {
	if w == nil {
		return
	}
	w.epoch = epoch
	close(w.begun)
}

// Close reads each replica a last time, once the load has ended, and completes the files.
func (w *Watch) Close() error {
	if w == nil {
		return nil
	}
	close(w.ended)
	w.readers.Wait()
	return w.writer.Close(w.records())
}

// follow reads one replica until the load has ended. What it reads in the warm-up waits for the epoch.
func (w *Watch) follow(r *replica) {
	ticker := time.NewTicker(readEvery)
	defer ticker.Stop()
	ctx := context.WithoutCancel(w.run)
	begun := w.begun
	for {
		select {
		case <-begun:
			begun = nil
		case <-ticker.C:
		case <-w.ended:
			if w.hasBegun() {
				w.finish(ctx, r)
			}
			return
		}
		if r.Source != record.FromMetrics {
			r.read(ctx, false)
		}
		if w.hasBegun() {
			w.save(r)
		}
	}
}

func (w *Watch) hasBegun() bool {
	select {
	case <-w.begun:
		return true
	default:
		return false
	}
}

// finish waits a while for the attempts that outlast the load, since their tokens are the wasted ones.
func (w *Watch) finish(ctx context.Context, r *replica) {
	end := time.Now()
	r.Complete = r.read(ctx, true)
	for r.Complete && r.busySince(end) && time.Since(end) < longestDrain && w.run.Err() == nil {
		time.Sleep(drainEvery)
		r.Complete = r.read(ctx, true)
	}
	r.ended = append(r.ended, r.open...)
	w.save(r)
}

func (w *Watch) save(r *replica) {
	for _, a := range r.ended {
		w.writer.Add(r.recordOf(a, w.epoch))
	}
	r.ended = nil
	r.Drills = r.drillsSince(w.epoch)
}

// HashPrompt is what a mock makes of a prompt, by which its attempts are found when a gateway has dropped their id.
func HashPrompt(p prompt.Prompt) string {
	for _, message := range slices.Backward(p.Messages) {
		if message.Role == "user" || message.Role == "tool" {
			return attempts.HashPrompt(message.Content)
		}
	}
	return ""
}
