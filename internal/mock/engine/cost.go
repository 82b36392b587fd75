package engine

import (
	"math"
	"time"
)

// Costs are nanoseconds in floating point until they are added to a time, so nothing is rounded twice.

// never is later than any run lasts, and early enough that sums of times cannot overflow.
const never = 50 * 365 * 24 * time.Hour

// after returns start plus cost, rounded up so that nothing is due early.
func after(start time.Duration, cost float64) time.Duration {
	if cost < float64(never-start) {
		return start + time.Duration(math.Ceil(cost))
	}
	return never
}

// intervals is the time of count tokens at a rate. Dividing last keeps whole results exact.
func intervals(count, tps float64) float64 { return count * float64(time.Second) / tps }

// baseTTFT is the time to the first token of an empty prompt.
func (e *Engine) baseTTFT(tps float64) float64 {
	if e.timing.TTFT != nil {
		return float64(*e.timing.TTFT)
	}
	return intervals(1, tps)
}

// prefillCost is the time to compute a number of prompt tokens that follow a number already known.
func (e *Engine) prefillCost(known, tokens int) float64 {
	meanContext := float64(known) + float64(tokens)/2
	return float64(tokens) * (float64(e.timing.PrefillTokenTime) + float64(e.timing.PrefillContextTime)*meanContext/1000)
}

// decodeCost is the time of a step's decoding. A draft token costs as much to verify as a prompt token.
func (e *Engine) decodeCost(sequences, context, drafts int) float64 {
	return intervals(1, e.timing.TPS) +
		float64(e.timing.DecodeSeqTime)*float64(sequences-1) +
		float64(e.timing.DecodeContextTime)*float64(context)/1000 +
		float64(e.timing.PrefillTokenTime)*float64(drafts)
}

// splitTTFT divides the base TTFT under batching. Up to one interval of it is the step that makes the
// first token. The rest is spent before the batch, as tokenizing is, and holds up nobody else.
func (e *Engine) splitTTFT() (beforeBatch, inStep float64) {
	base := e.baseTTFT(e.timing.TPS)
	inStep = min(base, intervals(1, e.timing.TPS))
	return base - inStep, inStep
}
