package analysis

import (
	"math"

	"github.com/inferpace/inferpace/loadtest/record"
)

// choicesOf gives the timing of each output of a reply. Most replies have one.
func choicesOf(r *record.Request) []record.Choice {
	if len(r.Choices) > 0 {
		return r.Choices
	}
	return []record.Choice{{EventsMS: r.EventsMS, FirstEventTokens: r.FirstEventTokens, LastTokenMS: r.LastTokenMS}}
}

// paceOf gives a reply's TPOT, or NaN, and the tokens that its longest choice made after its first event.
// Choices run side by side, so TPOT is the sum of their spans over the sum of their later tokens.
func paceOf(r *record.Request) (tpot float64, later int32) {
	tokens := r.Tokens.Output - r.Tokens.Hidden
	var spans, longest float64
	timed := false
	for _, c := range choicesOf(r) {
		if len(c.EventsMS) == 0 {
			continue
		}
		last := c.EventsMS[len(c.EventsMS)-1]
		if c.LastTokenMS != nil {
			last = max(last, *c.LastTokenMS)
		}
		timed = timed || len(c.EventsMS) > 1 || c.LastTokenMS != nil
		tokens -= max(1, c.FirstEventTokens)
		spans += last - c.EventsMS[0]
		longest = max(longest, last-c.EventsMS[0])
	}
	if !timed || tokens <= 0 || r.TPOTUnknown {
		return math.NaN(), 0
	}
	share := 1 / float64(max(1, len(r.Choices)))
	if spans > 0 {
		share = longest / spans
	}
	return spans / float64(tokens), clampInt32(int(math.Round(share * float64(tokens))))
}
