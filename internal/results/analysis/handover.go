package analysis

import (
	"math"

	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// handoverTimes are the parts of a request's time to its first token that only prefill and decode apart have.
// They are small, as a long run keeps one for each request.
type handoverTimes struct {
	prefillQueue, transfer float32
	// firstStep is the decode step that made the first token, after the transfer.
	firstStep           float32
	joined, transferred bool
}

// measureHandover takes the time for which the request ran, outside any queue, before its first token.
func measureHandover(h *record.Handover, running float64) handoverTimes {
	if h == nil || h.Kind != timings.Transferred && h.Kind != timings.Repeated {
		return handoverTimes{}
	}
	times := handoverTimes{joined: true, prefillQueue: float32(orNaN(&h.PrefillQueueMS))}
	if h.Kind == timings.Transferred {
		times.transferred = true
		times.transfer = float32(orNaN(&h.TransferMS))
		times.firstStep = float32(running - orNaN(&h.PrefillMS) - h.TransferMS)
	}
	return times
}

// splitHandover takes prefill's queue out of the split's queue, and the transfer and the first decode step out of its prefill.
func (s selection) splitHandover(split *summary.TimeSplit) {
	var prefillQueue, transfer, firstStep float64
	var joined, transferred bool
	for r := range s.requests() {
		if h := r.handover; r.Succeeded && h.joined && !math.IsNaN(r.serverE2E) {
			joined = true
			transferred = transferred || h.transferred
			prefillQueue += float64(h.prefillQueue)
			transfer += float64(h.transfer)
			firstStep += float64(h.firstStep)
		}
	}
	if !joined || split.QueueMS == nil || split.PrefillMS == nil || split.DecodeMS == nil {
		return
	}
	n := float64(split.Count)
	split.PrefillQueueMS = ratio(prefillQueue, n)
	split.QueueMS = ratio(max(0, *split.QueueMS*n-prefillQueue), n)
	split.PrefillMS = ratio(*split.PrefillMS*n-transfer-firstStep, n)
	split.DecodeMS = ratio(*split.DecodeMS*n+firstStep, n)
	if transferred {
		split.TransferMS = ratio(transfer, n)
	}
}

// handoverChecks counts the successes whose prefill and decode were meant to run apart, and did not.
type handoverChecks struct{ repeated, missing, ignored int }

func (c *handoverChecks) add(r *record.Request) {
	if r.Server == nil || r.Server.Handover == nil {
		return
	}
	switch r.Server.Handover.Kind {
	case timings.Repeated:
		c.repeated++
	case timings.Missing:
		c.missing++
	case timings.Ignored:
		c.ignored++
	}
}

func (c *handoverChecks) warnings(succeeded int) (warnings []summary.Message) {
	const advice = "Have the router send kv_transfer_params, or SGLang's bootstrap fields."
	if c.repeated > 0 {
		warnings = append(warnings, message("prefill_paid_twice",
			"Prefill was paid twice for %d of %s: the router sent no transfer fields, so the decode replica computed the prompt again. "+
				"The time split books both as prefill. %s", c.repeated, plural(succeeded, "request"), advice))
	}
	if c.missing > 0 {
		warnings = append(warnings, message("prefill_on_decode",
			"%d of %s reached a decode replica without transfer fields, so it computed the prompt itself. If the router had sent them "+
				"to a prefill replica first, prefill was paid twice, and the first one counts as the stack's time. %s",
			c.missing, plural(succeeded, "request"), advice))
	}
	if c.ignored > 0 {
		warnings = append(warnings, message("no_role",
			"%d of %s carried SGLang's bootstrap fields to a mock without a role, so both workers made the whole reply, and the times are wrong. "+
				"Start the mocks with --prefill-replicas, or each with --role.", c.ignored, plural(succeeded, "request")))
	}
	return warnings
}
