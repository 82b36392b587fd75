package bench

import (
	"context"
	"errors"
	"io"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/inferpace/inferpace/internal/tester/schedule"
	"github.com/inferpace/inferpace/loadtest/plan"
)

const (
	// aheadBytes bounds the memory of requests that wait for their time.
	aheadBytes = 64 << 20
	// aheadRequests is how many wait, beyond those that can start at once, if they are small.
	aheadRequests = 1024
)

// ahead makes and encodes requests before their send time, on a goroutine of its own.
type ahead struct {
	queue chan made
	room  *semaphore.Weighted
	// lightest and heaviest bound what a request counts for: few enough wait, and yet a whole wave can.
	lightest, heaviest int64
	// full is closed when no more can be made until some are sent, and done when the goroutine has ended.
	full, done chan struct{}
}

type made struct {
	request *schedule.Request
	weight  int64
	err     error
}

// runAhead runs the feeds one after the other, until they or ctx end.
func runAhead(ctx context.Context, p plan.Plan, prepare func(*schedule.Request) error, feeds ...schedule.Feed) *ahead {
	atOnce := int64(min(schedule.Burst(p), 64*aheadRequests))
	a := &ahead{
		queue: make(chan made, atOnce+aheadRequests+int64(len(feeds))), room: semaphore.NewWeighted(aheadBytes),
		lightest: aheadBytes/(atOnce+aheadRequests) + 1, heaviest: aheadBytes / (atOnce + 2),
		full: make(chan struct{}), done: make(chan struct{}),
	}
	go func() {
		filled := sync.OnceFunc(func() { close(a.full) })
		defer close(a.done)
		defer close(a.queue)
		defer filled()
		for len(feeds) > 0 && ctx.Err() == nil {
			r, err := feeds[0]()
			if err == nil {
				err = prepare(r)
			}
			if err != nil {
				if a.queue <- (made{err: err}); !errors.Is(err, io.EOF) {
					return
				}
				feeds = feeds[1:]
				continue
			}
			weight := a.weigh(r)
			if !a.room.TryAcquire(weight) {
				if filled(); a.room.Acquire(ctx, weight) != nil {
					return
				}
			}
			a.queue <- made{request: r, weight: weight}
		}
	}()
	return a
}

// weigh guesses a request's memory: its ids, its text, and the body that holds the text again.
func (a *ahead) weigh(r *schedule.Request) int64 {
	size := 20 * r.Prompt.InputTokens
	for _, image := range r.Prompt.Images {
		size += 3 * len(image.Data)
	}
	return min(max(int64(size), a.lightest), a.heaviest)
}

// next is a schedule.Feed that yields io.EOF at the end of each feed.
func (a *ahead) next() (*schedule.Request, error) {
	m, ok := <-a.queue
	if !ok {
		return nil, io.EOF
	}
	a.room.Release(m.weight)
	return m.request, m.err
}
