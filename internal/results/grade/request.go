package grade

import (
	"cmp"
	"math"
	"slices"

	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/record"
)

const (
	// A reply that ended within raceMS of its client's leaving may have crossed the cancel on its way.
	raceMS = 50
	// A cancel that takes longer than slowCancelMS to reach a replica counts as ignored.
	slowCancelMS = 1000
)

// request is what the client saw of one request, and the attempts that it led to.
type request struct {
	id, promptHash string
	baseline       bool
	outcome        record.Outcome
	// left says that the client hung up: on purpose, or at its timeout.
	left bool
	// apart says that its prefill and its decode ran on two replicas, which takes two attempts.
	apart bool
	// ttftMS is NaN without output.
	startMS, ttftMS, e2eMS float64
	received               int
	// attempts are in order of arrival.
	attempts []*attempt

	wasted        int
	cancelIgnored bool
	// These are NaN unless the request succeeded, and a replica saw it.
	addedTTFTMS, addedE2EMS float64
}

func newRequest(r *record.Request) *request {
	timedOut := r.Error != nil && r.Error.Kind == record.KindTimeout
	kept := &request{
		id: r.ID, promptHash: r.PromptHash, baseline: r.Baseline, outcome: r.Outcome, left: r.Outcome == record.Cancelled || timedOut,
		startMS: r.StartMS, ttftMS: math.NaN(), e2eMS: r.E2EMS, received: max(r.Tokens.Output, len(r.EventsMS)),
		addedTTFTMS: math.NaN(), addedE2EMS: math.NaN(),
	}
	if r.Server != nil && r.Server.Handover != nil {
		kind := r.Server.Handover.Kind
		kept.apart = kind == timings.Transferred || kind == timings.Repeated
	}
	if len(r.EventsMS) > 0 {
		kept.ttftMS = r.EventsMS[0]
	}
	return kept
}

func (r *request) endMS() float64 { return r.startMS + r.e2eMS }

func (r *request) unseen() bool { return r.outcome == record.Succeeded && r.admitted() == 0 }

// judge works out what the router wasted on the request, and what it added to its time.
func (r *request) judge() {
	if len(r.attempts) == 0 {
		return
	}
	served := r.served()
	for _, a := range r.attempts {
		r.wasted += a.OutputTokens
		r.cancelIgnored = r.cancelIgnored || r.left && r.outlastedBy(a)
	}
	if r.outcome != record.Succeeded {
		r.wasted -= min(served.OutputTokens, r.received)
		return
	}
	r.wasted -= served.OutputTokens
	if r.apart {
		r.wasted = max(0, r.wasted-1) // prefill ends with a token
	}
	if served.TTFTMS != nil {
		r.addedTTFTMS = r.ttftMS - r.heldUntil(served.ArrivedMS+*served.TTFTMS)
		r.addedE2EMS = r.e2eMS - r.heldUntil(served.EndMS())
	}
}

// served is the attempt whose output reached the client: the one that made the most, and of equals the one that ended with the request.
func (r *request) served() *attempt {
	return slices.MinFunc(r.attempts, func(a, b *attempt) int {
		return cmp.Or(
			cmp.Compare(b.OutputTokens, a.OutputTokens),
			cmp.Compare(math.Abs(a.EndMS()-r.endMS()), math.Abs(b.EndMS()-r.endMS())),
		)
	})
}

func (r *request) outlastedBy(a *attempt) bool {
	after := a.EndMS() - r.endMS()
	return after > slowCancelMS || after > raceMS && a.Outcome == record.Succeeded
}

// heldUntil is for how long, up to an instant, some replica had the request.
func (r *request) heldUntil(untilMS float64) float64 {
	held, counted := 0.0, math.Inf(-1)
	for _, a := range r.attempts {
		from, to := max(a.ArrivedMS, counted), min(a.EndMS(), untilMS)
		if to > from {
			held += to - from
			counted = to
		}
	}
	return held
}
