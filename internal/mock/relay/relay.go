// Package relay carries events from the loop that paces tokens to a goroutine that may take its time.
package relay

import "sync"

// Queue hands events to a consumer in order, on a goroutine that runs only while there are some.
// It is safe for concurrent use, and needs no closing.
type Queue[T any] struct {
	consume func([]T)
	limit   int

	mu      sync.Mutex
	waiting []T
	running bool
	// accepted and consumed count events since the start. progress signals each rise of consumed.
	accepted, consumed int64
	progress           sync.Cond
	dropped            int64
}

// New returns a queue in which at most limit events wait, besides the batch that is being consumed.
func New[T any](limit int, consume func(T)) *Queue[T] {
	return NewBatched(limit, func(batch []T) {
		for _, event := range batch {
			consume(event)
		}
	})
}

// NewBatched is New for a consumer that takes all the events that have gathered. It must not keep the slice.
func NewBatched[T any](limit int, consume func([]T)) *Queue[T] {
	q := &Queue[T]{consume: consume, limit: limit}
	q.progress.L = &q.mu
	return q
}

// Put never waits for the consumer. If the queue is full, it drops the event and counts it.
func (q *Queue[T]) Put(event T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) >= q.limit {
		q.dropped++
		return
	}
	q.waiting = append(q.waiting, event)
	q.accepted++
	if !q.running {
		q.running = true
		go q.run()
	}
}

// Flush waits until the events that were put before it have been consumed. The consumer must not call it.
func (q *Queue[T]) Flush() {
	q.mu.Lock()
	defer q.mu.Unlock()
	target := q.accepted
	for q.consumed < target {
		q.progress.Wait()
	}
}

// Dropped counts the events that found the queue full.
func (q *Queue[T]) Dropped() int64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.dropped
}

func (q *Queue[T]) run() {
	var batch []T
	for {
		batch = q.swap(batch)
		if len(batch) == 0 {
			return
		}
		q.consume(batch)
		clear(batch)
	}
}

// swap takes the waiting events, and leaves the memory of the finished batch for those to come.
func (q *Queue[T]) swap(finished []T) []T {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.consumed += int64(len(finished))
	q.progress.Broadcast()
	batch := q.waiting
	q.waiting = finished[:0]
	q.running = len(batch) > 0
	return batch
}
