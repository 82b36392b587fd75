package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/tidwall/gjson"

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
	*Client
	predictor func() predictor
}

func newCog(c *Client) (adapter, error) {
	return cogAPI{c, sync.OnceValue(func() predictor {
		document, err := c.getSchema(c.url("/openapi.json"))
		// Cog 0.17 and later answer 503 when the image has no schema, and then refuse to stream.
		if statusOf(err) == http.StatusServiceUnavailable {
			return predictor{}
		}
		return readPredictor(document)
	})}, nil
}

// probe reads the health check, which is 200 in every state.
func (a cogAPI) probe(ctx context.Context) error {
	health, err := a.get(ctx, a.url("/health-check"))
	if lacksRoute(err) {
		return nil
	}
	if status := health.Get("status").Str; err == nil && status != "READY" && status != "BUSY" {
		return fmt.Errorf("its status is %q", status)
	}
	return err
}

func (cogAPI) model(context.Context) (string, error) { return "", nil }

func (a cogAPI) prepare(r *Request) (sender, error) {
	predictor := a.predictor()
	input, err := predictor.input(r, a.endpoint.ForceLength)
	if err != nil {
		return nil, err
	}
	call, err := a.post(a.url("/predictions"), r, map[string]any{"input": input})
	if err != nil {
		return nil, err
	}
	if a.endpoint.Stream && predictor.mayStream {
		call.header.Set("Accept", eventStream)
	}
	predict := call.sender(func(x *exchange, res *response) error {
		return res.messages(func(name, data string) error { return readCogMessage(x, name, data) })
	})
	return func(ctx context.Context, x *exchange) error {
		x.Streamed = x.Streamed && predictor.mayStream
		err := predict(ctx, x)
		if x.ended && !x.hasMockTimings() {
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
		health, _ := a.get(ctx, a.url("/health-check")) // without an answer there is nothing to wait for
		if health.Get("status").Str != "BUSY" || pause(ctx, wait) != nil {
			return
		}
	}
}

func cogRefusal(err error) error {
	if refused, ok := errors.AsType[*failure](err); ok && refused.Status == http.StatusConflict {
		refused.Kind = record.KindBusy
		refused.Message += " (Cog has no queue: keep --concurrency within its number of slots)"
	} else if ok && refused.Status == http.StatusNotAcceptable {
		refused.Message += " (try --stream=false)"
	}
	return err
}

func readCogMessage(x *exchange, name, data string) error {
	if x.ended || name != "" && name != cog.EventOutput && name != cog.EventCompleted {
		return nil
	}
	message, err := parseJSON(data)
	switch {
	case err != nil:
		return err
	case name == cog.EventOutput:
		readPredictionOutput(x, message.Get("chunk"))
		return nil
	case name == "":
		x.Streamed = false // Before 0.21, Cog answers whole whatever it is asked.
	}
	if err := finishPrediction(x, message); err != nil {
		return err
	}
	x.end()
	x.readMock(message.Get(timings.Key).Raw)
	// Cog refuses what it cannot start at once, so it has no queue to leave out.
	readPredictionFigures(x, "cog", message, nil, true)
	return nil
}

// readPredictionOutput takes an iterator's items, or a single value. Whatever is not text counts as its JSON.
func readPredictionOutput(x *exchange, output gjson.Result) {
	for _, item := range output.Array() {
		x.output(0, answer, item.String())
	}
}

// finishPrediction reads a prediction that should have ended, and its output unless that was streamed.
func finishPrediction(x *exchange, prediction gjson.Result) error {
	if err := predictionError(prediction); err != nil {
		return err
	}
	if status := prediction.Get("status").Str; status != cog.Succeeded {
		return fail(record.KindTruncated, "the response ended with the prediction's status at %q", status)
	}
	if len(x.EventsMS) == 0 {
		readPredictionOutput(x, prediction.Get("output"))
	}
	x.finish(0, "")
	return nil
}

func predictionError(prediction gjson.Result) error {
	status := prediction.Get("status").Str
	if status == cog.Failed || status == cog.Canceled || status == cog.Aborted || isError(prediction.Get("error")) {
		return fail(record.KindServer, "%s", cmp.Or(messageOf(prediction), "the prediction's status is "+status))
	}
	return nil
}

// readPredictionFigures takes counts and timings from the metrics, else from cog-triton's log lines.
// Both count from the predictor's start, so the queue, if known, is added.
func readPredictionFigures(x *exchange, source string, prediction gjson.Result, queue *float64, includesQueue bool) {
	metrics, logs := prediction.Get("metrics"), prediction.Get("logs").Str
	x.inputTokens(int(metrics.Get(cog.InputTokenCount).Int()))
	if logged, found := cog.Tokens.Read(logs); found {
		x.counts.output = int(logged)
	}
	x.counts.output = cmp.Or(max(int(metrics.Get(cog.OutputTokenCount).Int()), 0), x.counts.output)

	last := cmp.Or(duration(metrics.Get("predict_time"), seconds), loggedTime(logs, cog.ServerE2E))
	first := cmp.Or(duration(metrics.Get("time_to_first_token"), seconds), loggedTime(logs, cog.ServerTTFT))
	if first != nil && last != nil && *first > *last+loggedRounding {
		first = nil // It counts from some other instant.
	}
	if queue != nil {
		first, last = sum(queue, first), sum(queue, last)
	}
	server := record.Server{Source: source, IncludesQueue: includesQueue, QueueMS: queue, FirstTokenMS: first, TTFTMS: first, E2EMS: last}
	// With one event, the first output left with the last token.
	whole := len(x.EventsMS) == 1
	if whole {
		server.TTFTMS = last
	}
	x.setServer(server)

	// These lines are from cog-triton's own mock. Ours has exact figures, in its key or at the timings URL.
	first, last = loggedTime(logs, cog.ExpectedTTFT), loggedTime(logs, cog.ExpectedE2E)
	if first != nil && last != nil && queue == nil && x.Expected == nil && x.client.timingsURL == nil {
		if whole {
			first = last
		}
		x.Expected = &record.Expected{TTFTMS: *first, E2EMS: *last}
	}
}

// loggedRounding is how far, in milliseconds, a logged time can be from the true one.
const loggedRounding = 5

func loggedTime(logs string, figure cog.Figure) *float64 {
	if value, found := figure.Read(logs); found {
		return usable(value * seconds)
	}
	return nil
}
