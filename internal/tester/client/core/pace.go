package core

import (
	"math"

	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/record"
)

// A server counts tokens that have no text: special tokens, which a forced length makes many of, and parts of characters.
// Between output events they do no harm. Before the first or after the last, they are in the count and not in the span,
// and TPOT comes out too low. This file finds when such tokens came, or else says that TPOT cannot be known.

const (
	// spareTokens may come with no message of their own, such as the one that ends a reply.
	spareTokens = 2
	// paceTolerance is how far a silence may be from the time that its tokens would take at the stream's pace.
	paceTolerance = 0.3
	// A silence before the ending casts doubt on TPOT if it is above all of these: a time, a number of gaps, and a share of the span.
	longSilenceMS, longSilenceGaps, longSilenceShare = 50, 8, 0.25
)

// pace is when one choice's messages arrived, in milliseconds.
type pace struct {
	events          int
	firstMS, lastMS float64
	// eventsMS is kept only in a reply of several choices, since the exchange's own list serves for one.
	eventsMS []float64
	// message is the number of the last message that was an output event of this choice.
	message int
	// firstTokens is the size of the first event, where it is known.
	firstTokens int

	// blanks counts the messages that had a token's form and no text. leading and trailing are those before and after all output.
	blanks, leading, trailing int
	lastBlankMS               float64
	finishedMS                float64
	// countedEvents is how many events there had been at the server's last running count.
	countedEvents int
	// lastTokenMS is set once the last token is known to have come after the last event.
	lastTokenMS *float64
}

// markChoice makes the current message an output event of one choice.
func (x *Exchange) markChoice(c *choice) {
	if c.events > 0 && c.message == len(x.EventsMS) {
		return
	}
	now := timings.MS(x.now)
	if c.events == 0 {
		c.firstMS = now
	}
	c.events++
	c.message = len(x.EventsMS)
	c.lastMS = now
	c.trailing = 0
	c.lastTokenMS = nil
	if len(x.choices) > 1 {
		c.eventsMS = append(c.eventsMS, now)
	}
}

// Blank notes that the current message has the form of an output event, whether or not it held any.
// Call it after the message's output, and not for one that only opens or ends a reply.
func (x *Exchange) Blank(index int) {
	c := x.choice(index)
	if c == nil || x.isOutput || c.finished {
		return
	}
	c.blanks++
	c.lastBlankMS = timings.MS(x.now)
	if c.events == 0 {
		c.leading++
	} else {
		c.trailing++
	}
}

// noteCount follows a running count, which tells exactly when tokens without text came.
func (x *Exchange) noteCount(c *choice, before, now int) {
	if x.isOutput {
		c.countedEvents = c.events
		if c.events == 1 {
			c.firstTokens = now
		}
	} else if now > before && c.isCounted() {
		c.lastTokenMS = new(timings.MS(x.now))
	}
}

// isCounted says that the server gave its count so far with the last output event.
func (p *pace) isCounted() bool { return p.events > 0 && p.countedEvents == p.events }

// settlePace fills in what TPOT needs beyond the events. The counts must be settled first.
func (x *Exchange) settlePace() {
	if x.Outcome == record.Succeeded && !x.arrivedWhole && x.Tokens.OutputSource == record.FromServer {
		x.placeSilentTokens()
	}
	if len(x.choices) == 1 {
		x.LastTokenMS = x.choices[0].lastTokenMS
		return
	}
	for i := range x.choices {
		c := &x.choices[i]
		x.Choices = append(x.Choices, record.Choice{EventsMS: c.eventsMS, FirstEventTokens: c.firstTokens, LastTokenMS: c.lastTokenMS})
	}
}

// placeSilentTokens looks for the tokens that the server counted beyond one for each event.
func (x *Exchange) placeSilentTokens() {
	unplaced, blanks := x.Tokens.Output-x.Tokens.Hidden, 0
	for i := range x.choices {
		unplaced -= x.choices[i].events
		blanks += x.choices[i].blanks
	}
	// A count that is far below the events of several choices is that of one of them.
	partCounted := len(x.choices) > 1 && -unplaced > x.Tokens.Output/2
	// A summary is not the reasoning that was counted, and does not begin when that did.
	summarized := x.sawSummary && x.counts.reasoning > 0 && !x.HasMockTimings()
	if partCounted || summarized {
		x.TPOTUnknown = true
		return
	}
	if unplaced <= 0 {
		return
	}
	blanksAreTokens := blanks > 0 && max(unplaced-blanks, blanks-unplaced) <= spareTokens*len(x.choices)
	for i := range x.choices {
		c := &x.choices[i]
		switch {
		case c.events == 0 || c.isCounted():
		case blanksAreTokens:
			c.placeAtBlanks(max(blanks-unplaced, 0) / len(x.choices))
			if len(x.choices) == 1 && c.leading > 0 {
				x.FirstEventTokens = c.firstTokens
			}
		case !c.placeBeforeEnding(float64(unplaced) / float64(len(x.choices))):
			x.TPOTUnknown = true
		}
	}
}

// placeAtBlanks is for a stream with a message for each token. Any surplus of blanks is taken to have opened it.
func (p *pace) placeAtBlanks(surplus int) {
	// Many streams open with one empty message, which is no token.
	if p.leading > 1 {
		p.firstTokens = max(p.leading-surplus, 0) + 1
	}
	if p.trailing > 0 {
		p.lastTokenMS = &p.lastBlankMS
	}
}

// placeBeforeEnding is for a stream whose events hold several tokens, or that sends nothing for a token without text.
// It returns false if it cannot tell which.
func (p *pace) placeBeforeEnding(unplaced float64) bool {
	if p.leading > spareTokens {
		return false // They may have been tokens, or only have kept the connection open.
	}
	if p.events < 2 {
		return true
	}
	span := p.lastMS - p.firstMS
	gap := span / float64(p.events-1)
	silence := p.finishedMS - p.lastMS
	needed := unplaced * gap
	if silence > 0 && math.Abs(silence-needed) <= paceTolerance*needed {
		p.lastTokenMS = &p.finishedMS
		return true
	}
	isLong := silence > max(longSilenceMS, longSilenceGaps*gap, longSilenceShare*span)
	return !isLong || unplaced <= spareTokens
}
