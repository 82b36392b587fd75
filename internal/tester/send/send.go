// Package send is the quick look at one prompt or batch: its text, its timings, and a profile of it.
package send

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/internal/tester/client"
	"github.com/inferpace/inferpace/internal/tester/profile"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
)

// warmupTokens is enough for a server to have run both stages.
const warmupTokens = 8

// Job is a batch that is ready to send.
type Job struct {
	options   Options
	tokenizer *tokenizer.Tokenizer
	prompts   []prompt.Prompt
	// id keeps this job's request ids and warm-up prompts apart from any other's.
	id string
}

// New checks the options and reads what they name, so that no server is started in vain.
func New(ctx context.Context, o Options, stdin io.Reader) (*Job, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	tok, err := tokenizer.Load(ctx, o.Tokenizer)
	if err != nil {
		return nil, err
	}
	now := time.Now().UnixMicro()
	prompts, err := o.prompts(stdin, tok, uint64(*cmp.Or(o.Seed, &now)))
	if err != nil {
		return nil, err
	}
	return &Job{options: o, tokenizer: tok, prompts: prompts, id: strconv.FormatInt(now, 36)}, nil
}

// Load describes the batch to a profiler.
func (j *Job) Load() profile.Load {
	first := j.prompts[0]
	return profile.Load{Together: len(j.prompts), InputTokens: first.InputTokens, Images: len(first.Images), OutputTokens: first.OutputTokens}
}

// Server is where a job goes.
type Server struct {
	// Endpoint has one URL.
	Endpoint plan.Endpoint
	Profiler *profile.Profiler
	// Cold asks for a warm-up, unless the options say how many to send.
	Cold bool
}

// Run sends the batch, prints the outcome to out, and tells notes what else the user should know.
// It returns an error if any request failed.
func (j *Job) Run(ctx context.Context, server Server, out, notes io.Writer) error {
	c, err := client.New(server.Endpoint, server.Endpoint.URLs[0], j.tokenizer)
	if err != nil {
		return err
	}
	defer c.Close()
	if proxy := c.Proxy(); proxy != "" {
		fmt.Fprintf(notes, "the request goes through the proxy %s; --proxy none turns that off\n", proxy)
	}
	if err := c.WaitReady(ctx); err != nil {
		return err
	}
	s := &sender{Job: j, client: c}
	if s.model, err = c.Model(ctx); err != nil {
		return err
	}
	if err := s.warmUp(ctx, server.Cold); err != nil {
		return err
	}
	var live *liveText
	if j.options.OutputFormat == "text" {
		live = newLiveText(out, len(j.prompts))
	}
	outcome, err := s.measure(ctx, server.Profiler, live)
	if live != nil {
		err = cmp.Or(err, live.finish())
	}
	switch {
	case outcome == nil:
		return err
	case live != nil:
		err = cmp.Or(err, outcome.printText(out, notes))
	default:
		err = cmp.Or(err, render.JSON(outcome)(out))
	}
	return cmp.Or(ctx.Err(), errors.Join(outcome.failure(), err))
}

// sender is a job with its server.
type sender struct {
	*Job
	client *client.Client
	model  string
}

// warmUp sends prompts of the batch's size that begin otherwise, so that they leave the batch nothing in a prefix cache.
func (s *sender) warmUp(ctx context.Context, cold bool) error {
	rounds := 0
	if s.options.Warmup != nil {
		rounds = *s.options.Warmup
	} else if cold {
		rounds = 1
	}
	for round := range rounds {
		id := fmt.Sprintf("%s-warmup-%d", s.id, round)
		p := s.prompts[0]
		text := []rune(p.Messages[0].Content)
		p.Messages = []prompt.Message{{Role: "user", Content: id + " " + string(text[min(len(text)/2, 2*len(id)):])}}
		p.Images, p.OutputTokens = nil, min(p.OutputTokens, warmupTokens)
		call, err := s.client.Prepare(client.Request{ID: id, Model: s.model, Prompts: []prompt.Prompt{p}})
		if err != nil {
			return err
		}
		// A model may well have nothing to say to such a prompt.
		if result := call.Do(ctx); result.Error != nil && result.Error.Kind != record.KindEmpty {
			return errors.New("the warm-up request failed: " + result.Error.Message)
		}
	}
	return ctx.Err()
}

// measure returns an outcome once the batch has been sent, even beside an error.
func (s *sender) measure(ctx context.Context, profiler *profile.Profiler, live *liveText) (*outcome, error) {
	calls, err := s.prepare(live)
	if err != nil {
		return nil, err
	}
	drafts := watchDrafts(ctx, s.client)
	session, err := profiler.Start(ctx, s.client)
	if err != nil {
		return nil, err
	}
	o := &outcome{Format: record.Format, API: s.client.API(), Model: s.model, URL: s.client.URL(), Requests: make([]row, len(calls))}
	var sending sync.WaitGroup
	for i, call := range calls {
		sending.Go(func() { o.Requests[i] = newRow(call.Do(ctx)) })
	}
	sending.Wait()
	o.Trace, err = session.Stop(ctx)
	o.setAcceptLength(drafts(ctx))
	return o, err
}

func (s *sender) prepare(live *liveText) ([]*client.Call, error) {
	each := 1
	if s.client.Batches() {
		each = len(s.prompts)
	}
	var calls []*client.Call
	for prompts := range slices.Chunk(s.prompts, each) {
		first := len(calls) * each
		request := client.Request{ID: fmt.Sprintf("%s-%d", s.id, first), Model: s.model, Prompts: prompts, Sampling: s.options.sampling()}
		if live != nil {
			request.OnText = func(choice int, text string) { live.add(first+choice, text) }
		}
		call, err := s.client.Prepare(request)
		if err != nil {
			return nil, err
		}
		calls = append(calls, call)
	}
	return calls, nil
}
