// Package replicas reads the servers behind a gateway during a run, each through its ordinary URL, and saves what they saw.
// A mock lists each attempt. Any other server is read through its metrics.
package replicas

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/inferpace/inferpace/internal/results/recorder"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/client"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/internal/wire/apis"
	"github.com/inferpace/inferpace/internal/wire/attempts"
	"github.com/inferpace/inferpace/loadtest/plan"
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
	// begun is closed once the measured load has begun, and ended once it has ended. epoch and addSample are set before the first.
	begun, ended chan struct{}
	epoch        time.Time
	addSample    func(record.Sample) error
	// run ends when the user interrupts, after which nothing is waited for.
	run     context.Context
	readers sync.WaitGroup
}

// Start begins to read the replicas, before the warm-up, and saves what they saw in the plan's folder.
// Fresh replicas were started for this run, so the routes that they were asked for until now count too.
func Start(ctx context.Context, p plan.Plan, urls []string, fresh bool) (*Watch, error) {
	if len(urls) == 0 {
		return nil, nil
	}
	w := &Watch{run: ctx, begun: make(chan struct{}), ended: make(chan struct{})}
	if err := w.connect(p, urls); err != nil {
		w.disconnect()
		return nil, err
	}
	w.each(func(r *replica) { r.meet(ctx, fresh) })
	w.name()
	var err error
	w.writer, err = recorder.CreateFleet(p.Out, w.records())
	if err != nil {
		w.disconnect()
		return nil, err
	}
	for _, r := range w.replicas {
		w.readers.Go(func() { w.follow(r) })
	}
	return w, nil
}

func (w *Watch) connect(p plan.Plan, urls []string) error {
	endpoint := p.Endpoint
	endpoint.API = apis.Default // replicas are read over HTTP, whatever the load speaks
	for _, url := range urls {
		c, err := client.New(endpoint, url, nil)
		if err != nil {
			return settings.Invalid("replica_url", "%w", err)
		}
		repeated := slices.ContainsFunc(w.replicas, func(r *replica) bool { return r.URL == c.URL() })
		w.replicas = append(w.replicas, &replica{Replica: record.Replica{URL: c.URL()}, client: c, model: p.Model})
		if repeated {
			return settings.Invalid("replica_url", "names %s twice; keep one", c.URL())
		}
	}
	return nil
}

func (w *Watch) disconnect() {
	for _, r := range w.replicas {
		r.client.Close()
	}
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
	for i, r := range w.replicas {
		if r.Name == "" || uses[r.Name] > 1 {
			r.Name = cmp.Or(r.URL, fmt.Sprint("replica-", i))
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
func (w *Watch) Begin(epoch time.Time, addSample func(record.Sample) error) {
	if w == nil {
		return
	}
	w.epoch = epoch
	w.addSample = addSample
	close(w.begun)
}

// Close reads each replica a last time, once the load has ended, and completes the files.
func (w *Watch) Close() error {
	if w == nil {
		return nil
	}
	close(w.ended)
	w.readers.Wait()
	w.disconnect()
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
		r.read(ctx, false)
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
	for _, sample := range r.takeSamples(w.epoch) {
		_ = w.addSample(sample) // the run's own writer reports it when it closes
	}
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
