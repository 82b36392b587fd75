package drills

import "context"

// drain is the time between a SIGTERM and a restart. The port stays open, so that the replica sees for how long a gateway
// goes on sending to it. Only a request that outlasts the drain's deadline takes it down.
func drain(r *run) error {
	admit := r.service.RefuseNew()
	r.begin()
	draining, stop := context.WithTimeout(r.over, r.service.Config().DrainTimeout)
	defer stop()
	pastDeadline := r.service.WaitIdle(draining) != nil && r.over.Err() == nil
	if pastDeadline {
		restart := r.crash()
		<-r.over.Done()
		admit()
		return restart()
	}
	<-r.over.Done()
	r.emptyCaches()
	r.mark(&r.state.Ended)
	admit()
	return nil
}
