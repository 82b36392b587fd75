package pacer

import (
	"runtime"
	"testing"
	"time"
)

func onEachTimer(t *testing.T, test func(*testing.T, Timer)) {
	t.Helper()
	for name, newTimer := range map[string]func() Timer{"system": NewSystemTimer, "runtime": NewRuntimeTimer} {
		t.Run(name, func(t *testing.T) {
			timer := newTimer()
			defer timer.Close()
			test(t, timer)
		})
	}
}

func TestATimerIsNeverEarly(t *testing.T) {
	onEachTimer(t, func(t *testing.T, timer Timer) {
		for i := range 200 {
			timer.Set(time.Now().Add(time.Hour))
			deadline := time.Now().Add(time.Duration(i-20) * 5 * time.Microsecond)
			go timer.Set(deadline)
			if !timer.Wait() || time.Now().Before(deadline) {
				t.Fatalf("wait %d ended early", i)
			}
		}
		go timer.Close()
		if timer.Wait() {
			t.Error("a timer with no deadline fired")
		}
	})
}

// A busy machine makes some wake-ups late, and a fault makes all of them late. So the best one is judged.
func TestATimerIsOnTimeAtItsBest(t *testing.T) {
	bound := 2 * time.Millisecond
	if runtime.GOOS != "linux" {
		bound = 20 * time.Millisecond // Windows may tick only every 16 ms
	}
	onEachTimer(t, func(t *testing.T, timer Timer) {
		for _, sleep := range []time.Duration{0, 100 * time.Microsecond, 40 * time.Millisecond} {
			best := time.Hour
			for giveUp := time.Now().Add(10 * time.Second); best > bound; {
				if time.Now().After(giveUp) {
					t.Fatalf("a sleep of %v ended %v late at best, want %v at most", sleep, best, bound)
				}
				deadline := time.Now().Add(sleep)
				timer.Set(deadline)
				timer.Wait()
				best = min(best, time.Since(deadline))
			}
		}
	})
}
