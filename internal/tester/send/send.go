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
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/client"
	"github.com/inferpace/inferpace/internal/tester/profile"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
	"github.com/inferpace/inferpace/internal/wire/apis"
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
	seed := now
	if o.Seed != nil {
		seed = *o.Seed
	}
	prompts, err := o.prompts(stdin, tok, uint64(seed))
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
	if api := server.Endpoint.API; apis.Traits(api).NoOutput {
		return settings.Invalid("api", "%s makes no text for send to show: use inferpace bench --api %s --requests 1", api, api)
	}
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
	connected := &connectedJob{Job: j, client: c}
	connected.model, err = c.Model(ctx)
	if err != nil {
		return err
	}
	if err := connected.warmUp(ctx, server.Cold); err != nil {
		return err
	}
	var live *liveText
	if j.options.OutputFormat == "text" {
		live = newLiveText(out, len(j.prompts), c.Secrets())
	}
	outcome, err := connected.measure(ctx, server.Profiler, live)
	var liveErr, printErr error
	if live != nil {
		liveErr = live.finish()
	}
	if outcome == nil {
		return err
	}
	if live != nil {
		printErr = outcome.printText(out, notes)
	} else {
		printErr = render.JSON(outcome)(out)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(outcome.failure(), cmp.Or(err, liveErr, printErr))
}

// connectedJob is a job with the client of its server.
type connectedJob struct {
	*Job
	client *client.Client
	model  string
}

// warmUp sends prompts of the batch's size that begin otherwise, so that they leave the batch nothing in a prefix cache.
func (j *connectedJob) warmUp(ctx context.Context, cold bool) error {
	rounds := 0
	if j.options.Warmup != nil {
		rounds = *j.options.Warmup
	} else if cold {
		rounds = 1
	}
	for round := range rounds {
		id := fmt.Sprintf("%s-warmup-%d", j.id, round)
		p := j.prompts[0]
		text := []rune(p.Messages[0].Content)
		// The id takes the place of about as many tokens at the start.
		dropped := min(len(text)/2, 2*len(id))
		p.Messages = []prompt.Message{{Role: "user", Content: id + " " + string(text[dropped:])}}
		p.Images = nil
		p.OutputTokens = min(p.OutputTokens, warmupTokens)
		call, err := j.client.Prepare(client.Request{ID: id, Model: j.model, Prompts: []prompt.Prompt{p}})
		if err != nil {
			return err
		}
		result := call.Do(ctx)
		// A model may well have nothing to say to such a prompt.
		if result.Error != nil && result.Error.Kind != record.KindEmpty {
			return errors.New("the warm-up request failed: " + result.Error.Message)
		}
	}
	return ctx.Err()
}

// measure returns an outcome once the batch has been sent, even beside an error.
func (j *connectedJob) measure(ctx context.Context, profiler *profile.Profiler, live *liveText) (*outcome, error) {
	calls, err := j.prepare(live)
	if err != nil {
		return nil, err
	}
	drafts := watchDrafts(ctx, j.client)
	session, err := profiler.Start(ctx, j.client)
	if err != nil {
		return nil, err
	}
	o := &outcome{Format: record.Format, API: j.client.API(), Model: j.model, URL: j.client.URL(), Requests: make([]row, len(calls))}
	var sending sync.WaitGroup
	for i, call := range calls {
		sending.Go(func() { o.Requests[i] = newRow(masked(call.Do(ctx), j.client.Secrets())) })
	}
	sending.Wait()
	o.Trace, err = session.Stop(ctx)
	o.setAcceptLength(drafts(ctx))
	return o, err
}

func (j *connectedJob) prepare(live *liveText) ([]*client.Call, error) {
	each := 1
	if j.client.Batches() {
		each = len(j.prompts)
	}
	var calls []*client.Call
	for prompts := range slices.Chunk(j.prompts, each) {
		first := len(calls) * each
		request := client.Request{ID: fmt.Sprintf("%s-%d", j.id, first), Model: j.model, Prompts: prompts, Sampling: j.options.sampling()}
		if live != nil {
			request.OnText = func(choice int, text string) { live.add(first+choice, text) }
		}
		call, err := j.client.Prepare(request)
		if err != nil {
			return nil, err
		}
		calls = append(calls, call)
	}
	return calls, nil
}
