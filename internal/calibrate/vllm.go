package calibrate

import "github.com/tidwall/gjson"

// readVLLM reads what `vllm bench serve --save-result` writes.
func readVLLM(doc gjson.Result) []result {
	if !doc.Get("completed").Exists() || !doc.Get("total_output_tokens").Exists() || !doc.Get("num_prompts").Exists() {
		return nil
	}
	figure := func(name, key string, truth measure) claim {
		stat := func(prefix string) *float64 { return number(doc.Get(prefix+"_"+key+"_ms"), 1) }
		return claim{name: name, mean: stat("mean"), p50: stat("median"), p99: stat("p99"), truth: truth}
	}
	itl := figure("itl_ms", "itl", meanGap)
	itl.meanOnly = true
	return []result{{
		tool:             "vllm bench serve",
		requests:         int(doc.Get("completed").Int()),
		measuresLast:     true,
		outputTokens:     number(doc.Get("total_output_tokens"), 1),
		outputTokensPerS: number(doc.Get("output_throughput"), 1),
		claims: []claim{
			figure("ttft_ms", "ttft", ttft),
			figure("tpot_ms", "tpot", tpot),
			itl,
			figure("e2e_ms", "e2el", e2e),
		},
		percentiles: interpolated,
		definitions: "vLLM's ITL pools the gaps between chunks, of which the mock's log has only the mean. " +
			"It reports e2e only if --percentile-metrics names e2el.",
	}}
}
