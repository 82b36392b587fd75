package core

import "github.com/inferpace/inferpace/loadtest/record"

// checkEnding finds what is missing from a response that ended without an error.
func (x *Exchange) checkEnding() error {
	if x.Tokens.NoOutput {
		return nil // the adapter has counted the answers
	}
	if len(x.EventsMS) == 0 {
		return x.noOutput()
	}
	begun, finished := 0, 0
	for i := range x.choices {
		c := &x.choices[i]
		if c.finished {
			finished++
		}
		if c.finished || c.events > 0 {
			begun++
		}
	}
	switch {
	case finished == len(x.choices):
		return nil
	case finished == 0:
		return Fail(record.KindTruncated, "the response stopped after %d output events, without its ending", len(x.EventsMS))
	case begun == len(x.Request.Prompts) && begun == finished:
		return Fail(record.KindTruncated, "the response held %d of the %d choices that were asked for: the server may ignore n", begun, len(x.choices))
	}
	return Fail(record.KindTruncated, "the response stopped after %d output events, without its ending for %d of %d choices",
		len(x.EventsMS), len(x.choices)-finished, len(x.choices))
}

// noOutput names the cause of an empty reply, where the server's counts give it away.
func (x *Exchange) noOutput() error {
	const empty = "the response held no output"
	limit := x.Request.Limit()
	atLimit := x.FinishReason == "length" || (limit > 0 && x.counts.output >= limit)
	switch {
	case atLimit && x.counts.reasoning > 0:
		return Fail(record.KindEmpty, "%s: hidden reasoning used the whole token limit; raise --output-tokens, or ask for less reasoning", empty)
	case atLimit:
		return Fail(record.KindEmpty, "%s, and reached its token limit: hidden reasoning or special tokens may have used it all; raise --output-tokens", empty)
	}
	return Fail(record.KindEmpty, empty)
}
