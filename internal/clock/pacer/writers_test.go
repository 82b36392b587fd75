package pacer

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// slowTask takes a millisecond of the fake clock, so that the time of a batch shows how many wrote it.
type slowTask struct{ writes atomic.Int32 }

func (s *slowTask) Write() bool {
	time.Sleep(time.Millisecond)
	s.writes.Add(1)
	return false
}

// postAll returns how long the loop took over the tasks.
func postAll(t *testing.T, loop *Loop, count int) time.Duration {
	t.Helper()
	tasks := make([]slowTask, count)
	began := time.Now()
	loop.Do(func(time.Duration) {
		for i := range tasks {
			loop.Post(&tasks[i])
		}
	})
	took := time.Since(began)
	time.Sleep(time.Millisecond) // for the helpers' last tasks
	for i := range tasks {
		if writes := tasks[i].writes.Load(); writes != 1 {
			t.Errorf("task %d was written %d times", i, writes)
		}
	}
	return took
}

func TestManyTasksAreSpreadOverTheCores(t *testing.T) {
	for _, c := range []struct {
		cores, tasks int
		want         time.Duration
	}{
		{cores: 1, tasks: 256, want: 256 * time.Millisecond},
		{cores: 4, tasks: 256, want: 64 * time.Millisecond},
		{cores: 64, tasks: 256, want: 8 * time.Millisecond},
		{cores: 4, tasks: 15, want: 15 * time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			loop := Start(&alarms{}, NewWriters(c.cores))
			defer loop.Close()
			// The second round has the first one's batch, and its helpers' places.
			for range 2 {
				if took := postAll(t, loop, c.tasks); took != c.want {
					t.Errorf("%d tasks on %d cores took %v, want %v", c.tasks, c.cores, took, c.want)
				}
			}
		})
	}
}

func TestLoopsShareTheHelpers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		writers := NewWriters(4)
		first, second := Start(&alarms{}, writers), Start(&alarms{}, writers)
		defer first.Close()
		defer second.Close()
		go postAll(t, first, 64)
		synctest.Wait()
		if took := postAll(t, second, 64); took != 64*time.Millisecond {
			t.Errorf("with every helper taken, 64 tasks took %v", took)
		}
	})
}

func TestAWriteDoesNotHoldTheSchedule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		loop := Start(&alarms{}, NewWriters(1))
		defer loop.Close()
		go postAll(t, loop, 5)
		synctest.Wait()
		if !loop.mu.TryLock() {
			t.Fatal("the schedule is locked during a write")
		}
		loop.mu.Unlock()
		time.Sleep(time.Second)
	})
}
