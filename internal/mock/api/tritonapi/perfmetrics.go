package tritonapi

import (
	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/wire/kserve"
	"github.com/inferpace/inferpace/internal/wire/timings"
)

// addMetrics adds what return_perf_metrics asks for, to the last events of choices.
func (r *responder) addMetrics(events []generate.Delta) {
	if r.kvStats {
		r.addBlocks(events)
	}
	if r.perfMetrics {
		r.addTimes(events)
		r.addDrafts(events)
	}
}

func (r *responder) addTimes(events []generate.Delta) {
	add := func(name string, ms func(timings.Server) float64) {
		r.addInts(name, kserve.Int64, events, func(d generate.Delta) int64 {
			return int64(r.arrival + timings.Duration(ms(d.Timings.Server)))
		})
	}
	add("arrival_time_ns", func(timings.Server) float64 { return 0 })
	add("first_scheduled_time_ns", func(s timings.Server) float64 { return s.QueueMS })
	add("first_token_time_ns", func(s timings.Server) float64 { return s.FirstTokenMS })
	add("last_token_time_ns", func(s timings.Server) float64 { return s.E2EMS })
}

func (r *responder) addBlocks(events []generate.Delta) {
	size := r.timing.BlockSize
	total := func(d generate.Delta) int64 {
		return int64((r.choices[d.Choice].PromptTokens + d.To + size - 1) / size)
	}
	reused := func(d generate.Delta) int64 { return int64(d.CachedTokens / size) }
	fresh := func(d generate.Delta) int64 { return total(d) - reused(d) }
	r.addInts("kv_cache_alloc_new_blocks", kserve.Int32, events, fresh)
	r.addInts("kv_cache_reused_blocks", kserve.Int32, events, reused)
	r.addInts("kv_cache_alloc_total_blocks", kserve.Int32, events, total)
}

// addDrafts counts speculation. Each step makes one token of its own, and all but the prefill verify drafts.
func (r *responder) addDrafts(events []generate.Delta) {
	accepted := func(d generate.Delta) int64 { return int64(d.To - d.Steps) }
	drafted := func(d generate.Delta) int64 { return int64((d.Steps - 1) * r.timing.SpeculativeTokens) }
	r.addInts("total_accepted_draft_tokens", kserve.Int32, events, accepted)
	r.addInts("total_draft_tokens", kserve.Int32, events, drafted)
	r.addFloats("acceptance_rate", events, func(d generate.Delta) float64 { return float64(accepted(d)) / float64(max(1, drafted(d))) })
}
