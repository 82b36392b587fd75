package pacer

import (
	"sync"
	"time"
)

// Timer wakes one goroutine at a deadline, never before it.
type Timer interface {
	// Set replaces the deadline. It may be called while another goroutine waits.
	Set(deadline time.Time)
	// Wait blocks until the deadline that was set last. It returns false once the timer is closed.
	Wait() bool
	Close()
}

func newGoTimer() Timer {
	t := &goTimer{timer: time.NewTimer(time.Hour), closed: make(chan struct{})}
	t.timer.Stop()
	return t
}

// goTimer is a Timer made of a time.Timer.
type goTimer struct {
	timer   *time.Timer
	closed  chan struct{}
	closing sync.Once
}

func (t *goTimer) Set(deadline time.Time) { t.timer.Reset(time.Until(deadline)) }

func (t *goTimer) Wait() bool {
	select {
	case <-t.timer.C:
		return true
	case <-t.closed:
		return false
	}
}

func (t *goTimer) Close() { t.closing.Do(func() { close(t.closed) }) }
