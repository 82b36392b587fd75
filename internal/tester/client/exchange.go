package client

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/record"
)

// outputKind says on which channel a model spoke.
type outputKind uint8

const (
	answer outputKind = iota
	reasoning
	toolCall
)

// afterEnd is how long a response may stay open after its protocol's ending, for trailing timings and to keep its connection.
const afterEnd = 250 * time.Millisecond

// exchange gathers what arrives for one request, and holds the definitions that are the same on every API.
// An adapter calls arrive for each message, and then says what the message held. It is not safe for concurrent use.
type exchange struct {
	// Adapters set Server, FinishReason, Tokens.Cached and Tokens.VerifySteps themselves.
	record.Exchange
	// cumulative says that each event repeats those before it, so that only the limit on one event applies.
	cumulative bool

	client  *Client
	request *Request
	start   time.Time
	stop    context.CancelFunc
	choices []choice

	// now is when the current message arrived, and isOutput says that it has entered EventsMS.
	now      time.Duration
	isOutput bool

	// arrivedWhole says that the reply came in one piece, whatever was asked for.
	arrivedWhole bool
	ended        bool
	lingering    *time.Timer
	abandoned    bool
	sawReasoning bool
	sawAnswer    bool
	counts       counts
}

// choice is the output for one prompt.
type choice struct {
	// all is the output of every kind, in order. plain is the answer alone, kept only once the two differ.
	all, plain strings.Builder
	mixed      bool
	finished   bool
	logprobs   []Logprob
	// input and output are the server's counts, where it gives them prompt by prompt.
	input, output int
}

func newExchange(c *Client, r *Request, stop context.CancelFunc) *exchange {
	x := &exchange{client: c, request: r, stop: stop, choices: make([]choice, len(r.Prompts))}
	x.Streamed = c.endpoint.Stream
	x.arrivedWhole = !x.Streamed
	x.start = time.Now()
	return x
}

// arrive begins a message that was received at the given time.
func (x *exchange) arrive(at time.Time) {
	x.now = max(x.now, at.Sub(x.start))
	x.isOutput = false
}

// output notes text in the current message. Empty text is no output, and choices that were not asked for are not kept.
func (x *exchange) output(index int, kind outputKind, text string) {
	if text == "" || !x.markOutput() {
		return
	}
	if kind == reasoning {
		x.sawReasoning = true
	} else if !x.sawAnswer {
		x.sawAnswer = true
		if x.sawReasoning {
			x.FirstContentMS = new(timings.MS(x.now))
		}
	}
	c := x.choice(index)
	if c == nil {
		return
	}
	c.add(kind, text)
	if x.request.OnText != nil {
		x.request.OnText(index, x.client.secrets.Prose(text))
	}
}

// markOutput makes the current message an output event, and says false once the stream has been abandoned.
func (x *exchange) markOutput() bool {
	if x.isOutput {
		return true
	}
	if x.abandoned {
		return false
	}
	x.isOutput = true
	x.EventsMS = append(x.EventsMS, timings.MS(x.now))
	if x.Streamed && len(x.EventsMS) == x.request.CancelAfter {
		x.abandoned = true
		x.stop()
	}
	return true
}

func (x *exchange) choice(index int) *choice {
	if index < 0 || index >= len(x.choices) {
		return nil
	}
	return &x.choices[index]
}

func (c *choice) add(kind outputKind, text string) {
	if kind != answer && !c.mixed {
		c.mixed = true
		c.plain.WriteString(c.all.String())
	}
	if kind == answer && c.mixed {
		c.plain.WriteString(text)
	}
	c.all.WriteString(text)
}

func (c *choice) answer() string {
	if c.mixed {
		return c.plain.String()
	}
	return c.all.String()
}

// logprob notes one output token's log-probability.
func (x *exchange) logprob(index int, token string, value float64) {
	if c := x.choice(index); c != nil && x.request.Sampling.Logprobs {
		c.logprobs = append(c.logprobs, Logprob{Token: token, Logprob: value})
	}
}

// finish notes that a choice is complete. The reason may be empty, on an API that gives none.
func (x *exchange) finish(index int, reason string) {
	if c := x.choice(index); c != nil {
		c.finished = true
		if index == 0 {
			x.FinishReason = reason
		}
	}
}

// end notes that the current message ends the response. Without it, the response ends with its body.
func (x *exchange) end() {
	if !x.ended {
		x.ended = true
		x.E2EMS = timings.MS(x.now)
		x.lingering = time.AfterFunc(afterEnd, x.stop)
	}
}

// done notes a clean ending that names no choice: [DONE], or the end of a whole reply. Some gateways give no
// finish reason before it. In a batch, it does not vouch for a prompt that got no output.
func (x *exchange) done() {
	x.end()
	for i := range x.choices {
		if c := &x.choices[i]; len(x.choices) == 1 || c.all.Len() > 0 {
			c.finished = true
		}
	}
}

// conclude settles the outcome, given how the sender returned.
func (x *exchange) conclude(ctx context.Context, err error) {
	if x.ended {
		x.lingering.Stop()
		if _, stated := errors.AsType[*failure](err); !stated {
			err = nil // the connection's fate after the ending is of no account
		}
	} else {
		if err != nil || x.now == 0 {
			x.arrive(time.Now())
		}
		x.E2EMS = timings.MS(x.now)
	}
	switch {
	case x.abandoned, err != nil && !x.ended && ctx.Err() != nil && !errors.Is(context.Cause(ctx), errTimeout):
		x.Outcome = record.Cancelled
		return
	case err != nil && !x.ended && ctx.Err() != nil:
		err = fail(record.KindTimeout, "no complete reply within %v, after %d output events; see --timeout", x.client.endpoint.Timeout, len(x.EventsMS))
	case err == nil:
		err = x.checkEnding()
	}
	x.Outcome = record.Succeeded
	if err != nil {
		x.Outcome, x.Error = record.Failed, x.client.describe(err)
	}
}

func (x *exchange) checkEnding() error {
	if len(x.EventsMS) == 0 {
		return fail(record.KindEmpty, "the response held no output")
	}
	for i := range x.choices {
		if !x.choices[i].finished {
			return fail(record.KindTruncated, "the response stopped after %d output events, without its ending", len(x.EventsMS))
		}
	}
	return nil
}

func (x *exchange) result() Result {
	x.countTokens()
	if x.Server != nil && x.Server.TextHash != "" {
		x.TextHash = timings.HashText(x.choices[0].all.String())
	}
	x.FinishReason = x.client.tidy(x.FinishReason)
	result := Result{Start: x.start, Exchange: x.Exchange, Texts: make([]string, len(x.choices))}
	for i := range x.choices {
		result.Texts[i] = x.client.secrets.Prose(x.choices[i].answer())
		if x.request.Sampling.Logprobs {
			result.Logprobs = append(result.Logprobs, x.choices[i].logprobs)
		}
	}
	return result
}
