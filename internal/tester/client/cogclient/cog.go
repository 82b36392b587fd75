// Package cogclient speaks to a Cog server, and to Replicate, which hosts Cog models.
package cogclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/inferpace/inferpace/internal/tester/client/core"
	"github.com/inferpace/inferpace/internal/wire/cog"
	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/record"
)

const (
	eventStream = "text/event-stream"
	slotWait    = 100 * time.Millisecond
)

// cogAPI speaks to a Cog server's /predictions.
type cogAPI struct {
	*core.Caller
	predictor func() predictor
}

// NewCog returns the adapter for a Cog server.
func NewCog(c *core.Caller) (core.Adapter, error) {
	return cogAPI{c, sync.OnceValue(func() predictor {
		document, err := c.GetSchema(c.URL("/openapi.json"))
		// Cog 0.17 and later answer 503 when the image has no schema, and then refuse to stream.
		if core.StatusOf(err) == http.StatusServiceUnavailable {
			return predictor{}
		}
		return readPredictor(document)
	})}, nil
}

// Probe reads the health check, which is 200 in every state.
func (a cogAPI) Probe(ctx context.Context) error {
	health, err := a.Get(ctx, a.URL("/health-check"))
	if core.LacksRoute(err) {
		return nil
	}
	if status := health.Get("status").Str; err == nil && status != "READY" && status != "BUSY" {
		return fmt.Errorf("its status is %q", status)
	}
	return err
}

func (cogAPI) Model(context.Context) (string, error) { return "", nil }

func (a cogAPI) Prepare(r *core.Request) (core.SendFunc, error) {
	predictor := a.predictor()
	call, err := predictor.post(a.Caller, a.URL("/predictions"), r, map[string]any{})
	if err != nil {
		return nil, err
	}
	if a.Endpoint.Stream && predictor.mayStream {
		call.Header.Set("Accept", eventStream)
	}
	return func(ctx context.Context, x *core.Exchange) error {
		x.Streamed = x.Streamed && predictor.mayStream
		err := x.Read(ctx, call, func(name, data string) error { return readCogMessage(x, name, data) })
		if x.Ended() && !x.HasMockTimings() {
			a.awaitSlot(ctx)
		}
		return cogRefusal(err)
	}, nil
}

// awaitSlot waits until Cog has freed the slot, which it does just after it answers.
// A closed loop's next request would otherwise be refused as busy. The request's own times have ended by now.
func (a cogAPI) awaitSlot(ctx context.Context) {
	ctx, stop := context.WithTimeout(ctx, slotWait)
	defer stop()
	for wait := time.Millisecond; ; wait *= 2 {
		health, _ := a.Get(ctx, a.URL("/health-check")) // without an answer there is nothing to wait for
		if health.Get("status").Str != "BUSY" || core.Pause(ctx, wait) != nil {
			return
		}
	}
}

func cogRefusal(err error) error {
	refused, ok := errors.AsType[*core.Failure](err)
	if !ok {
		return err
	}
	switch refused.Status {
	case http.StatusConflict:
		refused.Kind = record.KindBusy
		refused.Message += " (Cog has no queue: keep --concurrency within its number of slots)"
	case http.StatusNotAcceptable:
		refused.Message += " (try --stream=false)"
	}
	return err
}

func readCogMessage(x *core.Exchange, name, data string) error {
	wanted := name == "" || name == cog.EventOutput || name == cog.EventCompleted
	if x.Ended() || !wanted {
		return nil
	}
	message, err := core.ParseJSON(data)
	switch {
	case err != nil:
		return err
	case name == cog.EventOutput:
		readPredictionOutput(x, message.Get("chunk"))
		x.Blank(0)
		return nil
	case name == "":
		x.Streamed = false // Before 0.21, Cog answers whole whatever it is asked.
	}
	if err := finishPrediction(x, message); err != nil {
		return err
	}
	x.End()
	x.ReadMock(message.Get(timings.Key).Raw)
	// Cog refuses what it cannot start at once, so it has no queue to leave out.
	readPredictionFigures(x, "cog", message, nil, true)
	return nil
}
