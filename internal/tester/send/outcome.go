package send

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/inferpace/inferpace/internal/redact"
	"github.com/inferpace/inferpace/internal/tester/client"
	"github.com/inferpace/inferpace/internal/tester/profile"
	"github.com/inferpace/inferpace/internal/tester/scrape"
	"github.com/inferpace/inferpace/loadtest/record"
)

// outcome is what send prints for scripts.
type outcome struct {
	Format   int            `json:"format"`
	URL      string         `json:"url"`
	API      string         `json:"api"`
	Model    string         `json:"model,omitempty"`
	Requests []row          `json:"requests"`
	Trace    *profile.Trace `json:"trace,omitempty"`
}

// row is one request: its record as bench would save it, and the figures of the table. Only a success has figures.
type row struct {
	Texts        []string           `json:"texts"`
	Logprobs     [][]client.Logprob `json:"logprobs,omitempty"`
	TTFTMS       *float64           `json:"ttft_ms,omitempty"`
	TokensPerS   *float64           `json:"tokens_per_s,omitempty"`
	AcceptLength *float64           `json:"accept_length,omitempty"`
	Overhead     *overhead          `json:"overhead,omitempty"`
	record.Exchange
}

// overhead is the client's time less the server's.
type overhead struct {
	TTFTMS *float64 `json:"ttft_ms,omitempty"`
	E2EMS  *float64 `json:"e2e_ms,omitempty"`
}

// masked takes the secrets out of a model's output. Tokens that spell one between them all lose their text.
func masked(result client.Result, secrets *redact.Secrets) client.Result {
	for i, text := range result.Texts {
		result.Texts[i] = secrets.Prose(text)
	}
	for _, tokens := range result.Logprobs {
		var text strings.Builder
		for _, token := range tokens {
			text.WriteString(token.Token)
		}
		if secrets.Prose(text.String()) == text.String() {
			continue
		}
		for i := range tokens {
			tokens[i].Token = redact.Mask
		}
	}
	return result
}

func newRow(result client.Result) row {
	r := row{Texts: result.Texts, Logprobs: result.Logprobs, Exchange: result.Exchange}
	if r.Outcome != record.Succeeded {
		return r
	}
	r.TTFTMS = &r.EventsMS[0]
	if r.E2EMS > 0 {
		r.TokensPerS = rounded(float64(r.Tokens.Output) / r.E2EMS * 1e3)
	}
	if r.Tokens.VerifySteps > 0 {
		r.AcceptLength = rounded(float64(r.Tokens.Output) / float64(r.Tokens.VerifySteps))
	}
	if r.Server != nil {
		r.Overhead = &overhead{less(*r.TTFTMS, r.Server.TTFTMS), less(r.E2EMS, r.Server.E2EMS)}
	}
	return r
}

func less(measured float64, server *float64) *float64 {
	if server == nil {
		return nil
	}
	return rounded(measured - *server)
}

func rounded(value float64) *float64 { return new(math.Round(value*1e3) / 1e3) }

// setAcceptLength fills in the requests whose replies told no number of verification steps.
func (o *outcome) setAcceptLength(length float64) {
	for i, r := range o.Requests {
		if r.Outcome == record.Succeeded && r.AcceptLength == nil {
			o.Requests[i].AcceptLength = rounded(length)
		}
	}
}

// watchDrafts returns a function that gives the mean tokens for each verification step since now, by the server's
// metrics, which is the only place where vLLM tells. That is 1 on a server that does not speculate.
func watchDrafts(ctx context.Context, c *client.Client) func(context.Context) float64 {
	read := func(ctx context.Context) *record.Total {
		ctx, stop := context.WithTimeout(ctx, 2*time.Second)
		defer stop()
		answer, _ := c.Control(ctx, http.MethodGet, "/metrics", nil) // many servers have none
		return scrape.Drafts(answer.Body)
	}
	before := read(ctx)
	return func(ctx context.Context) float64 {
		if before == nil {
			return 1
		}
		after := read(ctx)
		if after == nil || after.Count <= before.Count {
			return 1
		}
		return 1 + (after.Sum-before.Sum)/(after.Count-before.Count)
	}
}

// failure reports the first request that failed.
func (o *outcome) failure() error {
	var first *record.Error
	failed := 0
	for _, r := range o.Requests {
		if r.Error == nil {
			continue
		}
		failed++
		if first == nil {
			first = r.Error
		}
	}
	switch {
	case failed == 0:
		return nil
	case len(o.Requests) == 1:
		return errors.New("the request failed (" + string(first.Kind) + "): " + first.Message)
	}
	return fmt.Errorf("%d of %d requests failed, the first (%s): %s", failed, len(o.Requests), first.Kind, first.Message)
}
