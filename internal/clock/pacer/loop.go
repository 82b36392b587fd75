// Package pacer makes things happen on time: a precise timer, a loop that runs a schedule on it,
// and a socket write that never blocks that loop.
package pacer

import (
	"sync"
	"time"
)

// Schedule is a state machine whose times are offsets from its Loop's start.
type Schedule interface {
	// Advance does all that is due by now.
	Advance(now time.Duration)
	NextWake() (time.Duration, bool)
}

// Loop runs a Schedule in real time, on one goroutine and one timer.
type Loop struct {
	epoch   time.Time
	running sync.WaitGroup

	mu       sync.Mutex
	schedule Schedule
	timer    Timer
	closed   bool
	// armed says that the timer is set, and wake for when.
	armed bool
	wake  time.Duration
}

// Start runs schedule until Close, on a timer from NewRuntimeTimer.
func Start(schedule Schedule) *Loop {
	l := &Loop{epoch: time.Now(), timer: NewRuntimeTimer(), schedule: schedule}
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
func (l *Loop) Do(change func(now time.Duration)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Since(l.epoch)
	l.schedule.Advance(now)
	change(now)
	l.arm()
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
			l.mu.Lock()
			l.armed = false
			l.schedule.Advance(time.Since(l.epoch))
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
