package pacer

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// alarms is a schedule that reports the time at which each of its deadlines was served.
type alarms struct {
	due   []time.Duration
	rings chan time.Duration
}

func (a *alarms) Advance(now time.Duration) {
	for ; len(a.due) > 0 && a.due[0] <= now; a.due = a.due[1:] {
		a.rings <- now
	}
}

func (a *alarms) NextWake() (time.Duration, bool) {
	if len(a.due) == 0 {
		return 0, false
	}
	return a.due[0], true
}

func TestAnEarlierDeadlineWakesASleepingLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &alarms{rings: make(chan time.Duration, 2)}
		loop := Start(a, NewWriters(1))
		defer loop.Close()
		for _, due := range []time.Duration{time.Hour, time.Second} {
			loop.Do(func(time.Duration) { a.due = slices.Insert(a.due, 0, due) })
			synctest.Wait()
		}
		if first, second := <-a.rings, <-a.rings; first != time.Second || second != time.Hour {
			t.Errorf("rang at %v and %v", first, second)
		}
	})
}

func TestAReplacedTimerKeepsTheSchedule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &alarms{rings: make(chan time.Duration, 1)}
		loop := Start(a, NewWriters(1))
		loop.Do(func(time.Duration) { a.due = []time.Duration{time.Second} })
		loop.ReplaceTimer(NewRuntimeTimer())
		if rang := <-a.rings; rang != time.Second {
			t.Errorf("rang at %v", rang)
		}
		loop.Close()
		// synctest fails the test if this leaves a goroutine behind.
		loop.ReplaceTimer(NewRuntimeTimer())
	})
}
