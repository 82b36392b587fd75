package replicas

import (
	"time"

	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/record"
)

// drillsSince puts the drills of the last reading on the run's clock. It leaves out those that had ended by the epoch, or never began.
func (r *replica) drillsSince(epoch time.Time) (drills []record.Drill) {
	since := func(at time.Time) *float64 {
		if at.IsZero() {
			return nil
		}
		return new(timings.MS(at.Add(-r.ahead).Sub(epoch)))
	}
	secrets := r.server.Client.Secrets()
	for _, d := range r.drills {
		start, end := since(d.Started), since(d.Ended)
		if start == nil || end != nil && *end <= 0 {
			continue
		}
		drills = append(drills, record.Drill{
			ID: secrets.Prose(d.ID), Kind: secrets.Message(d.Kind), Error: secrets.Message(d.Error),
			StartMS: *start, ClosedMS: since(d.Closed), EndMS: end,
		})
	}
	return drills
}
