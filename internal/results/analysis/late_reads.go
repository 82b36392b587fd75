package analysis

import (
	"slices"

	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// readLate says that an event has the time of a read behind which several piled up. Only the last of them truly came then.
func readLate(r *record.Request, ms float64) bool {
	_, found := slices.BinarySearch(r.LateReadsMS, ms)
	return found
}

// addArrivalGaps leaves out the gaps that end in a late read: a long one, and then some of 0.
func addArrivalGaps(h *histogram, r *record.Request, times []float64) {
	for i := 1; i < len(times); i++ {
		if !readLate(r, times[i]) {
			h.add(times[i] - times[i-1])
		}
	}
}

// piledUp counts the events that came by themselves, and lost their own time to a late read.
func piledUp(r *record.Request, times []float64) (count int) {
	for i := 1; i < len(times); i++ {
		if times[i] == times[i-1] && readLate(r, times[i]) {
			count++
		}
	}
	return count
}

// lateReads says how much was left out, once that is enough to move a p99.
func (c *replyChecks) lateReads() []summary.Message {
	if c.piled.part*100 <= c.piled.whole {
		return nil
	}
	return warn("late_reads",
		"The tester read %d of %d events too late to tell when they came. ITL leaves their gaps out, and a TTFT among them is too long. "+
			"Give the tester more CPU, or split the load with --shard.", c.piled.part, c.piled.whole)
}
