package calibrate

import (
	"strings"

	"github.com/tidwall/gjson"
)

// readGuideLLM reads guidellm's JSON report, which has a benchmark for each load.
func readGuideLLM(doc gjson.Result) (results []result) {
	version := doc.Get("metadata.guidellm_version")
	if !version.Exists() {
		return nil
	}
	for _, benchmark := range doc.Get("benchmarks").Array() {
		metrics := benchmark.Get("metrics")
		measured, inPrefill, inDecode := guideLLMWindows(benchmark)
		figure := func(name, key string, scale float64, truth measure, ids []string) claim {
			stats := metrics.Get(key + ".successful")
			stat := func(path string) *float64 { return number(stats.Get(path), scale) }
			return claim{name: name, mean: stat("mean"), p50: stat("percentiles.p50"), p99: stat("percentiles.p99"), truth: truth, ids: ids}
		}
		r := result{
			tool:         "guidellm",
			version:      version.String(),
			requests:     int(metrics.Get("request_totals.successful").Int()),
			ids:          measured,
			outputTokens: number(metrics.Get("output_token_count.successful.total_sum"), 1),
			percentiles:  cumulative,
			definitions: "guidellm's TPOT includes the TTFT, and its ITL is each request's mean gap. Both are weighted by tokens, " +
				"and its percentiles do not interpolate. Its throughput covers a window of its own, and is not compared.",
		}
		// If guidellm kept only a sample of its requests, their ids do not say which it measured.
		if len(measured) != r.requests {
			r.ids, inPrefill, inDecode = nil, nil, nil
		}
		r.claims = []claim{
			figure("ttft_ms", "time_to_first_token_ms", 1, ttft, inPrefill),
			figure("tpot_ms", "time_per_output_token_ms", 1, guideLLMTPOT, nil),
			figure("itl_ms", "inter_token_latency_ms", 1, meanGap, inDecode),
			figure("e2e_ms", "request_latency", 1000, e2e, nil),
		}
		results = append(results, r)
	}
	return results
}

// guideLLMWindows names the requests that touch the time between warm-up and cool-down: at all, before their first token,
// and after it. guidellm takes TTFT from the second set, ITL from the third, and all else from the first.
func guideLLMWindows(benchmark gjson.Result) (whole, prefill, decode []string) {
	from := benchmark.Get("scheduler_metrics.measure_start_time").Num
	to := benchmark.Get("scheduler_metrics.measure_end_time").Num
	// Not nil, which in a claim would stand for all the requests.
	prefill, decode = []string{}, []string{}
	for _, request := range benchmark.Get("requests.successful").Array() {
		start := request.Get("request_start_time").Num
		end := request.Get("request_end_time").Num
		if end < from || start > to {
			continue
		}
		// A response's id is the mock's, after a prefix such as "chatcmpl-" or "resp_".
		id := request.Get("response_id").Str
		id = id[strings.IndexAny(id, "-_")+1:]
		whole = append(whole, id)
		first := request.Get("info.timings.first_token_iteration").Num
		if first >= from {
			prefill = append(prefill, id)
		}
		if first <= to {
			decode = append(decode, id)
		}
	}
	return whole, prefill, decode
}

func guideLLMTPOT(s served) (float64, int) { return s.E2EMS / float64(s.Tokens), s.Tokens }
