package metrics

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
)

// Transfers counts what passes between prefill and decode replicas, under the names of vLLM's NIXL connector.
type Transfers struct {
	FetchedTokens, Failed, Expired atomic.Int64
}

// NewTransfers registers a model's series.
func NewTransfers(registry prometheus.Registerer, model string) *Transfers {
	t := &Transfers{}
	series := namespace{registry, "vllm:", prometheus.Labels{"model_name": model, "engine": "0"}}
	series.readings(func() []reading {
		return []reading{
			{"external_prefix_cache_hits_total", "Prompt tokens fetched from a prefill replica.", float64(t.FetchedTokens.Load()), nil},
			{"nixl_num_failed_transfers_total", "Requests whose other half could not be reached.", float64(t.Failed.Load()), nil},
			{"nixl_num_kv_expired_reqs_total", "Prefills whose blocks nobody claimed in time.", float64(t.Expired.Load()), nil},
		}
	})
	return t
}
