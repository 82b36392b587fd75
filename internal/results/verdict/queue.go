package verdict

import "math"

// Queue describes the waiting in a run whose requests arrived at random. Its times are in milliseconds.
type Queue struct {
	Requests      int
	ArrivalsPerMS float64
	// MeanMS and StdMS describe how long requests waited, and PartMS how much of the figure at hand is waiting.
	MeanMS, StdMS, PartMS float64
}

const (
	// queueSwing is 2 for a single slot with exponential times. It is more here, since a lucky run understates its queue.
	queueSwing = 3
	// mostSwing bounds the relative error: a run starts with an empty queue, and has only so long to build one.
	mostSwing = 0.5
)

// noise is the standard error that the queue gives a figure. Near saturation a queue swings so slowly that one run
// may never meet its usual peaks, and no cutting of that run can show them. Queueing theory can: a queue forgets its
// past over a number of requests that grows with the square of its length.
func (q Queue) noise() float64 {
	if q.MeanMS <= 0 || q.Requests == 0 {
		return 0
	}
	meanSquare := q.MeanMS*q.MeanMS + q.StdMS*q.StdMS
	// length is that of the queue while there is one, if waits are exponential.
	length := q.ArrivalsPerMS * meanSquare / (2 * q.MeanMS)
	ofMean := queueSwing * length * math.Sqrt(meanSquare/float64(q.Requests))
	return q.PartMS * min(ofMean/q.MeanMS, mostSwing)
}
