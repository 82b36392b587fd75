package drills

import (
	"context"
	"time"
)

// flushTime lets the ends of the last replies leave, which a job's own end comes just before.
const flushTime = 50 * time.Millisecond

// drain is a SIGTERM and a restart. A replica whose drill ends before its last request does is simply back, with its caches.
func drain(r *run) error {
	admit := r.service.RefuseNew()
	defer admit()
	r.begin()
	draining, stop := context.WithTimeout(r.over, r.service.Config().DrainTimeout)
	defer stop()
	_ = r.service.WaitIdle(draining) // past the deadline, the crash cuts what is left
	select {
	case <-r.over.Done():
		return nil
	case <-time.After(flushTime):
	}
	restart := r.crash()
	<-r.over.Done()
	admit()
	return restart()
}
