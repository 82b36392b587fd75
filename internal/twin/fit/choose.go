package fit

import (
	"math"

	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/mockserver/config"
)

// choose settles what no regression can: the timing model, its caches and its limits.
// It replays the runs under each candidate, and keeps the simplest that explains them.
func (e *evidence) choose() model {
	shape := neutralTiming()
	if tokens := imageTokens(e.requests); tokens > 0 {
		shape.ImageTokens = tokens
	}
	for _, r := range e.requests {
		shape.PrefixCache = shape.PrefixCache || e.cacheReported && r.cached >= shape.BlockSize
	}
	fixed := e.adjustSlots(e.chooseCaches(e.chooseSlots(shape)))

	shape.Batching = true
	batching := e.chooseCaches(e.chooseSlots(shape))
	chunked := e.chooseCrowding(e.splitTTFT(e.choosePrefill(batching)))
	if batching.lengths > 1 && chunked.MaxNumBatchedTokens > 0 {
		// A small budget can pass for costs that have yet to be found, so it must also beat them.
		chunked = refined(e.chooseCrowding(e.splitTTFT(batching)), chunked)
	}
	batching = e.adjustSlots(chunked)
	if fixed.TTFT != nil && e.peaks.inFlight == 1 && batching.DecodeContextTime == 0 {
		return fixed
	}
	return bestOf(fixed, e.choosePool(batching))
}

// chooseSlots tries a limit at the most that were seen decoding at once.
func (e *evidence) chooseSlots(shape config.Timing) model {
	unlimited := e.estimate(shape)
	if e.peaks.decoding == 0 || e.peaks.decoding >= e.peaks.inFlight {
		return unlimited
	}
	shape.MaxNumSeqs = e.peaks.decoding
	return bestOf(unlimited, e.estimate(shape))
}

// adjustSlots tries the limits nearby. Some sequences may always have been in prefill,
// and with a slot that changes hands within a gap there seems to be one too many.
func (e *evidence) adjustSlots(m model) model {
	var rivals []model
	for slots := max(1, e.peaks.decoding-1); slots <= e.peaks.decoding+2 && slots < e.peaks.inFlight; slots++ {
		rival := m
		if rival.MaxNumSeqs = slots; m.Batching {
			rivals = append(rivals, e.judged(rival))
		} else {
			// At a fixed rate the TTFTs of queued requests count too, and depend on the slots.
			rivals = append(rivals, e.estimate(rival.Timing))
		}
	}
	return refined(m, rivals...)
}

// chooseCaches asks the timings whether repeats were cached, where the server did not say.
func (e *evidence) chooseCaches(m model) model {
	if e.repeatedPrefixes && !e.cacheReported {
		shape := m.Timing
		shape.PrefixCache = true
		m = bestOf(m, e.estimate(shape))
	}
	if e.repeatedImages {
		shape := m.Timing
		shape.ImageCacheSize = 0
		m = bestOf(m, e.estimate(shape))
	}
	return m
}

// choosePrefill finds the token budget and, where lone requests did not show it,
// the cost of a prompt token from how it stalls other streams.
func (e *evidence) choosePrefill(m model) model {
	if m.lengths > 1 || e.peaks.inFlight == 1 {
		return e.chooseBudget(m)
	}
	var perToken []float64
	for _, r := range e.requests {
		prompt, cached, _ := lengths(r, m.Timing)
		perToken = append(perToken, r.outcome().ttft/float64(max(1, prompt-cached)))
	}
	most := median(perToken)
	if m.TTFT != nil {
		most = m.loneTTFT() / max(1, m.lonePrompt)
	}
	// A lone request's TTFT, if known, stays what it was.
	with := func(cost float64) model {
		rival := m
		rival.PrefillTokenTime = duration(cost)
		if m.TTFT != nil {
			rival.TTFT = new(duration(m.loneTTFT() - m.lonePrompt*cost))
		}
		return e.judged(rival)
	}
	// A budget mostly moves time between TTFT and decoding, so their sum comes first.
	roughly := func(cost float64) model {
		rival := with(cost)
		rival.loss = rival.e2eLoss
		return rival
	}
	m = e.chooseBudget(e.judged(bestOf(roughly(0), search(most/64, most, roughly))))
	if cost := float64(m.PrefillTokenTime) / 1e6; cost > 0 {
		m = bestOf(m, search(cost/1.3, min(most, cost*1.3), with))
	}
	return m
}

// splitTTFT divides the part of a lone TTFT that no prompt token explains:
// some may stall the other streams, and some may gather a burst into one step.
func (e *evidence) splitTTFT(m model) model {
	if m.TTFT == nil || *m.TTFT == 0 || e.peaks.inFlight == 1 {
		return m
	}
	rest := timings.MS(*m.TTFT)
	if gathersBursts(e.timelines) {
		m.BatchDelay = duration(min(togetherMS, rest/2))
		rest -= timings.MS(m.BatchDelay)
	}
	with := func(stall float64) model {
		rival := m
		rival.PrefillStepTime, rival.TTFT = duration(stall), new(duration(rest-stall))
		return e.judged(rival)
	}
	return refined(with(0), search(rest/16, rest, with))
}

// chooseCrowding finds what prompts cost together beyond their own costs, as where attention spans the whole batch.
func (e *evidence) chooseCrowding(m model) model {
	if m.TTFT == nil || e.peaks.inFlight == 1 {
		return m
	}
	// At this cost, a second typical prompt would take twice as long as it does alone.
	doubling := m.loneTTFT() / (max(1, m.lonePrompt*m.lonePrompt) / 1000)
	return refined(m, search(doubling/64, 4*doubling, func(cost float64) model {
		rival := m
		rival.PrefillBatchTime = duration(cost)
		return e.judged(rival)
	}))
}

// chooseBudget tries the round numbers that servers use, and then those around the best.
func (e *evidence) chooseBudget(m model) model {
	if e.peaks.inFlight == 1 || m.PrefillTokenTime+m.PrefillContextTime == 0 {
		return m
	}
	with := func(budget float64) model {
		rival := m
		rival.MaxNumBatchedTokens = int(math.Round(budget))
		return e.judged(rival)
	}
	const smallest, largest = 64, 1 << 16
	best := model{loss: math.Inf(1)}
	for power := smallest; power <= largest; power *= 2 {
		for _, budget := range []int{power, power * 3 / 2} {
			if rival := with(float64(max(budget, e.peaks.decoding))); rival.loss < best.loss {
				best = rival
			}
		}
	}
	budget := float64(best.MaxNumBatchedTokens)
	return refined(m, refined(best, search(budget/1.5, budget*1.5, with)))
}

// choosePool tries a KV pool of about the most that the server was seen to hold, with the slots and without.
func (e *evidence) choosePool(m model) model {
	if e.peaks.decoding >= e.peaks.inFlight {
		return m
	}
	seen := float64(e.peaks.context)/float64(m.BlockSize) + 1
	var rivals []model
	for _, slots := range []int{0, m.MaxNumSeqs} {
		rivals = append(rivals, search(0.7*seen, 1.5*seen+float64(e.peaks.decoding), func(blocks float64) model {
			rival := m
			rival.MaxNumSeqs, rival.KVBlocks = slots, int(math.Ceil(blocks))
			return e.judged(rival)
		}))
	}
	return refined(m, rivals...)
}

func neutralTiming() config.Timing { return config.Default().Timing }
