package cogclient

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/tester/client/core"
	"github.com/inferpace/inferpace/internal/wire/cog"
	"github.com/inferpace/inferpace/loadtest/record"
)

// readPredictionOutput takes an iterator's items, or a single value. Whatever is not text counts as its JSON.
func readPredictionOutput(x *core.Exchange, output gjson.Result) {
	for _, item := range output.Array() {
		x.Output(0, core.Answer, item.String())
	}
}

// finishPrediction reads a prediction that should have ended, and its output unless that was streamed.
func finishPrediction(x *core.Exchange, prediction gjson.Result) error {
	if err := predictionError(prediction); err != nil {
		return err
	}
	if status := prediction.Get("status").Str; status != cog.Succeeded {
		return core.Fail(record.KindTruncated, "the response ended with the prediction's status at %q", status)
	}
	if len(x.EventsMS) == 0 {
		readPredictionOutput(x, prediction.Get("output"))
	}
	x.Finish(0, "")
	return nil
}

func predictionError(prediction gjson.Result) error {
	status := prediction.Get("status").Str
	if status == cog.Failed || status == cog.Canceled || status == cog.Aborted || core.IsError(prediction.Get("error")) {
		return core.Fail(record.KindServer, "%s", cmp.Or(core.MessageOf(prediction), "the prediction's status is "+status))
	}
	return nil
}

// readPredictionFigures takes counts and timings from the metrics, else from cog-triton's log lines.
// Both count from the predictor's start, so the queue, if known, is added.
func readPredictionFigures(x *core.Exchange, source string, prediction gjson.Result, queue *float64, includesQueue bool) {
	metrics, logs := prediction.Get("metrics"), prediction.Get("logs").Str
	// Replicate's own models spell the counts the other way round.
	x.InputTokens(int(cmp.Or(metrics.Get(cog.InputTokenCount).Int(), metrics.Get("token_input_count").Int())))
	if counted := cmp.Or(metrics.Get(cog.OutputTokenCount).Int(), metrics.Get("token_output_count").Int()); counted > 0 {
		x.TotalTokens(int(counted))
	} else if logged, found := cog.Tokens.Read(logs); found {
		x.TotalTokens(int(logged))
	}

	last := cmp.Or(core.Duration(metrics.Get("predict_time"), core.Seconds), loggedTime(logs, cog.ServerE2E))
	first := cmp.Or(core.Duration(metrics.Get("time_to_first_token"), core.Seconds), loggedTime(logs, cog.ServerTTFT))
	if first != nil && last != nil && *first > *last+loggedRounding {
		first = nil // It counts from some other instant.
	}
	if queue != nil {
		first, last = core.Sum(queue, first), core.Sum(queue, last)
	}
	server := record.Server{Source: source, IncludesQueue: includesQueue, QueueMS: queue, FirstTokenMS: first, TTFTMS: first, E2EMS: last}
	// With one event, the first output left with the last token.
	whole := len(x.EventsMS) == 1
	if whole {
		server.TTFTMS = last
	}
	x.SetServer(server)

	// These lines are from cog-triton's own mock. Ours has exact figures, in its key or at the timings URL.
	first, last = loggedTime(logs, cog.ExpectedTTFT), loggedTime(logs, cog.ExpectedE2E)
	if first != nil && last != nil && queue == nil && x.Expected == nil && !x.WillAskMock() {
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
		return core.Usable(value * core.Seconds)
	}
	return nil
}
