package analysis

import (
	"math"
	"slices"

	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/loadtest/summary"
)

const (
	// A stream is held back when its writes reach the client in at most heldShare as many arrivals,
	// and an arrival stands for at least holdMS of writing. Faster streams bunch up in any socket.
	heldShare = 0.6
	holdMS    = 10
)

// replyChecks looks for successes that did not arrive as they were asked for, or as they were sent.
type replyChecks struct {
	succeeded, streams int
	lengths            lengthChecks
	shrunk             shrunkPrompts
	omissions          omissions
	handovers          handoverChecks
	// hashed counts the replies whose text could be checked.
	hashed, changed, dropped int
	// held counts streams that the server's timings show to have been held back, and bunched those without timings.
	held, bunched int
	arrivals      fraction
	// piled is the share of events that lost their time to a late read.
	piled fraction
}

func (c *replyChecks) add(r *record.Request) {
	c.omissions.add(r)
	if r.Outcome != record.Succeeded {
		return
	}
	c.succeeded++
	c.lengths.add(r)
	c.shrunk.add(r)
	c.handovers.add(r)
	bothHashed := r.Server != nil && r.Server.TextHash != "" && r.TextHash != ""
	if bothHashed {
		c.hashed++
	}
	if bothHashed && r.Server.TextHash != r.TextHash {
		if len(r.EventsMS) < len(r.Server.EventsMS) {
			c.dropped++
		} else {
			c.changed++
		}
	}
	if r.Streamed && len(r.EventsMS) > 0 {
		c.streams++
		c.piled.add(piledUp(r, r.EventsMS), len(r.EventsMS))
		c.checkPace(r)
	}
}

// checkPace sets the times at which output arrived against the times at which it was written.
// A plain delay moves every arrival alike, and a server that itself sends in bulk makes few writes.
func (c *replyChecks) checkPace(r *record.Request) {
	// Several choices write at the same moments, so one of them stands for the stream.
	events := slices.MaxFunc(choicesOf(r), func(a, b record.Choice) int { return len(a.EventsMS) - len(b.EventsMS) }).EventsMS
	writes := len(events)
	spanMS := r.E2EMS
	s := r.Server
	timed := s != nil && s.TTFTMS != nil && s.E2EMS != nil
	if timed {
		spanMS = *s.E2EMS - *s.TTFTMS
		if s.Writes > 0 && len(r.Choices) == 0 {
			writes = s.Writes
		}
	}
	meanGapMS := spanMS / float64(writes)
	arrivals := countArrivals(events, math.Min(1, meanGapMS/5)) + piledUp(r, events)
	if spanMS/float64(arrivals) < holdMS {
		return
	}
	switch {
	case timed && float64(arrivals) <= heldShare*float64(writes):
		c.held++
	case !timed && arrivals*4 <= writes:
		c.bunched++
	default:
		return
	}
	c.arrivals.add(arrivals, writes)
}

// countArrivals counts events that came closer together than apartMS as one.
func countArrivals(times []float64, apartMS float64) int {
	arrivals := 1
	for i := 1; i < len(times); i++ {
		if times[i]-times[i-1] >= apartMS {
			arrivals++
		}
	}
	return arrivals
}

func (c *replyChecks) warnings(starved bool) []summary.Message {
	warnings := slices.Concat(c.buffered(starved), c.lateReads(), c.handovers.warnings(c.succeeded))
	const check = "Check what lies between for rewriting or filtering; --save-text keeps the replies."
	if c.dropped > 0 {
		warnings = append(warnings, message("dropped_text",
			"%d of %d replies arrived with other text, in fewer events, than the mock sent. %s", c.dropped, c.succeeded, check))
	}
	if c.changed > 0 {
		warnings = append(warnings, message("changed_text",
			"%d of %d replies arrived with other text than the mock sent. %s", c.changed, c.succeeded, check))
	}
	return warnings
}

// buffered asks for more evidence where the tester or the mock was starved of CPU, since stalls also bunch events up.
func (c *replyChecks) buffered(starved bool) []summary.Message {
	n := c.held + c.bunched
	enough := n*10 >= c.streams
	if starved {
		enough = n*2 >= c.streams
	}
	if n == 0 || !enough {
		return nil
	}
	culprit := "Something between the server and the tester holds output back or merges it"
	switch {
	case starved:
		culprit = "Either an overloaded machine passed them on late, or something on the way holds output back"
	case c.bunched > c.held:
		culprit = "The server, or something in front of it, holds output back"
	}
	return warn("buffered_stream",
		"%d of %d streams came in bursts: on average %.0f pieces arrived as %.0f. %s, which distorts TTFT and ITL. "+
			"Turn off response buffering and compression there (nginx: proxy_buffering off; gzip off).",
		n, c.streams, *ratio(c.arrivals.whole, n), *ratio(c.arrivals.part, n), culprit)
}
