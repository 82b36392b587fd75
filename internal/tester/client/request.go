package client

import (
	"context"
	"errors"
	"time"

	"github.com/inferpace/inferpace/internal/redact"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/record"
)

// Request is one request, in no API's format.
type Request struct {
	ID    string
	Model string
	// Prompts holds one prompt, or several where Client.Batches. The first one's OutputTokens is the limit of all; 0 sets none.
	Prompts  []prompt.Prompt
	Sampling Sampling
	// CancelAfter, if above 0, abandons a stream after that many output events.
	CancelAfter int
	// OnText is given all output as it arrives, reasoning and tool arguments included. A choice is a prompt's place in Prompts.
	OnText func(choice int, text string)
	// OnEnd is called as the response ends, before the slower work of counting tokens and fetching timings.
	OnEnd func(end time.Time)

	// posted is what an adapter made of the request, if it speaks HTTP.
	posted *httpCall
}

// Sampling holds what is left to the server unless it is set.
type Sampling struct {
	Temperature      *float64
	TopP             *float64
	FrequencyPenalty *float64
	PresencePenalty  *float64
	Seed             *int64
	Stop             []string
	// JSON constrains the reply to JSON.
	JSON bool
	// Logprobs asks for the log-probability of each output token.
	Logprobs bool
}

// setNumbers writes the numbers that are set, under the names that most APIs share.
func (s Sampling) setNumbers(body map[string]any, seedKey string) {
	for key, value := range map[string]*float64{
		"temperature": s.Temperature, "top_p": s.TopP, "frequency_penalty": s.FrequencyPenalty, "presence_penalty": s.PresencePenalty,
	} {
		if value != nil {
			body[key] = *value
		}
	}
	if s.Seed != nil {
		body[seedKey] = *s.Seed
	}
}

// Result is all that was seen of one request.
type Result struct {
	// Start is the instant that the exchange's times count from.
	Start time.Time
	record.Exchange
	// Texts holds each prompt's answer, without reasoning or tool calls.
	Texts []string
	// Logprobs holds each prompt's output tokens, if Sampling asked for them.
	Logprobs [][]Logprob
}

// Logprob is an output token and its log-probability. Token is empty where the API leaves it out.
type Logprob struct {
	Token   string  `json:"token"`
	Logprob float64 `json:"logprob"`
}

// Call is a request that is ready to send.
type Call struct {
	client  *Client
	request Request
	send    sender
}

// Prepare encodes a request, so that none of that work falls after its send time.
func (c *Client) Prepare(r Request) (*Call, error) {
	if len(r.Prompts) == 0 || len(r.Prompts) > 1 && !c.api.batches {
		return nil, errors.New("a request on " + c.endpoint.API + " takes one prompt")
	}
	call := &Call{client: c, request: r}
	var err error
	if call.send, err = c.adapter.prepare(&call.request); err != nil {
		return nil, err
	}
	return call, nil
}

// String shows what would be sent, without secrets: the method and URL, and the body on the next line.
func (c *Call) String() string {
	posted := c.request.posted
	if posted == nil {
		return c.client.endpoint.API + " " + c.client.URL() + "\n" + plainText(c.request.Prompts[0])
	}
	return posted.method + " " + shown(posted.url) + "\n" + redact.JSON(string(posted.body))
}

// Do sends the request, once, and reads its response to the end. If ctx ends first, the outcome is Cancelled.
func (c *Call) Do(ctx context.Context) Result {
	limited, stop := context.WithTimeoutCause(ctx, c.client.endpoint.Timeout, errTimeout)
	defer stop()
	x := newExchange(c.client, &c.request, stop)
	x.conclude(limited, c.send(limited, x))
	if c.request.OnEnd != nil {
		c.request.OnEnd(x.start.Add(timings.Duration(x.E2EMS)))
	}
	x.fetchMockTimings(ctx)
	return x.result()
}
