package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// cancelPatience allows for a gateway that looks for lost clients once a second.
	cancelPatience = 1500 * time.Millisecond
	// beforeCancel outlasts the time in which the mock takes a closed connection for a client that has only finished sending.
	beforeCancel = 200 * time.Millisecond
	tokenGap     = 20 * time.Millisecond
)

func tryRunningCancel(ctx context.Context, s *session) finding {
	var tokens atomic.Int64
	x := s.begin(ctx, scene{script: says("Hello"), play: func(a *attempt) {
		a.open()
		for !a.over && sleep(ctx, tokenGap) == nil {
			a.write(a.token(fmt.Sprintf(" word%d", tokens.Add(1))))
		}
	}})
	return s.cancel(x, func() bool { return tokens.Load() > 1 })
}

func tryQueuedCancel(ctx context.Context, s *session) finding {
	return inBothQueues(func(headersFirst bool) finding {
		var queued atomic.Bool
		x := s.begin(ctx, scene{script: says("Hello"), play: func(a *attempt) {
			if headersFirst {
				a.open()
			}
			queued.Store(true)
		}})
		return s.cancel(x, queued.Load)
	})
}

// inBothQueues tries, side by side, the two ways in which servers make a request wait: before their headers, and after them.
func inBothQueues(try func(headersFirst bool) finding) finding {
	var before, after finding
	var both sync.WaitGroup
	both.Go(func() { before = try(false).in("before the headers") })
	both.Go(func() { after = try(true).in("after the headers") })
	both.Wait()
	return worst(before, after)
}

// cancel hangs up once the backend is ready, and passes if the gateway then closes every attempt.
func (s *session) cancel(x *exchange, ready func() bool) finding {
	allClosed := func() bool {
		return !slices.ContainsFunc(x.arrivals(), func(a *attempt) bool { return !a.left.Load() })
	}
	err := until(x.ctx, func() bool { return ready() || x.ended() })
	if err == nil {
		err = sleep(x.ctx, beforeCancel)
	}
	if err != nil {
		return untried(err)
	}
	if x.ended() || allClosed() {
		return untried(cmp.Or(x.spoiled(), errors.New("the gateway gave up the request before the client could")))
	}
	x.hangUp()
	cancelled := time.Now()
	closed, err := s.happens(x.ctx, cancelPatience, allClosed)
	err = cmp.Or(err, x.spoiled())
	switch {
	case err != nil:
		return untried(err)
	case !closed:
		return failed("the backend's request was still open %s later", since(cancelled))
	}
	return passed("the backend's request was closed")
}

func tryLongWait(ctx context.Context, s *session) finding {
	wait := s.settings.LongWait
	sent := says("Sorry", " for the wait.")
	return inBothQueues(func(headersFirst bool) finding {
		began := time.Now()
		x := s.begin(ctx, scene{script: sent, play: func(a *attempt) {
			if headersFirst {
				a.open()
			}
			if sleep(ctx, wait) == nil {
				a.open()
				a.say(sent)
			}
		}})
		repeated := func() bool { return len(x.arrivals()) > 1 }
		if until(ctx, func() bool { return x.ended() || repeated() }) == nil && repeated() {
			return failed("the gateway sent the request again after %s of %s", since(began), wait)
		}
		r, err := x.finish()
		switch {
		case err != nil:
			return untried(err)
		case r.isError() || r.text == "":
			return failed("after %s of %s %s", since(began), wait, s.ending(r))
		}
		return passed("the reply arrived after %s", wait)
	})
}
