package simulate

import (
	"cmp"
	"container/list"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/inferpace/inferpace/internal/mock/engine"
	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/results/recorder"
	"github.com/inferpace/inferpace/internal/tester/schedule"
	"github.com/inferpace/inferpace/internal/tester/workload"
	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/mockserver/config"
)

// world is a tester and its replicas, on one virtual clock.
type world struct {
	plan    plan.Plan
	model   config.Model
	seed    uint64
	machine *schedule.Machine
	writer  *recorder.Writer
	router  router
	agenda  agenda

	now time.Duration
	// epoch is the start of the measured part, and nextSample is idle until then.
	epoch, nextSample time.Duration
	// flights holds those in the air, oldest first, which is the order of their timeouts.
	flights list.List
	// refused holds those whose refusal is on its way, oldest first.
	refused []*flight
	// landed holds those that have ended and that the machine does not know of yet.
	landed   []*flight
	coverage coverage
	err      error
}

func newWorld(p plan.Plan, model config.Model, server Server, source *workload.Source, writer *recorder.Writer) *world {
	w := &world{
		plan: p, model: model, seed: random.Seed(*p.Seed, "server", server.Config.Seed),
		machine: schedule.New(p, withImages(p, schedule.Warmups, source.Warmup), withImages(p, schedule.Measured, source.Sketch)),
		writer:  writer, router: router{policy: server.Routing}, nextSample: idle,
	}
	for i := range server.Replicas {
		w.agenda = append(w.agenda, &replica{
			Engine: engine.New(model.Timing), number: i, name: fmt.Sprint("replica-", i), wake: idle, place: i,
		})
	}
	w.router.replicas = slices.Clone(w.agenda)
	return w
}

// withImages makes a feed whose requests carry their images' ids, which is all that an engine needs of them.
func withImages(p plan.Plan, feedOf func(plan.Plan, schedule.Items) schedule.Feed, items schedule.Items) schedule.Feed {
	var images []uint64
	feed := feedOf(p, func(index int) (workload.Item, error) {
		item, err := items(index)
		images = item.ImageIDs
		return item, err
	})
	return func() (*schedule.Request, error) {
		r, err := feed()
		if err == nil {
			r.Prepared = images
		}
		return r, err
	}
}

func (w *world) run(ctx context.Context) error {
	for w.dispatch(); !w.machine.Done(); w.dispatch() {
		if err := cmp.Or(w.err, context.Cause(ctx)); err != nil {
			return err
		}
		until, waking := w.machine.NextWake()
		if !waking {
			until = idle
		}
		if oldest := w.flights.Front(); oldest != nil {
			until = min(until, w.timeoutOf(oldest))
		}
		if len(w.refused) > 0 {
			until = min(until, w.refused[0].sequence.Arrival+refusalTime)
		}
		w.serve(until)
		w.endOverdue()
	}
	w.sample()
	return cmp.Or(w.err, w.machine.Err())
}

// endOverdue ends the requests that the engines will not: those that were refused, or have timed out.
func (w *world) endOverdue() {
	for ; len(w.refused) > 0 && w.refused[0].sequence.Arrival+refusalTime <= w.now; w.refused = w.refused[1:] {
		if f := w.refused[0]; f.place != nil {
			w.land(f, record.Failed)
		}
	}
	for oldest := w.flights.Front(); oldest != nil && w.timeoutOf(oldest) <= w.now; oldest = w.flights.Front() {
		w.fail(oldest.Value.(*flight), record.KindTimeout, 0, fmt.Sprintf("no end within the timeout of %v", w.plan.Timeout))
	}
}

func (w *world) timeoutOf(place *list.Element) time.Duration {
	start := place.Value.(*flight).sequence.Arrival
	return start + min(w.plan.Timeout, idle/2)
}

// serve runs the replicas up to a time, or until a request ends.
func (w *world) serve(until time.Duration) {
	observe := w.observe
	for r := w.agenda[0]; r.wake <= until && r.wake != idle; r = w.agenda[0] {
		if len(w.landed) > 0 && r.wake > w.now {
			return
		}
		w.now = max(w.now, r.wake)
		if w.now >= w.nextSample {
			w.sample()
		}
		r.Advance(w.now, observe)
		w.agenda.update(r)
	}
	if len(w.landed) == 0 {
		w.now = max(w.now, until)
	}
}

// dispatch tells the machine what has ended, and starts what is due, until neither leads to more.
func (w *world) dispatch() {
	for {
		for _, f := range w.landed {
			w.settle(f)
		}
		w.landed = w.landed[:0]
		if w.machine.Ready() {
			w.epoch = w.machine.Begin(w.now)
			w.sample()
		}
		r := w.machine.Next(w.now)
		if r == nil {
			return
		}
		w.launch(r)
		// No two real requests arrive at one instant, and an idle batch starts on the first without the second.
		w.now++
	}
}

// sample takes the readings that a tester would scrape from each replica.
func (w *world) sample() {
	// A long run is sampled more sparsely, so that its samples stay few beside its requests.
	const shortestGap, share = time.Second, 500
	w.nextSample = w.now + max(shortestGap, (w.now-w.epoch)/share)
	for _, r := range w.router.replicas {
		stats := r.Stats()
		reading := &record.ServerReading{
			URL: r.name, Source: "simulated", Running: new(float64(stats.Running)), Waiting: new(float64(stats.Waiting)),
			Queue:      &record.Total{Sum: r.queued, Count: r.admitted},
			ImageCache: &record.Total{Sum: float64(stats.ImageHits), Count: float64(stats.ImageQueries)},
		}
		if stats.KVBlocks > 0 {
			reading.KVUsage = new(float64(stats.KVBlocksUsed) / float64(stats.KVBlocks))
		}
		if w.model.PrefixCache {
			reading.PrefixCache = &record.Total{Sum: float64(stats.PrefixHits), Count: float64(stats.PrefixQueries)}
		}
		w.err = cmp.Or(w.err, w.writer.AddSample(record.Sample{AtMS: timings.MS(w.now - w.epoch), Server: reading}))
	}
}
