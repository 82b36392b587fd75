// Package pacer makes things happen on time: a precise timer, a loop that runs a schedule on it,
// writers that carry out what the schedule decides, and a socket write that never blocks them.
package pacer

import (
	"sync"
	"sync/atomic"
	"time"
)

// Schedule is a state machine whose times are offsets from its Loop's start.
type Schedule interface {
	// Advance decides all that is due by now. It leaves slow work to the writers, with the loop's Post.
	Advance(now time.Duration)
	NextWake() (time.Duration, bool)
}

// Loop runs a Schedule in real time, on one goroutine and one timer.
type Loop struct {
	epoch   time.Time
	running sync.WaitGroup
	writers *Writers
	spare   atomic.Pointer[batch]

	mu       sync.Mutex
	schedule Schedule
	timer    Timer
	closed   bool
	// armed says that the timer is set, and wake for when.
	armed bool
	wake  time.Duration
	// posted holds the tasks of the turn under way, and is nil if there are none.
	posted *batch
}

// Start runs schedule until Close, on a timer from NewRuntimeTimer.
func Start(schedule Schedule, writers *Writers) *Loop {
	l := &Loop{epoch: time.Now(), timer: NewRuntimeTimer(), schedule: schedule, writers: writers}
	l.follow(l.timer)
	return l
}

// ReplaceTimer moves the loop to another timer, with what is scheduled. The loop closes it.
func (l *Loop) ReplaceTimer(timer Timer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		timer.Close()
		return
	}
	l.timer.Close()
	l.timer = timer
	l.armed = false
	l.arm()
	l.follow(timer)
}

// Offset turns an instant into the schedule's time.
func (l *Loop) Offset(t time.Time) time.Duration { return t.Sub(l.epoch) }

// Time is the inverse of Offset.
func (l *Loop) Time(offset time.Duration) time.Time { return l.epoch.Add(offset) }

// Do runs change while it has the schedule to itself, with the schedule brought up to now.
// It then lets the schedule go, and writes whatever fell due.
func (l *Loop) Do(change func(now time.Duration)) {
	l.writers.write(l.turn(func(now time.Duration) {
		change(now)
		l.arm()
	}))
}

// Post hands a task to the writers when the turn ends. It is for the schedule, and for the function given to Do.
// Tasks of different turns can run at once, and in any order.
func (l *Loop) Post(task Task) {
	if l.posted == nil {
		l.posted = l.spare.Swap(nil)
	}
	if l.posted == nil {
		l.posted = &batch{spare: &l.spare}
	}
	l.posted.tasks = append(l.posted.tasks, task)
}

// turn advances the schedule, runs then, and returns the tasks that the two posted.
func (l *Loop) turn(then func(now time.Duration)) *batch {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Since(l.epoch)
	l.schedule.Advance(now)
	then(now)
	posted := l.posted
	l.posted = nil
	return posted
}

// Close stops the loop and waits for it.
func (l *Loop) Close() {
	l.mu.Lock()
	l.closed = true
	l.timer.Close()
	l.mu.Unlock()
	l.running.Wait()
}

// follow advances the schedule each time that timer fires, until it is closed.
func (l *Loop) follow(timer Timer) {
	l.running.Go(func() {
		for timer.Wait() {
			l.writers.write(l.turn(func(time.Duration) { l.armed = false }))
			// The timer is set after the writes, so that even an overloaded loop sleeps, and lets requests in.
			l.mu.Lock()
			l.arm()
			l.mu.Unlock()
		}
	})
}

// arm sets the timer for the schedule's next wake-up, unless it will fire by then anyway.
func (l *Loop) arm() {
	wake, ok := l.schedule.NextWake()
	if !ok || l.armed && l.wake <= wake {
		return
	}
	l.armed = true
	l.wake = wake
	l.timer.Set(l.Time(wake))
}
