package relay

import (
	"slices"
	"testing"
	"testing/synctest"
)

func TestAStalledConsumerHoldsNobodyUpAndLossesAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got []int
		resume := make(chan struct{})
		q := New(3, func(event int) {
			<-resume
			got = append(got, event)
		})
		q.Put(0)
		synctest.Wait()
		for event := 1; event <= 5; event++ {
			q.Put(event)
		}
		close(resume)
		q.Flush()
		synctest.Wait() // The goroutine has ended, so the next event needs a new one.
		q.Put(6)
		q.Flush()
		if want := []int{0, 1, 2, 3, 6}; !slices.Equal(got, want) || q.Dropped() != 2 {
			t.Errorf("consumed %v and dropped %d, want %v and 2", got, q.Dropped(), want)
		}
	})
}
