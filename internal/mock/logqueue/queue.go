// Package logqueue keeps a slow reader of the log from holding up responses.
package logqueue

import (
	"io"
	"sync"
	"time"
)

const (
	capacity = 8 << 20
	// patience is how long Close waits for a reader that may never come.
	patience = 2 * time.Second
)

// Queue is a writer that never blocks. It drops whole lines once it is full, and reports how many.
type Queue struct {
	mu      sync.Mutex
	waiting []byte
	dropped int
	closed  bool
	wake    chan struct{}
	done    chan struct{}
}

// New starts copying to out. After a loss it calls onLoss, which may write to the queue.
func New(out io.Writer, onLoss func(lines int)) *Queue {
	q := &Queue{wake: make(chan struct{}, 1), done: make(chan struct{})}
	go func() {
		defer close(q.done)
		var lines []byte
		for range q.wake {
			var dropped int
			q.mu.Lock()
			lines, q.waiting = q.waiting, lines[:0]
			dropped, q.dropped = q.dropped, 0
			q.mu.Unlock()
			_, _ = out.Write(lines) // there is nowhere to report a log that fails
			if dropped > 0 {
				onLoss(dropped)
			}
		}
	}()
	return q
}

func (q *Queue) Write(line []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed || len(q.waiting) > capacity {
		q.dropped++
		return len(line), nil
	}
	q.waiting = append(q.waiting, line...)
	select {
	case q.wake <- struct{}{}:
	default:
	}
	return len(line), nil
}

// Close writes what is waiting. It does nothing to a nil queue.
func (q *Queue) Close() {
	if q == nil {
		return
	}
	q.mu.Lock()
	if !q.closed {
		q.closed = true
		close(q.wake)
	}
	q.mu.Unlock()
	select {
	case <-q.done:
	case <-time.After(patience):
	}
}
