package pacer

import (
	"slices"
	"testing"
	"time"
)

// Go's own timers make a short sleep last a millisecond, but now and then one is lucky.
// So this judges the median of a round of sleeps, and takes the best of many rounds.
func TestATimerIsFinerThanAMillisecond(t *testing.T) {
	const bound = 500 * time.Microsecond
	onEachTimer(t, func(t *testing.T, timer Timer) {
		best := time.Hour
		giveUp := time.Now().Add(10 * time.Second)
		for best > bound {
			if time.Now().After(giveUp) {
				t.Fatalf("the best round was %v late, want %v at most", best, bound)
			}
			late := make([]time.Duration, 21)
			for i := range late {
				deadline := time.Now().Add(200 * time.Microsecond)
				timer.Set(deadline)
				timer.Wait()
				late[i] = time.Since(deadline)
			}
			slices.Sort(late)
			best = min(best, late[len(late)/2])
		}
	})
}
