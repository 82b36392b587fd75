package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/inferpace/inferpace/internal/clock/pacer"
	"github.com/inferpace/inferpace/internal/tester/client"
	"github.com/inferpace/inferpace/internal/tester/schedule"
	"github.com/inferpace/inferpace/loadtest/record"
)

const (
	// startLead is how long before a common start time the first metrics are read.
	startLead = 500 * time.Millisecond
	// deathGrace lets the requests of a backend that has died fail by themselves, so that they do not count as cancelled.
	deathGrace = time.Second
)

// drive sends the warm-up and the measured load. It returns nil only if the whole plan ran.
func (r *run) drive(parent context.Context) error {
	ctx, abort := context.WithCancelCause(parent)
	var background sync.WaitGroup
	defer background.Wait()
	defer abort(nil)
	keep := func(err error) {
		if err != nil {
			abort(writeError(err))
		}
	}
	r.sender.abort = abort
	r.monitor.save = func(sample record.Sample) { keep(r.writer.AddSample(sample)) }
	d := &driver{timer: pacer.NewSystemTimer(), send: r.sender.send, save: func(entry record.Request) { keep(r.writer.Add(entry)) }, drain: r.opts.Around != nil}
	if server := r.opts.Server; server != nil {
		background.Go(func() {
			if await(ctx, server.Exited()) {
				abort(server.Err())
			}
		})
	}

	prompts := runAhead(ctx, r.plan, r.sender.prepare, schedule.Warmups(r.plan, r.source.Warmup), schedule.Measured(r.plan, r.source.Item))
	background.Go(func() { <-prompts.done })
	<-prompts.full
	machine := schedule.New(r.plan, prompts.next, prompts.next)
	d.start(ctx, machine)
	background.Go(func() { r.progress.follow(ctx.Done(), r.plan, d.counts) })

	err := r.measure(ctx, d)
	r.info.Warnings = append(machine.Warnings(), r.monitor.warnings()...)
	return cmp.Or(machine.Err(), err)
}

// measure takes a driver from its warm-up to its stop.
func (r *run) measure(ctx context.Context, d *driver) error {
	stop := func() error {
		grace := time.Duration(0)
		if r.opts.Server != nil && r.opts.Server.Err() != nil {
			grace = deathGrace
		}
		d.stop(grace)
		if r.opts.Server != nil {
			return cmp.Or(r.opts.Server.Err(), context.Cause(ctx))
		}
		return context.Cause(ctx)
	}
	if !await(ctx, d.warm) || !r.awaitStart(ctx) {
		return stop()
	}
	stopAround, err := r.startAround(ctx)
	if err != nil {
		return cmp.Or(stop(), err)
	}

	// The load waits for the first readings, unless it would leave the server to run dry of its warm-up.
	readFirst := sync.OnceFunc(func() { r.monitor.readFirst(ctx) })
	if !d.warming() {
		readFirst()
	}
	epoch := d.begin(r.plan.StartAt)
	r.info.StartedAt = epoch
	if late := epoch.Sub(r.plan.StartAt); !r.plan.StartAt.IsZero() && late > startLead {
		r.progress.say("started %v after --start-at", late.Round(time.Millisecond))
	}
	sampling, stopSampling := context.WithCancel(context.WithoutCancel(ctx))
	var samplers sync.WaitGroup
	samplers.Go(func() { readFirst(); r.monitor.scrape(sampling, epoch) })
	samplers.Go(func() { r.monitor.watch(sampling, epoch, d.counts, r.sender.connections) })

	// The load may have taken the last descriptor. Only a run that is killed would miss this start time: Close writes it too.
	_ = r.writer.Update(r.info)
	await(ctx, d.finished)
	err = stop()
	stopSampling()
	samplers.Wait()
	return errors.Join(err, stopAround(context.WithoutCancel(ctx)))
}

// awaitStart waits until just before the plan's start time, if it has one.
func (r *run) awaitStart(ctx context.Context) bool {
	wait := time.Until(r.plan.StartAt)
	if wait <= startLead {
		return true
	}
	r.progress.say("waiting %v for --start-at", wait.Round(100*time.Millisecond))
	return await(ctx, time.After(wait-startLead))
}

func (r *run) startAround(ctx context.Context) (func(context.Context) error, error) {
	if r.opts.Around == nil {
		return func(context.Context) error { return nil }, nil
	}
	var clients []*client.Client
	for _, peer := range r.sender.peers[:len(r.plan.URLs)] {
		clients = append(clients, peer.Client)
	}
	return r.opts.Around(ctx, clients)
}

// await says whether the event came before ctx ended.
func await[T any](ctx context.Context, event <-chan T) bool {
	select {
	case <-event:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

func writeError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot save the run: %w; what was saved is kept, and `inferpace report` reads it", err)
}
