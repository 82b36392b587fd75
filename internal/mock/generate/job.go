package generate

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/inferpace/inferpace/internal/mock/engine"
	"github.com/inferpace/inferpace/internal/mock/fault"
	"github.com/inferpace/inferpace/internal/spec/output"
	"github.com/inferpace/inferpace/mockserver/config"
)

// Job is an admitted or queued request. Its replies are sent by one of Stream, Each and Wait.
type Job struct {
	ID string
	// Model is the name that the client gave, or else the model's own.
	Model   string
	Arrived time.Time
	Choices []Choice
	// Pacing has its rate and output method filled in from the model.
	Pacing Pacing
	// Timing is the model's, as it stood when the job started.
	Timing *config.Timing

	call      *Call
	lane      *lane
	adapter   *adapterUse
	faults    fault.Plan
	eventSize output.EventSize
	wake      chan struct{}
	// closed is set once the job has been booked, and has given back what it held.
	closed       atomic.Bool
	inBackground bool

	// mu is taken by the pacer inside its loop, and by the consumer outside it.
	mu         sync.Mutex
	runs       []run
	unfinished int
	clocks     clocks
	// backlog holds the events that the consumer has yet to take.
	backlog []event
	expired bool
	// direct is set while the pacer may write events itself.
	direct *stream
}

// run is the progress of one choice. Its times are measured, from the request's arrival.
type run struct {
	job       *Job
	index     int
	sequence  engine.Sequence
	maxTokens int
	interval  int
	place     place

	cached, made, released, steps    int
	admission, firstToken, lastToken time.Duration
	firstTokenDue                    time.Duration
}

// event is an output event that has come due.
type event struct {
	Delta
	planned time.Duration
}

func (j *Job) admitted(r *run, cached int, planned, now time.Duration) {
	r.cached, r.admission = cached, now
	j.clocks.admitted(planned, now)
}

// produced turns new tokens into events, as the output method has it.
func (j *Job) produced(r *run, tokens int, planned, now time.Duration) {
	if r.made == 0 {
		r.firstToken, r.firstTokenDue = now, planned
		j.clocks.madeToken(now)
	}
	r.made += tokens
	r.steps++
	r.lastToken = now
	total := r.sequence.OutputTokens
	for r.released < r.made {
		to := j.eventSize.NextEnd(r.released, r.made, total)
		if len(j.backlog) >= longestBacklog {
			to = total
		}
		unmade := to > r.made
		firstOrLast := r.released == 0 || to == total
		belowInterval := to-r.released < r.interval && !firstOrLast
		if unmade || belowInterval {
			return
		}
		d := Delta{Choice: r.index, From: r.released, To: to, CachedTokens: r.cached, Steps: r.steps, Last: to == total}
		if d.Last {
			j.unfinished--
			d.Final, d.FirstTokenDue = j.unfinished == 0, r.firstTokenDue
		}
		r.released = to
		j.release(event{d, planned}, now)
	}
}

// release writes an event from the pacer where it can, and else hands it, and those after it, to the consumer.
func (j *Job) release(e event, now time.Duration) {
	if j.direct == nil || e.Last {
		j.backlog = append(j.backlog, e)
	} else if j.direct.tryEvent(j.measure(e, now)) {
		return
	}
	j.direct = nil
	j.signal()
}

func (j *Job) expire() {
	j.expired = true
	j.signal()
}

func (j *Job) signal() {
	select {
	case j.wake <- struct{}{}:
	default:
	}
}

// next waits for events, and returns none if it was woken for another reason. It takes spare as the new backlog.
// While it waits, the pacer writes to direct, unless that is nil.
func (j *Job) next(ctx context.Context, spare []event, direct *stream) ([]event, error) {
	j.mu.Lock()
	if len(j.backlog) == 0 && !j.expired {
		j.direct = direct
		j.mu.Unlock()
		select {
		case <-j.wake:
		case <-ctx.Done():
		case <-j.call.service.closed.Done():
		}
		j.mu.Lock()
		j.direct = nil
	}
	events, expired := j.backlog, j.expired
	j.backlog = spare[:0]
	j.mu.Unlock()
	if expired {
		return nil, Errorf(QueueTimeout, "The request timed out in the queue.")
	}
	return events, j.interruption(ctx)
}

func (j *Job) interruption(ctx context.Context) error {
	switch {
	case ctx.Err() != nil:
		return Errorf(Gone, "The request was cancelled.")
	case j.call.service.closed.Err() != nil:
		return Errorf(NotReady, "The server is shutting down.")
	}
	return nil
}
