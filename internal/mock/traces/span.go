package traces

import (
	"context"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/inferpace/inferpace/internal/mock/journal"
	"github.com/inferpace/inferpace/internal/mock/metrics"
	"github.com/inferpace/inferpace/internal/wire/apis"
	"github.com/inferpace/inferpace/internal/wire/timings"
)

// spanName is vLLM's, so that a search or a dashboard that was made for it finds the mock too.
const spanName = "llm_request"

// ended is a request that waits for its span, without the parts that can be large.
type ended struct {
	journal.Request
	traceparent, tracestate string
}

func endedOf(r journal.Request) ended {
	e := ended{Request: r, traceparent: r.Header.Get("Traceparent"), tracestate: r.Header.Get("Tracestate")}
	e.Header = nil
	e.KeyHashes = nil
	e.Body = journal.Body{}
	e.Timings = nil
	return e
}

// record makes the span. Without a valid traceparent it begins a trace of its own.
func (e ended) record(tracer trace.Tracer) {
	caller := propagation.MapCarrier{"traceparent": e.traceparent, "tracestate": e.tracestate}
	parent := propagation.TraceContext{}.Extract(context.Background(), caller)
	_, span := tracer.Start(parent, spanName, trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(e.Arrived))
	defer span.End(trace.WithTimestamp(e.at(e.E2EMS)))
	if !span.IsRecording() {
		return
	}
	var all attributes
	e.describeRequest(&all)
	e.describeTokens(&all)
	e.describeTimes(&all)
	if e.Outcome != string(metrics.Succeeded) {
		all.text("error.type", e.Outcome)
		span.SetStatus(codes.Error, strings.ToValidUTF8(e.Error, ""))
	}
	span.SetAttributes(all...)
	if e.InputTokens != nil {
		span.AddEvent("admitted", trace.WithTimestamp(e.at(*e.QueueMS)))
	}
	if e.FirstTokenMS != nil {
		span.AddEvent("first_token", trace.WithTimestamp(e.at(*e.FirstTokenMS)))
	}
}

func (e ended) at(ms float64) time.Time { return e.Arrived.Add(timings.Duration(ms)) }

func (e ended) describeRequest(a *attributes) {
	a.text("gen_ai.provider.name", "inferpace")
	a.text("gen_ai.operation.name", operationOf(e.API))
	a.text("gen_ai.request.id", e.ID)
	a.text("gen_ai.request.model", e.Model)
	a.text("http.request.method", e.Method)
	a.text("url.path", e.Path)
	a.text("inferpace.api", e.API)
	a.text("inferpace.replica", e.Replica)
	a.text("inferpace.outcome", e.Outcome)
	a.texts("inferpace.faults", e.Faults)
	if e.QueueMS != nil {
		a.text("gen_ai.response.model", e.Model)
	}
	asked := e.Detail
	if asked.Choices == 0 {
		return
	}
	*a = append(*a, attribute.Bool("gen_ai.request.stream", asked.Streamed))
	a.count(&asked.Choices, "gen_ai.request.n", "gen_ai.request.choice.count")
	if asked.MaxTokens > 0 {
		a.count(&asked.MaxTokens, "gen_ai.request.max_tokens")
	}
	a.number("gen_ai.request.temperature", asked.Temperature)
	a.number("gen_ai.request.top_p", asked.TopP)
	a.texts("gen_ai.response.finish_reasons", asked.FinishReasons)
}

func operationOf(api string) string {
	switch api {
	case apis.Chat, apis.Responses, apis.Anthropic:
		return "chat"
	case apis.Embeddings:
		return "embeddings"
	case apis.Rerank, apis.Score:
		return api
	}
	return "text_completion"
}

// describeTokens gives vLLM's name for each count, and then the standard's.
func (e ended) describeTokens(a *attributes) {
	a.count(e.InputTokens, "gen_ai.usage.prompt_tokens", "gen_ai.usage.input_tokens")
	a.count(e.OutputTokens, "gen_ai.usage.completion_tokens", "gen_ai.usage.output_tokens")
	a.count(e.CachedTokens, "gen_ai.usage.cache_read.input_tokens")
}

func (e ended) describeTimes(a *attributes) {
	arrival := new(0.0)
	a.seconds("gen_ai.latency.e2e", arrival, &e.E2EMS)
	a.seconds("gen_ai.latency.time_in_queue", arrival, e.QueueMS)
	a.seconds("gen_ai.latency.time_to_first_token", arrival, e.FirstTokenMS)
	a.seconds("gen_ai.latency.time_in_model_prefill", e.QueueMS, e.FirstTokenMS)
	a.seconds("gen_ai.latency.time_in_model_decode", e.FirstTokenMS, e.LastTokenMS)
	a.seconds("gen_ai.latency.time_in_model_inference", e.QueueMS, e.LastTokenMS)
	if e.Detail.Streamed {
		a.seconds("gen_ai.response.time_to_first_chunk", arrival, e.TTFTMS)
	}
}

// attributes leaves out each value that is empty or nil.
type attributes []attribute.KeyValue

// text drops invalid UTF-8, with which one client could make a whole batch impossible to encode.
func (a *attributes) text(name, value string) {
	if value != "" {
		*a = append(*a, attribute.String(name, strings.ToValidUTF8(value, "")))
	}
}

func (a *attributes) texts(name string, values []string) {
	if len(values) > 0 {
		*a = append(*a, attribute.StringSlice(name, values))
	}
}

func (a *attributes) count(value *int, names ...string) {
	if value == nil {
		return
	}
	for _, name := range names {
		*a = append(*a, attribute.Int(name, *value))
	}
}

func (a *attributes) number(name string, value *float64) {
	if value != nil {
		*a = append(*a, attribute.Float64(name, *value))
	}
}

func (a *attributes) seconds(name string, fromMS, toMS *float64) {
	if fromMS != nil && toMS != nil {
		a.number(name, new(timings.Duration(*toMS-*fromMS).Round(time.Microsecond).Seconds()))
	}
}
