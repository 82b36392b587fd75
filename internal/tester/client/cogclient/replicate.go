package cogclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/client/core"
	"github.com/inferpace/inferpace/internal/wire/cog"
	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/record"
)

const (
	// replicatePolling is the pace of Replicate's own clients, which stays within its rate limit.
	replicatePolling = 500 * time.Millisecond
	// replicateAftermath bounds the calls that follow a prediction: for its figures, or to cancel it.
	replicateAftermath = 3 * time.Second
)

var (
	replicateModel      = regexp.MustCompile(`^(\w[\w.-]*/\w[\w.-]*)(?::(\w+))?$`)
	replicateDeployment = regexp.MustCompile(`^deployments/\w[\w.-]*/\w[\w.-]*$`)
	replicateID         = regexp.MustCompile(`^[\w-]+$`)
)

// replicate speaks Replicate's hosted API: it creates a prediction, and then streams or polls it.
type replicate struct {
	*core.Caller
	create *url.URL
	// version is set where the route names no model.
	version   string
	predictor func() predictor
	cancels   *sync.WaitGroup
}

// NewReplicate returns the adapter for Replicate, on which the model chooses the route.
func NewReplicate(c *core.Caller) (core.Adapter, error) {
	a, name := replicate{Caller: c, create: c.URL("/v1/predictions"), cancels: &sync.WaitGroup{}}, c.Endpoint.Model
	var schemaRoute, schemaPath string
	switch parts := replicateModel.FindStringSubmatch(name); {
	case parts != nil && parts[2] == "":
		a.create = c.URL("/v1/models/" + name + "/predictions")
		schemaRoute, schemaPath = "/v1/models/"+name, "latest_version.openapi_schema"
	case parts != nil:
		a.version = parts[2]
		schemaRoute, schemaPath = "/v1/models/"+parts[1]+"/versions/"+a.version, "openapi_schema"
	case replicateDeployment.MatchString(name):
		a.create = c.URL("/v1/" + name + "/predictions")
	case replicateID.MatchString(name):
		a.version = name
	default:
		return nil, settings.Invalid("model", "must be OWNER/NAME, OWNER/NAME:VERSION, VERSION or deployments/OWNER/NAME on Replicate, not %q", name)
	}
	a.predictor = sync.OnceValue(func() predictor {
		if schemaRoute == "" {
			return predictor{}
		}
		model, _ := c.GetSchema(c.URL(schemaRoute)) // without it, the usual names serve
		return readPredictor(model.Get(schemaPath))
	})
	return a, nil
}

// Probe has nothing to wait for: a cold model is started by its first prediction.
func (replicate) Probe(context.Context) error { return nil }

func (a replicate) Model(context.Context) (string, error) { return a.Endpoint.Model, nil }

func (a replicate) Prepare(r *core.Request) (core.SendFunc, error) {
	body := map[string]any{"stream": a.Endpoint.Stream}
	if a.version != "" {
		body["version"] = a.version
	}
	call, err := a.predictor().post(a.Caller, a.create, r, body)
	if err != nil {
		return nil, err
	}
	if !a.Endpoint.Stream {
		call.Header.Set("Prefer", "wait") // For up to a minute, the end is then seen without the delay of polling.
	}
	// A prediction costs money even when the tester has gone. Replicate takes from 5 s to a day.
	call.Header.Set("Cancel-After", fmt.Sprintf("%.0fs", min(a.Endpoint.Timeout+5*time.Second, 24*time.Hour).Seconds()))
	return func(ctx context.Context, x *core.Exchange) error { return a.predict(ctx, x, call) }, nil
}

func (a replicate) predict(ctx context.Context, x *core.Exchange, create *core.HTTPCall) error {
	prediction, err := exchangePrediction(ctx, x, create)
	if err != nil {
		return err
	}
	id := prediction.Get("id").Str
	if !replicateID.MatchString(id) {
		return cmp.Or(predictionError(prediction), core.Fail(record.KindMalformed, "the prediction has no id: %s", prediction.Raw))
	}
	route := "/v1/predictions/" + id
	// The call is made aside, so that it adds nothing to the request's time. Close waits for it.
	defer func() {
		if !x.Ended() {
			a.cancels.Go(func() { a.cancel(ctx, route) })
		}
	}()
	stream := prediction.Get("urls.stream").Str
	x.Streamed = x.Streamed && stream != ""
	if x.Streamed {
		return a.stream(ctx, x, stream, route)
	}
	prediction = a.confirmEnd(ctx, prediction, route)
	get := a.NewCall(http.MethodGet, a.URL(route), nil)
	for isRunning(prediction) {
		if err := core.Pause(ctx, replicatePolling); err != nil {
			return err
		}
		prediction, err = exchangePrediction(ctx, x, get)
		if err != nil {
			return err
		}
	}
	x.End()
	if err := finishPrediction(x, prediction); err != nil {
		return err
	}
	readReplicateFigures(x, prediction)
	return nil
}

