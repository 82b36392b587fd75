package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/settings"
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
	*Client
	create *url.URL
	// version is set where the route names no model.
	version   string
	predictor func() predictor
	cancels   *sync.WaitGroup
}

func newReplicate(c *Client) (adapter, error) {
	a, name := replicate{Client: c, create: c.url("/v1/predictions"), cancels: &sync.WaitGroup{}}, c.endpoint.Model
	var schemaRoute, schemaPath string
	switch parts := replicateModel.FindStringSubmatch(name); {
	case parts != nil && parts[2] == "":
		a.create = c.url("/v1/models/" + name + "/predictions")
		schemaRoute, schemaPath = "/v1/models/"+name, "latest_version.openapi_schema"
	case parts != nil:
		a.version = parts[2]
		schemaRoute, schemaPath = "/v1/models/"+parts[1]+"/versions/"+a.version, "openapi_schema"
	case replicateDeployment.MatchString(name):
		a.create = c.url("/v1/" + name + "/predictions")
	case replicateID.MatchString(name):
		a.version = name
	default:
		return nil, settings.Invalid("model", "must be OWNER/NAME, OWNER/NAME:VERSION, VERSION or deployments/OWNER/NAME on Replicate, not %q", name)
	}
	a.predictor = sync.OnceValue(func() predictor {
		if schemaRoute == "" {
			return predictor{}
		}
		model, _ := c.getSchema(c.url(schemaRoute)) // without it, the usual names serve
		return readPredictor(model.Get(schemaPath))
	})
	return a, nil
}

// probe has nothing to wait for: a cold model is started by its first prediction.
func (replicate) probe(context.Context) error { return nil }

func (a replicate) model(context.Context) (string, error) { return a.endpoint.Model, nil }

func (a replicate) prepare(r *Request) (sender, error) {
	input, err := a.predictor().input(r, a.endpoint.ForceLength)
	if err != nil {
		return nil, err
	}
	body := map[string]any{"input": input, "stream": a.endpoint.Stream}
	if a.version != "" {
		body["version"] = a.version
	}
	call, err := a.post(a.create, r, body)
	if err != nil {
		return nil, err
	}
	if !a.endpoint.Stream {
		call.header.Set("Prefer", "wait") // For up to a minute, the end is then seen without the delay of polling.
	}
	// A prediction costs money even when the tester has gone. Replicate takes from 5 s to a day.
	call.header.Set("Cancel-After", fmt.Sprintf("%.0fs", min(a.endpoint.Timeout+5*time.Second, 24*time.Hour).Seconds()))
	return func(ctx context.Context, x *exchange) error { return a.predict(ctx, x, call) }, nil
}

func (a replicate) predict(ctx context.Context, x *exchange, create *httpCall) error {
	prediction, err := exchangePrediction(ctx, x, create)
	if err != nil {
		return err
	}
	id := prediction.Get("id").Str
	if !replicateID.MatchString(id) {
		return cmp.Or(predictionError(prediction), fail(record.KindMalformed, "the prediction has no id: %s", prediction.Raw))
	}
	route := "/v1/predictions/" + id
	// The call is made aside, so that it adds nothing to the request's time. Close waits for it.
	defer func() {
		if !x.ended {
			a.cancels.Go(func() { a.cancel(ctx, route) })
		}
	}()
	stream := prediction.Get("urls.stream").Str
	if x.Streamed = x.Streamed && stream != ""; x.Streamed {
		return a.stream(ctx, x, stream, route)
	}
	get := a.newCall(http.MethodGet, a.url(route), nil)
	for isRunning(prediction) {
		if err := pause(ctx, replicatePolling); err != nil {
			return err
		}
		if prediction, err = exchangePrediction(ctx, x, get); err != nil {
			return err
		}
	}
	x.end()
	if err := finishPrediction(x, prediction); err != nil {
		return err
	}
	readReplicateFigures(x, prediction)
	return nil
}

func exchangePrediction(ctx context.Context, x *exchange, call *httpCall) (gjson.Result, error) {
	res, err := x.send(ctx, call)
	if err != nil {
		return gjson.Result{}, err
	}
	body, err := res.whole()
	res.close()
	x.Server = nil // A timing header covers only this call.
	if err != nil {
		return gjson.Result{}, err
	}
	return parseJSON(body)
}

func isRunning(prediction gjson.Result) bool {
	status := prediction.Get("status").Str
	return status == cog.Starting || status == cog.Processing
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}

// stream reads the output, often from another host, which is sent no credentials. Then it asks for the figures.
func (a replicate) stream(ctx context.Context, x *exchange, rawURL, route string) error {
	u, err := a.base.Parse(rawURL)
	if err != nil || u.Scheme != "https" && u.Scheme != a.base.Scheme {
		return fail(record.KindMalformed, "the prediction's stream URL cannot be used")
	}
	call := a.newCall(http.MethodGet, u, nil)
	call.header.Set("Accept", eventStream)
	call.header.Set("Cache-Control", "no-store")
	res, err := x.send(ctx, call)
	if err != nil {
		return err
	}
	err = res.events(func(name, data string) error { return readReplicateEvent(x, name, data) })
	res.close()
	x.Server = nil
	if !errors.Is(err, errStreamDone) {
		return err
	}
	// The exchange's context ends soon after its stream does.
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), replicateAftermath)
	defer stop()
	prediction, err := a.get(ctx, a.url(route))
	for err == nil && isRunning(prediction) && pause(ctx, replicatePolling/5) == nil {
		prediction, err = a.get(ctx, a.url(route))
	}
	readReplicateFigures(x, prediction) // After an error they are absent.
	return predictionError(prediction)
}

// errStreamDone stops reading at the last event, since Replicate can hold a stream open after it.
var errStreamDone = errors.New("done")

func readReplicateEvent(x *exchange, name, data string) error {
	switch name {
	case cog.EventOutput:
		x.output(0, answer, data) // Here it is plain text.
	case cog.EventError:
		return errorEvent(data)
	case "done":
		x.end()
		if ending, _ := parseJSON(data); ending.Get("reason").Str != "" {
			return fail(record.KindServer, "the prediction ended with the reason %q", ending.Get("reason").Str)
		}
		x.finish(0, "")
		return errStreamDone
	}
	return nil
}

// readReplicateFigures takes the queue, a cold start included, from two readings of the server's own clock.
func readReplicateFigures(x *exchange, prediction gjson.Result) {
	var queue *float64
	if created, started := prediction.Get("created_at").Time(), prediction.Get("started_at").Time(); !created.IsZero() && !started.IsZero() {
		queue = usable(timings.MS(started.Sub(created)))
	}
	readPredictionFigures(x, "replicate", prediction, queue, queue != nil)
}

// cancel stops a prediction that nobody will read. If it fails, Cancel-After still holds.
func (a replicate) cancel(ctx context.Context, route string) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), replicateAftermath)
	defer stop()
	_, _ = a.fetch(ctx, a.newCall(http.MethodPost, a.url(route+"/cancel"), nil))
}

func (a replicate) Close() error {
	a.cancels.Wait()
	return nil
}
