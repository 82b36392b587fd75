package generate

import (
	"context"
	"time"

	"github.com/inferpace/inferpace/internal/mock/fault"
)

// Each calls send for every event, on the caller's goroutine. The end of ctx, or an error from send, cancels the job.
func (j *Job) Each(ctx context.Context, send func(Delta) error) error {
	c := consumer{job: j, take: func(e event) error { return j.deliver(e, send) }}
	return j.finish(c.run(ctx))
}

// Wait returns once every choice is whole. The caller then sends them as one reply.
func (j *Job) Wait(ctx context.Context) (Result, error) {
	result := Result{Choices: make([]Delta, len(j.Choices))}
	c := consumer{job: j, ownBytes: j.call.wire != nil, take: func(e event) error {
		if !e.Last {
			return nil
		}
		e.From = 0
		e.Elapsed = time.Since(j.Arrived)
		result.Choices[e.Choice] = e.Delta
		if !e.Final {
			j.countUnsent(e)
			return nil
		}
		return j.deliver(e, func(d Delta) error {
			result.Timings = d.Timings
			return nil
		})
	}}
	if err := j.finish(c.run(ctx)); err != nil {
		return Result{}, err
	}
	for i := range result.Choices {
		result.Choices[i].Timings = result.Timings
	}
	if c.ownBytes && !j.faults.Harmless() {
		j.call.wire.spoil(&j.faults)
	}
	return result, nil
}

// countUnsent counts the tokens of a choice that will go out with the job's last event.
func (j *Job) countUnsent(e event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.clocks.tokens += e.To
}

// deliver measures an event and sends it.
func (j *Job) deliver(e event, send func(Delta) error) error {
	j.mu.Lock()
	d := j.measure(e, time.Since(j.Arrived))
	j.mu.Unlock()
	return send(d)
}

// consumer takes a job's events from its writers, and applies the faults that every transport can have.
type consumer struct {
	job  *Job
	take func(event) error
	// direct, if set, lets writers send while the consumer waits, once it has sent its headers.
	direct *stream
	// ownBytes says that the response goes through a wire, on which faults can break bytes.
	ownBytes bool
	taken    int
}

func (c *consumer) run(ctx context.Context) error {
	var events []event
	for {
		var err error
		events, err = c.job.next(ctx, events, c.direct.lend())
		if err != nil {
			return err
		}
		if err := c.direct.reclaim(); err != nil {
			return err
		}
		for _, e := range events {
			if err := c.consume(ctx, e); err != nil || e.Final {
				return err
			}
		}
	}
}

func (c *consumer) consume(ctx context.Context, e event) error {
	j := c.job
	if delay := j.faults.Delay(c.taken, e.Final); delay > 0 {
		e.planned += delay
		if err := j.sleepUntil(ctx, e.planned); err != nil {
			return err
		}
	}
	if failure := j.faults.Failure(c.taken, e.Final, c.ownBytes); failure != nil {
		return injected(failure)
	}
	c.taken++
	return c.take(e)
}

func (j *Job) sleepUntil(ctx context.Context, due time.Duration) error {
	timer := time.NewTimer(due - time.Since(j.Arrived))
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	case <-j.call.service.closed.Done():
	}
	return j.interruption(ctx)
}

func injected(failure *fault.Failure) *Error {
	return &Error{Kind: Injected, Status: failure.Status, Message: failure.Message, RetryAfter: failure.RetryAfter}
}