// confirmEnd is for the answer to "Prefer: wait", which comes once the output is whole, and may still say "processing".
// It then asks for the status and the figures by calls that are not timed. If the output turns out
// to have grown, the wait had only run out, and the prediction is returned as it was.
func (a replicate) confirmEnd(ctx context.Context, prediction gjson.Result, route string) gjson.Result {
	output := prediction.Get("output")
	if prediction.Get("status").Str != cog.Processing || len(output.Array()) == 0 {
		return prediction
	}
	ctx, stop := context.WithTimeout(ctx, replicateAftermath)
	defer stop()
	for {
		latest, err := a.Get(ctx, a.URL(route))
		if err != nil || textOf(latest.Get("output")) != textOf(output) {
			return prediction
		}
		if !isRunning(latest) {
			return latest
		}
		if core.Pause(ctx, replicatePolling/5) != nil {
			return prediction
		}
	}
}

func textOf(output gjson.Result) string {
	var text strings.Builder
	for _, item := range output.Array() {
		text.WriteString(item.String())
	}
	return text.String()
}

func exchangePrediction(ctx context.Context, x *core.Exchange, call *core.HTTPCall) (gjson.Result, error) {
	body, err := x.ReadWhole(ctx, call)
	x.Server = nil // A timing header covers only this call.
	if err != nil {
		return gjson.Result{}, err
	}
	return core.ParseJSON(body)
}

func isRunning(prediction gjson.Result) bool {
	status := prediction.Get("status").Str
	return status == cog.Starting || status == cog.Processing
}

// stream reads the output, often from another host, which is sent no credentials. Then it asks for the figures.
func (a replicate) stream(ctx context.Context, x *core.Exchange, rawURL, route string) error {
	u, err := a.Base.Parse(rawURL)
	// Plain HTTP will do only where the user's own URL has it.
	if err != nil || !slices.Contains([]string{"https", a.Base.Scheme}, u.Scheme) {
		return core.Fail(record.KindMalformed, "the prediction's stream URL cannot be used")
	}
	call := a.NewCall(http.MethodGet, u, nil)
	call.Header.Set("Accept", eventStream)
	call.Header.Set("Cache-Control", "no-store")
	err = x.ReadEvents(ctx, call, func(name, data string) error { return readReplicateEvent(x, name, data) })
	x.Server = nil
	if !errors.Is(err, errStreamDone) {
		return err
	}
	// The exchange's context ends soon after its stream does.
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), replicateAftermath)
	defer stop()
	prediction, err := a.Get(ctx, a.URL(route))
	for err == nil && isRunning(prediction) && core.Pause(ctx, replicatePolling/5) == nil {
		prediction, err = a.Get(ctx, a.URL(route))
	}
	readReplicateFigures(x, prediction) // After an error they are absent.
	return predictionError(prediction)
}

// errStreamDone stops reading at the last event, since Replicate can hold a stream open after it.
var errStreamDone = errors.New("done")

func readReplicateEvent(x *core.Exchange, name, data string) error {
	switch name {
	case cog.EventOutput:
		x.Output(0, core.Answer, data) // Here it is plain text.
		x.Blank(0)
	case cog.EventError:
		return core.ErrorEvent(data)
	case "done":
		x.End()
		if ending, _ := core.ParseJSON(data); ending.Get("reason").Str != "" {
			return core.Fail(record.KindServer, "the prediction ended with the reason %q", ending.Get("reason").Str)
		}
		x.Finish(0, "")
		return errStreamDone
	}
	return nil
}

// readReplicateFigures takes the queue, a cold start included, from two readings of the server's own clock.
func readReplicateFigures(x *core.Exchange, prediction gjson.Result) {
	var queue *float64
	if created, started := prediction.Get("created_at").Time(), prediction.Get("started_at").Time(); !created.IsZero() && !started.IsZero() {
		queue = core.Usable(timings.MS(started.Sub(created)))
	}
	readPredictionFigures(x, "replicate", prediction, queue, queue != nil)
}

// cancel stops a prediction that nobody will read. If it fails, Cancel-After still holds.
func (a replicate) cancel(ctx context.Context, route string) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), replicateAftermath)
	defer stop()
	_, _ = a.Fetch(ctx, a.NewCall(http.MethodPost, a.URL(route+"/cancel"), nil))
}

func (a replicate) Close() error {
	a.cancels.Wait()
	return nil
}
