package pacer

import (
	"runtime"
	"sync/atomic"
)

// Task is work that a Schedule has found due, and that is done once the schedule has been let go.
type Task interface {
	// Write must not block. It reports whether it woke a goroutine that should run before the tasks that follow.
	Write() (urgent bool)
}

// tasksPerWriter is the fewest tasks that repay waking another core, which takes as long as several writes.
const tasksPerWriter = 8

// Writers spreads tasks over the cores. Any number of loops can share it, and it needs no closing.
//
// The goroutine that found the tasks due is always their first writer, so a light load and a single core
// pay for no hand-off. Helpers join it when there are many, and end when none is left.
type Writers struct {
	// helpers holds a token for each helper at work.
	helpers chan struct{}
}

// NewWriters returns writers that use up to the given number of cores for one loop's tasks.
func NewWriters(cores int) *Writers {
	return &Writers{helpers: make(chan struct{}, max(cores-1, 0))}
}

// batch is the tasks that one turn of a loop found due. Writers claim them in order.
type batch struct {
	tasks   []Task
	claimed atomic.Int64
	writers atomic.Int64
	// spare is where the last writer leaves the batch, so that the loop's next turn need not allocate.
	spare *atomic.Pointer[batch]
}

// write returns once every task has been claimed. Helpers may still be at their last.
func (w *Writers) write(b *batch) {
	if b == nil {
		return
	}
	b.claimed.Store(0)
	b.writers.Store(1)
	for range len(b.tasks)/tasksPerWriter - 1 {
		if !w.startHelper(b) {
			break
		}
	}
	b.work()
}

func (w *Writers) startHelper(b *batch) bool {
	select {
	case w.helpers <- struct{}{}:
	default:
		return false
	}
	b.writers.Add(1)
	go func() {
		b.work()
		<-w.helpers
	}()
	return true
}

func (b *batch) work() {
	total := int64(len(b.tasks))
	for {
		claimed := b.claimed.Add(1)
		if claimed > total {
			break
		}
		urgent := b.tasks[claimed-1].Write()
		if urgent && total-claimed >= tasksPerWriter {
			runtime.Gosched()
		}
	}
	if b.writers.Add(-1) == 0 {
		clear(b.tasks)
		b.tasks = b.tasks[:0]
		b.spare.Store(b)
	}
}
