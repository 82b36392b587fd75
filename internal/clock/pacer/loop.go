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
	epoch time.Time
	timer Timer
	done  chan struct{}

	mu       sync.Mutex
	schedule Schedule
	armed    bool
	wake     time.Duration
}

// Start runs schedule until Close.
func Start(schedule Schedule) *Loop {
	l := &Loop{epoch: time.Now(), timer: NewTimer(), done: make(chan struct{}), schedule: schedule}
	go l.run()
	return l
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
	l.timer.Close()
	<-l.done
}

func (l *Loop) run() {
	defer close(l.done)
	for l.timer.Wait() {
		l.mu.Lock()
		l.armed = false
		l.schedule.Advance(time.Since(l.epoch))
		l.arm()
		l.mu.Unlock()
	}
}

func (l *Loop) arm() {
	if wake, ok := l.schedule.NextWake(); ok && (!l.armed || wake < l.wake) {
		l.armed, l.wake = true, wake
		l.timer.Set(l.Time(wake))
	}
}
