package drills

import (
	"context"
	"time"
)

// unwindTime bounds the wait for the requests that were reset to let go of their cache blocks.
const unwindTime = time.Second

// down is a crash and a restart.
func down(r *run) error {
	// The streams break during the cut, so the drill counts from before it.
	r.mark(&r.state.Started)
	restart := r.crash()
	r.begin()
	<-r.over.Done()
	return restart()
}

// crash resets every connection and closes the ports. Restart opens them on cold caches.
// The counters of /metrics run on, so that a run's totals stay whole.
func (r *run) crash() (restart func() error) {
	r.mark(&r.state.Closed)
	revive := r.service.Crash()
	restore := r.ports.Cut()
	return func() error {
		unwinding, stop := context.WithTimeout(r.service.Closed(), unwindTime)
		defer stop()
		_ = r.service.WaitIdle(unwinding) // a job in the background has no connection to lose, and runs on
		revive()
		if r.service.Closed().Err() != nil {
			return nil
		}
		r.emptyCaches()
		// Nobody could read the ledger meanwhile, which must not pass for its reader's having left.
		r.service.Ledger().Read(-1, false)
		// The first request may come before restore has returned.
		r.mark(&r.state.Ended)
		return restore()
	}
}

func (r *run) emptyCaches() {
	r.service.ResetPrefixCache()
	r.service.ResetImageCache()
}
