package client

import (
	"encoding/json"
	"math"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/openai"
)

// Units of time, in milliseconds.
const (
	nanoseconds  = 1e-6
	milliseconds = 1.0
	seconds      = 1e3
)

// maxMS, some 30 years, is above any duration and below any date.
const maxMS = 1e12

// duration converts a server's figure to milliseconds. It is nil unless the figure is a usable number.
func duration(value gjson.Result, unit float64) *float64 {
	if value.Type != gjson.Number {
		return nil
	}
	return usable(value.Num * unit)
}

func usable(ms float64) *float64 {
	if ms >= 0 && ms < maxMS {
		return new(math.Round(ms*1e3) / 1e3)
	}
	return nil
}

// sum is nil if any part is, or if the total is not usable.
func sum(parts ...*float64) *float64 {
	total := 0.0
	for _, part := range parts {
		if part == nil {
			return nil
		}
		total += *part
	}
	return usable(total)
}

// setServer notes a server's native timings, unless they are empty or the mock gave its own.
func (x *exchange) setServer(server record.Server) {
	if !x.hasMockTimings() && (server.QueueMS != nil || server.FirstTokenMS != nil || server.TTFTMS != nil || server.E2EMS != nil) {
		x.Server = &server
	}
}

// setPhases notes timings that say when the first and the last token were made, from the request's arrival.
func (x *exchange) setPhases(source string, queue, firstToken, lastToken *float64) {
	x.setServer(x.phases(source, queue, firstToken, lastToken))
}

// setPhasesAfterQueue is for a clock that starts when the queue ends. The queue is added where it is known.
func (x *exchange) setPhasesAfterQueue(source string, queue, firstToken, lastToken *float64) {
	if queue != nil {
		firstToken, lastToken = sum(queue, firstToken), sum(queue, lastToken)
	}
	server := x.phases(source, queue, firstToken, lastToken)
	server.IncludesQueue = queue != nil
	x.setServer(server)
}

// phases has a whole reply's TTFT at its last token, since its first output leaves with that.
func (x *exchange) phases(source string, queue, firstToken, lastToken *float64) record.Server {
	server := record.Server{Source: source, IncludesQueue: true, QueueMS: queue, FirstTokenMS: firstToken, TTFTMS: firstToken, E2EMS: lastToken}
	if x.arrivedWhole {
		server.TTFTMS = lastToken
	}
	return server
}

// readTimings reads one top-level key of a message, if it is a carrier of timings.
func (x *exchange) readTimings(key string, value, message gjson.Result) {
	switch key {
	case timings.Key:
		x.readMock(value.Raw)
	case "metrics":
		x.readVLLM(value)
	case "timings":
		x.readLlamaCpp(value)
	case "stats":
		x.readNIM(value)
	case "x_groq":
		if usage := value.Get("usage"); usage.IsObject() {
			readUsage(x, usage)
		}
	case "nvext":
		x.readDynamo(value.Get("timing"))
	case "timing_metrics":
		x.readTRTLLMRecord(value)
	case "total_duration":
		x.readOllama(message)
	}
}

func (x *exchange) readVLLM(value gjson.Result) {
	var metrics openai.Metrics
	if !value.IsObject() || json.Unmarshal([]byte(value.Raw), &metrics) != nil {
		return
	}
	first := sum(metrics.TimeToFirstTokenMS)
	x.setPhasesAfterQueue("vllm", sum(metrics.QueueTimeMS), first, sum(first, sum(metrics.GenerationTimeMS)))
}

func (x *exchange) readNIM(stats gjson.Result) {
	x.setPhasesAfterQueue("nim", duration(stats.Get("time_in_queue_in_ms"), milliseconds),
		duration(stats.Get("response_tokens.time_to_first_token_in_ms"), milliseconds), duration(stats.Get("generation_time_in_ms"), milliseconds))
	x.timedTokens(stats.Get("llm_input_token_length").Int(), stats.Get("llm_output_token_length").Int())
}

func (x *exchange) readLlamaCpp(t gjson.Result) {
	first := duration(t.Get("prompt_ms"), milliseconds)
	x.setPhasesAfterQueue("llama.cpp", nil, first, sum(first, duration(t.Get("predicted_ms"), milliseconds)))
	// prompt_n leaves out what was cached, and older releases do not say how much that was.
	input := int64(0)
	if cached := t.Get("cache_n"); cached.Exists() {
		input = cached.Int() + t.Get("prompt_n").Int()
	}
	x.timedTokens(input, t.Get("predicted_n").Int())
	x.cachedTokens(t.Get("cache_n"))
	// Each step yields the drafts that it accepted, and one token more.
	if accepted := t.Get("draft_n_accepted").Int(); accepted > 0 {
		x.Tokens.VerifySteps = int(max(t.Get("predicted_n").Int()-accepted, 0))
	}
}

func (x *exchange) readGroq(usage gjson.Result) {
	x.setPhasesAfterQueue("groq", duration(usage.Get("queue_time"), seconds),
		duration(usage.Get("prompt_time"), seconds), duration(usage.Get("total_time"), seconds))
}

func (x *exchange) readDynamo(t gjson.Result) {
	x.setPhases("dynamo", duration(t.Get("prefill_wait_time_ms"), milliseconds),
		duration(t.Get("ttft_ms"), milliseconds), duration(t.Get("total_time_ms"), milliseconds))
}

// readTRTLLMRecord reads instants on the server's steady clock.
func (x *exchange) readTRTLLMRecord(t gjson.Result) {
	arrival := t.Get("arrival_time")
	after := func(key string) *float64 {
		if at := t.Get(key); at.Type == gjson.Number && arrival.Type == gjson.Number {
			return usable((at.Num - arrival.Num) * seconds)
		}
		return nil
	}
	x.setPhases("tensorrt-llm", after("first_scheduled_time"), after("first_token_time"), after("last_token_time"))
}

// readOllama reads figures whose total includes loading and waiting, which come before the first token.
func (x *exchange) readOllama(message gjson.Result) {
	total, decode := duration(message.Get("total_duration"), nanoseconds), duration(message.Get("eval_duration"), nanoseconds)
	var first *float64
	if total != nil && decode != nil {
		first = usable(*total - *decode)
	}
	x.setPhases("ollama", nil, first, total)
	x.timedTokens(0, message.Get("eval_count").Int())
}
