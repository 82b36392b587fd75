package metrics

import "sync/atomic"

// Transfers counts what passes between prefill and decode replicas, under the names of vLLM's NIXL connector.
type Transfers struct {
	FetchedTokens, Failed, Expired atomic.Int64
}

// Transfers returns the model's counts, for the caller to add to.
func (m *Model) Transfers() *Transfers { return m.vllm.transfers }

func (t *Transfers) readings() []reading {
	return []reading{
		{"external_prefix_cache_hits_total", "Prompt tokens fetched from a prefill replica.", float64(t.FetchedTokens.Load()), nil},
		{"nixl_num_failed_transfers_total", "Requests whose other half could not be reached.", float64(t.Failed.Load()), nil},
		{"nixl_num_kv_expired_reqs_total", "Prefills whose blocks nobody claimed in time.", float64(t.Expired.Load()), nil},
	}
}
