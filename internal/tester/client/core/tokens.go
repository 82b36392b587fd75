package core

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/loadtest/record"
)

// counts is what a response told of its own length.
type counts struct {
	input, output int
	reasoning     int
	ids           int
	// timedInput and timedOutput come with a server's timings, and serve where it or a gateway gives no usage.
	timedInput, timedOutput int
}

// InputTokens notes the server's count of the prompt. A count of 0 is a gateway's placeholder, and is ignored.
func (x *Exchange) InputTokens(n int) {
	if n > 0 {
		x.counts.input = n
	}
}

// OutputTokens notes the server's count of all output so far. Call it after the message's output.
func (x *Exchange) OutputTokens(n int) {
	if n <= 0 {
		return
	}
	x.counts.output = n
	if x.isOutput && len(x.EventsMS) == 1 {
		x.FirstEventTokens = n
	}
}

// TotalTokens notes the server's count of all output, where that tells nothing of the first event's size.
func (x *Exchange) TotalTokens(n int) { x.counts.output = n }

// ReasoningTokens notes how much of the output the server counts as reasoning, whether or not it was sent.
func (x *Exchange) ReasoningTokens(n int) { x.counts.reasoning = n }

// TimedTokens notes the counts in a server's timings, which in a batch are only one prompt's.
func (x *Exchange) TimedTokens(input, output int64) {
	if len(x.choices) == 1 && output > 0 {
		x.counts.timedInput, x.counts.timedOutput = int(input), int(output)
	}
}

// ChoiceTokens notes the server's counts so far for one prompt, on an API that gives no total.
func (x *Exchange) ChoiceTokens(index, input, output int) {
	c := x.choice(index)
	if c == nil {
		return
	}
	x.InputTokens(x.counts.input + input - c.input)
	x.OutputTokens(x.counts.output + output - c.output)
	c.input, c.output = input, output
}

// OutputIDs notes that the current message carries n token ids, which makes it an output event.
func (x *Exchange) OutputIDs(n int) {
	if n <= 0 || !x.MarkOutput() {
		return
	}
	x.counts.ids += n
	if len(x.EventsMS) == 1 {
		x.FirstEventTokens = x.counts.ids
	}
}

// CachedTokens notes how much of the prompt the server had cached, if it said.
func (x *Exchange) CachedTokens(n gjson.Result) {
	if n.Type == gjson.Number && n.Num >= 0 {
		x.Tokens.Cached = new(int(n.Int()))
	}
}

// countTokens takes each length from the best source that has it.
func (x *Exchange) countTokens() {
	x.Tokens.Input, x.Tokens.InputSource = x.countInput()
	x.Tokens.Output, x.Tokens.OutputSource = x.countOutput()
	// A server that repeats its total on every event has not told the first one's size.
	if len(x.EventsMS) > 1 && x.FirstEventTokens >= x.Tokens.Output {
		x.FirstEventTokens = 0
	}
	if !x.sawReasoning {
		x.Tokens.Hidden = min(max(x.counts.reasoning, 0), x.Tokens.Output)
		// A running count includes what was hidden before the first event.
		if x.counts.ids == 0 {
			x.FirstEventTokens = max(x.FirstEventTokens-x.Tokens.Hidden, 0)
		}
	}
}

func (x *Exchange) countInput() (int, record.TokenSource) {
	if counted := cmp.Or(x.counts.input, x.counts.timedInput); counted > 0 {
		return counted, record.FromServer
	}
	total := 0
	for _, p := range x.Request.Prompts {
		total += p.InputTokens
	}
	if total == 0 {
		return 0, ""
	}
	return total, record.FromTokenizer
}

func (x *Exchange) countOutput() (int, record.TokenSource) {
	events := len(x.EventsMS)
	switch {
	case x.counts.output > 0:
		return x.counts.output, record.FromServer
	case x.counts.timedOutput > 0:
		return x.counts.timedOutput, record.FromServer
	case x.counts.ids > 0:
		return x.counts.ids, record.FromIDs
	case events == 0:
		return 0, ""
	}
	// Encoding text anew can merge tokens, and each event held at least one. A failed
	// response enters no figure, and may be as large as the limits allow: it is not worth encoding.
	if x.caller.Tokenizer != nil && x.Outcome != record.Failed {
		total := 0
		for i := range x.choices {
			total += len(x.caller.Tokenizer.Encode(x.choices[i].all.String()))
		}
		if total >= events {
			return total, record.FromTokenizer
		}
	}
	return events, record.FromEvents
}
