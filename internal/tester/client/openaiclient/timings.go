package openaiclient

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/tester/client/core"
	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/openai"
)

// readTimings reads one top-level key of a message, if it is a carrier of timings.
func readTimings(x *core.Exchange, key string, value, message gjson.Result) {
	switch key {
	case timings.Key:
		x.ReadMock(value.Raw)
	case "metrics":
		readVLLM(x, value)
	case "timings":
		readLlamaCpp(x, value)
	case "stats":
		readNIM(x, value)
	case "x_groq":
		if usage := value.Get("usage"); usage.IsObject() {
			readUsage(x, usage)
		}
	case "nvext":
		readDynamo(x, value.Get("timing"))
	case "timing_metrics":
		readTRTLLMRecord(x, value)
	case "total_duration":
		readOllama(x, message)
	}
}

func readVLLM(x *core.Exchange, value gjson.Result) {
	var metrics openai.Metrics
	if !value.IsObject() || json.Unmarshal([]byte(value.Raw), &metrics) != nil {
		return
	}
	first := core.Sum(metrics.TimeToFirstTokenMS)
	x.SetPhasesAfterQueue("vllm", core.Sum(metrics.QueueTimeMS), first, core.Sum(first, core.Sum(metrics.GenerationTimeMS)))
}

func readNIM(x *core.Exchange, stats gjson.Result) {
	x.SetPhasesAfterQueue("nim", core.Duration(stats.Get("time_in_queue_in_ms"), core.Milliseconds),
		core.Duration(stats.Get("response_tokens.time_to_first_token_in_ms"), core.Milliseconds), core.Duration(stats.Get("generation_time_in_ms"), core.Milliseconds))
	x.TimedTokens(stats.Get("llm_input_token_length").Int(), stats.Get("llm_output_token_length").Int())
}

func readLlamaCpp(x *core.Exchange, t gjson.Result) {
	first := core.Duration(t.Get("prompt_ms"), core.Milliseconds)
	x.SetPhasesAfterQueue("llama.cpp", nil, first, core.Sum(first, core.Duration(t.Get("predicted_ms"), core.Milliseconds)))
	// prompt_n leaves out what was cached, and older releases do not say how much that was.
	input := int64(0)
	if cached := t.Get("cache_n"); cached.Exists() {
		input = cached.Int() + t.Get("prompt_n").Int()
	}
	x.TimedTokens(input, t.Get("predicted_n").Int())
	x.CachedTokens(t.Get("cache_n"))
	// Each step yields the drafts that it accepted, and one token more.
	if accepted := t.Get("draft_n_accepted").Int(); accepted > 0 {
		x.Tokens.VerifySteps = int(max(t.Get("predicted_n").Int()-accepted, 0))
	}
}

func readGroq(x *core.Exchange, usage gjson.Result) {
	x.SetPhasesAfterQueue("groq", core.Duration(usage.Get("queue_time"), core.Seconds),
		core.Duration(usage.Get("prompt_time"), core.Seconds), core.Duration(usage.Get("total_time"), core.Seconds))
}

// readDynamo has no queue to give: prefill_wait_time_ms ends when the router hands the request to a worker.
func readDynamo(x *core.Exchange, t gjson.Result) {
	x.SetPhases("dynamo", nil, core.Duration(t.Get("ttft_ms"), core.Milliseconds), core.Duration(t.Get("total_time_ms"), core.Milliseconds))
}

// readTRTLLMRecord reads instants on the server's steady clock.
func readTRTLLMRecord(x *core.Exchange, t gjson.Result) {
	arrival := t.Get("arrival_time")
	after := func(key string) *float64 {
		if at := t.Get(key); at.Type == gjson.Number && arrival.Type == gjson.Number {
			return core.Usable((at.Num - arrival.Num) * core.Seconds)
		}
		return nil
	}
	x.SetPhases("tensorrt-llm", after("first_scheduled_time"), after("first_token_time"), after("last_token_time"))
}

// readOllama reads figures whose total includes loading and waiting, which come before the first token.
func readOllama(x *core.Exchange, message gjson.Result) {
	total, decode := core.Duration(message.Get("total_duration"), core.Nanoseconds), core.Duration(message.Get("eval_duration"), core.Nanoseconds)
	var first *float64
	if total != nil && decode != nil {
		first = core.Usable(*total - *decode)
	}
	x.SetPhases("ollama", nil, first, total)
	x.TimedTokens(0, message.Get("eval_count").Int())
}

// trtllmEvent follows [DONE] on TensorRT-LLM, and holds what a whole reply has in its headers.
const trtllmEvent = "trtllm.perf_metrics"

func readTRTLLMEvent(x *core.Exchange, data string) {
	if !core.ValidJSON(data) {
		return
	}
	for name, value := range gjson.Parse(data).Map() {
		if strings.EqualFold(name, "Server-Timing") {
			x.ReadServerTiming(value.Str)
		}
	}
}
