package calibrate

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
)

// readAIPerf reads profile_export_aiperf.json, and the records beside it if they were kept.
func readAIPerf(doc gjson.Result, file string) []result {
	version := doc.Get("aiperf_version")
	// Each phase, the warm-up too, has a file of the same shape under phases/NAME/.
	ofOnePhase := filepath.Base(filepath.Dir(filepath.Dir(file))) == "phases"
	if !version.Exists() || ofOnePhase {
		return nil
	}
	figure := func(name, key string, truth measure) claim {
		stats := doc.Get(key)
		if stats.Get("unit").Str != "ms" {
			stats = gjson.Result{}
		}
		stat := func(path string) *float64 { return number(stats.Get(path), 1) }
		return claim{name: name, mean: stat("avg"), p50: stat("p50"), p99: stat("p99"), truth: truth}
	}
	r := result{
		tool:             "AIPerf",
		version:          version.String(),
		requests:         int(doc.Get("request_count.avg").Int()),
		measuresLast:     true,
		outputTokens:     number(doc.Get("total_osl.avg"), 1),
		outputTokensPerS: number(doc.Get("output_token_throughput.avg"), 1),
		claims: []claim{
			figure("ttft_ms", "time_to_first_token", ttft),
			figure("itl_ms", "inter_token_latency", tpot),
			figure("e2e_ms", "request_latency", e2e),
		},
		percentiles: interpolated,
		definitions: "AIPerf's ITL is each request's mean gap between tokens, which others call TPOT.",
	}
	if ids := aiPerfIDs(file); len(ids) == r.requests {
		r.ids = ids
	}
	return []result{r}
}

// aiPerfIDs lists the X-Request-ID of each success after the warm-up.
func aiPerfIDs(file string) (ids []string) {
	stem := strings.TrimSuffix(strings.TrimSuffix(file, ".json"), "_aiperf")
	records, err := os.ReadFile(stem + ".jsonl")
	if err != nil {
		return nil
	}
	gjson.ForEachLine(string(records), func(record gjson.Result) bool {
		if record.Get("metadata.benchmark_phase").Str == "profiling" && !record.Get("error").IsObject() {
			ids = append(ids, record.Get("metadata.x_request_id").Str)
		}
		return true
	})
	return ids
}
