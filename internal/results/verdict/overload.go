package verdict

import (
	"cmp"
	"math"
	"slices"

	"github.com/inferpace/inferpace/loadtest/summary"
)

// Arrival is one request of a load that has a rate. Its times are in milliseconds, on the run's clock.
type Arrival struct {
	// DueMS is when it was meant to start. It may have started later, under a concurrency cap.
	DueMS, StartMS, EndMS float64
	OutputTokens          int32
	Succeeded             bool
}

const (
	// spans is the number of equal parts in which the arrivals are compared.
	spans = 10
	// leastBacklog is the fewest requests that count as a backlog. A server with time to spare queues fewer now and then.
	leastBacklog = 15
	// leastGrowth is the least delay that a backlog must add, as a share of the time over which it grew.
	leastGrowth = 0.01
)

// Overload tells whether the arrivals came faster than they were served, and is nil if they did not. It sorts them.
//
// A server that keeps up delays late arrivals no more than early ones. One that does not adds to the delay for as long
// as the load lasts. Chance alone moves a queue by about the square root of the number of arrivals, so the growth must be more.
func Overload(arrivals []Arrival) *summary.Overload {
	n := len(arrivals)
	if n < 2*spans {
		return nil
	}
	slices.SortFunc(arrivals, func(a, b Arrival) int { return cmp.Compare(a.DueMS, b.DueMS) })
	lengthMS := arrivals[n-1].DueMS - arrivals[0].DueMS
	if lengthMS <= 0 {
		return nil
	}
	offeredPerMS := float64(n-1) / lengthMS
	delays := medianDelays(arrivals)
	growthMS := min(delays[spans-1], delays[spans-2]) - max(delays[0], delays[1])
	backlog := growthMS * offeredPerMS
	if backlog < max(leastBacklog, math.Sqrt(float64(n))) || growthMS < leastGrowth*lengthMS {
		return nil
	}
	servedPerMS := servedRate(arrivals)
	if servedPerMS >= offeredPerMS {
		return nil
	}
	return &summary.Overload{OfferedPerS: 1e3 * offeredPerMS, ServedPerS: 1e3 * servedPerMS, DelayGrowthMS: delays[spans-1] - delays[0]}
}

// medianDelays returns the typical delay in each span of the arrivals. A delay is the time from when a request was due
// to its end, less what its tokens take at the run's best pace, so that a long reply is not mistaken for a late one.
func medianDelays(arrivals []Arrival) [spans]float64 {
	paceMS := bestPaceMS(arrivals)
	var medians [spans]float64
	var delays []float64
	for i := range spans {
		delays = delays[:0]
		for _, a := range arrivals[i*len(arrivals)/spans : (i+1)*len(arrivals)/spans] {
			delays = append(delays, a.EndMS-a.DueMS-paceMS*float64(a.OutputTokens))
		}
		slices.Sort(delays)
		medians[i] = delays[len(delays)/2]
	}
	return medians
}

// bestPaceMS is the least time that any success took for each of its tokens, or 0 if none had any.
func bestPaceMS(arrivals []Arrival) float64 {
	best := math.Inf(1)
	for _, a := range arrivals {
		if a.Succeeded && a.OutputTokens > 0 {
			best = min(best, (a.EndMS-a.StartMS)/float64(a.OutputTokens))
		}
	}
	if math.IsInf(best, 1) {
		return 0
	}
	return best
}

// servedRate is the successes in a millisecond while the server had its fill: from when a quarter of the requests
// had ended to the last start or, if the backlog outlasted that by far, to when three quarters had ended.
func servedRate(arrivals []Arrival) float64 {
	ends := make([]float64, len(arrivals))
	lastStart := 0.0
	for i, a := range arrivals {
		ends[i] = a.EndMS
		lastStart = max(lastStart, a.StartMS)
	}
	slices.Sort(ends)
	from := ends[len(ends)/4]
	to := max(lastStart, ends[3*len(ends)/4])
	served := 0.0
	for _, a := range arrivals {
		if a.Succeeded && a.EndMS > from && a.EndMS <= to {
			served++
		}
	}
	if to <= from {
		return math.Inf(1)
	}
	return served / (to - from)
}
