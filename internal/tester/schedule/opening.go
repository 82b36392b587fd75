package schedule

import "github.com/inferpace/inferpace/loadtest/plan"

// Opening is how many requests this shard's part of a plan can start at its first instant. It is 0 for an open load with no cap.
func Opening(p plan.Plan) int {
	s := shapeOf(p)
	if s.open && s.Concurrency == 0 {
		return 0
	}
	slots := s.limits(0)[0].limit
	conversations, _ := Extent(p)
	if conversations > 0 {
		return min(slots, conversations)
	}
	return slots
}

// IsClosed says that a plan's requests start when a slot is free, and not on a schedule.
func IsClosed(p plan.Plan) bool { return !shapeOf(p).open }
