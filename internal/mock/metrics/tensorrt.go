package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// tritonBackend is the gauges of TensorRT-LLM behind Triton.
func tritonBackend(e Engine) family {
	series := namespace{prefix: "nv_trt_llm_", labels: e.withRank(prometheus.Labels{"model": e.Model.Name, "version": "1"})}
	labels := func(name string, values ...string) (list []prometheus.Labels) {
		for _, value := range values {
			list = append(list, prometheus.Labels{name: value})
		}
		return list
	}
	requests := labels("request_type", "waiting", "scheduled")
	blocks := labels("kv_cache_block_type", "fraction", "max", "tokens_per")
	return family{namespace: series, read: func(s State) []reading {
		const requestsHelp, blocksHelp = "Sequences, by where they stand.", "The KV pool."
		return []reading{
			{"request_metrics", requestsHelp, float64(s.Waiting), requests[0]},
			{"request_metrics", requestsHelp, float64(s.Running), requests[1]},
			{"kv_cache_block_metrics", blocksHelp, s.KVUsage(), blocks[0]},
			{"kv_cache_block_metrics", blocksHelp, float64(s.PoolBlocks()), blocks[1]},
			{"kv_cache_block_metrics", blocksHelp, float64(s.Config.BlockSize), blocks[2]},
		}
	}}
}

// TensorRTHandler serves the gauges of trtllm-serve, which has them on a page of its own.
func TensorRTHandler(models []*Model) http.Handler {
	registry := prometheus.NewRegistry()
	read := func(s State) []reading {
		return []reading{
			{"num_requests_running", "Sequences in a slot.", float64(s.Running), nil},
			{"num_requests_waiting", "Sequences in the queue.", float64(s.Waiting), nil},
			{"kv_cache_utilization", "Share of the KV pool in use, from 0 to 1.", s.KVUsage(), nil},
			{"kv_cache_max_blocks", "Blocks in the KV pool.", float64(s.PoolBlocks()), nil},
			{"kv_cache_tokens_per_block", "Tokens in a KV block.", float64(s.Config.BlockSize), nil},
		}
	}
	for _, m := range models {
		series := namespace{prefix: "trtllm_", labels: m.engine.withRank(prometheus.Labels{"model_name": m.engine.Model.Name})}
		registry.MustRegister(&readings{state: m.engine.State, families: []family{{namespace: series, read: read}}})
	}
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})
}
