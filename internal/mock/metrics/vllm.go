package metrics

import (
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/inferpace/inferpace/internal/settings"
)

type vllm struct {
	family    family
	transfers *Transfers

	ttft, itl, tpot                        prometheus.Histogram
	e2e, queue, prefill, decode, inference prometheus.Histogram
	promptTokens, outputTokens, maxTokens  prometheus.Histogram
	computedTokens, choices, longest       prometheus.Histogram
	stopped, hitLimit                      prometheus.Counter
}

func newVLLM(e Engine) *vllm {
	series := family{namespace: namespace{"vllm:", prometheus.Labels{"model_name": e.Model.Name, "engine": strconv.Itoa(e.Rank)}}}
	transfers := &Transfers{}
	series.read = func(s State) []reading {
		return slices.Concat(vllmReadings(s), olderNames(s), sleepState(s), transfers.readings(), acceptance(s), info(s))
	}
	var (
		firstToken = []float64{0.001, 0.005, 0.01, 0.02, 0.04, 0.06, 0.08, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10, 20, 40, 80, 160, 640, 2560}
		perToken   = []float64{0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1, 2.5, 5, 7.5, 10, 20, 40, 80}
		perRequest = []float64{0.3, 0.5, 0.8, 1, 1.5, 2, 2.5, 5, 10, 15, 20, 30, 40, 50, 60, 120, 240, 480, 960, 1920, 7680}
		tokens     = oneTwoFive(e.Model.MaxModelLen)
	)
	success := series.counters("request_success_total", "Choices that were sent whole.", "finished_reason")
	// No reply of the mock's ends for these reasons, but queries expect their series.
	for _, reason := range []string{"abort", "error", "repetition"} {
		success.WithLabelValues(reason)
	}
	v := &vllm{
		transfers:      transfers,
		ttft:           series.histogram("time_to_first_token_seconds", "From arrival to the first token.", firstToken),
		itl:            series.histogram("inter_token_latency_seconds", "Gaps between a choice's steps.", perToken),
		tpot:           series.histogram("request_time_per_output_token_seconds", "A choice's mean time for a token after its first.", perToken),
		e2e:            series.histogram("e2e_request_latency_seconds", "From arrival to the end.", perRequest),
		queue:          series.histogram("request_queue_time_seconds", "From arrival to admission.", perRequest),
		prefill:        series.histogram("request_prefill_time_seconds", "From admission to the first token.", perRequest),
		decode:         series.histogram("request_decode_time_seconds", "From the first token to the last.", perRequest),
		inference:      series.histogram("request_inference_time_seconds", "From admission to the last token.", perRequest),
		promptTokens:   series.histogram("request_prompt_tokens", "Lengths of prompts.", tokens),
		outputTokens:   series.histogram("request_generation_tokens", "Lengths of replies.", tokens),
		maxTokens:      series.histogram("request_params_max_tokens", "Token limits of the requests that set one.", tokens),
		longest:        series.histogram("request_max_num_generation_tokens", "Lengths of each request's longest reply.", tokens),
		computedTokens: series.histogram("request_prefill_kv_computed_tokens", "Lengths of prompts, less what was cached.", tokens),
		choices:        series.histogram("request_params_n", "Choices for each prompt of a request.", oneTwoFive(20)),
		stopped:        success.WithLabelValues("stop"),
		hitLimit:       success.WithLabelValues("length"),
	}
	series.alias("time_per_output_token_seconds", "The older name of inter_token_latency_seconds.", v.itl)
	v.family = series
	return v
}

func vllmReadings(s State) []reading {
	return []reading{
		{"num_requests_running", "Sequences in a slot.", float64(s.Running), nil},
		{"num_requests_waiting", "Sequences in the queue.", float64(s.Waiting), nil},
		{"num_requests_waiting_by_reason", "Sequences in the queue, by what they wait for.", float64(s.Waiting), prometheus.Labels{"reason": "capacity"}},
		{"num_requests_waiting_by_reason", "Sequences in the queue, by what they wait for.", 0, prometheus.Labels{"reason": "deferred"}},
		{"kv_cache_usage_perc", "Share of the KV pool in use, from 0 to 1.", s.KVUsage(), nil},
		{"prompt_tokens_total", "Prompt tokens prefilled.", float64(s.PromptTokens), nil},
		{"prompt_tokens_cached_total", "Prompt tokens that came from a cache.", float64(s.PrefixHits), nil},
		{"generation_tokens_total", "Tokens made.", float64(s.OutputTokens), nil},
		{"num_preemptions_total", "Sequences that lost their KV blocks.", float64(s.Preemptions), nil},
		{"prefix_cache_queries_total", "Tokens sought in the prefix cache.", float64(s.PrefixQueries), nil},
		{"prefix_cache_hits_total", "Tokens found in the prefix cache.", float64(s.PrefixHits), nil},
		{"mm_cache_queries_total", "Images sought in the multimodal cache.", float64(s.ImageQueries), nil},
		{"mm_cache_hits_total", "Images found in the multimodal cache.", float64(s.ImageHits), nil},
		{"spec_decode_num_drafts_total", "Speculative drafts.", float64(s.Drafts), nil},
		{"spec_decode_num_draft_tokens_total", "Tokens drafted.", float64(s.DraftTokens), nil},
		{"spec_decode_num_accepted_tokens_total", "Drafted tokens that were accepted.", float64(s.AcceptedTokens), nil},
	}
}

// olderNames are those that production-stack and AIBrix still read.
func olderNames(s State) []reading {
	return []reading{
		{"gpu_cache_usage_perc", "The older name of kv_cache_usage_perc.", s.KVUsage(), nil},
		{"gpu_prefix_cache_queries_total", "The older name of prefix_cache_queries_total.", float64(s.PrefixQueries), nil},
		{"gpu_prefix_cache_hits_total", "The older name of prefix_cache_hits_total.", float64(s.PrefixHits), nil},
	}
}

func sleepState(s State) []reading {
	state := func(name string, holds bool) reading {
		r := reading{"engine_sleep_state", "1 for the state that holds: awake, or asleep at level 1 or 2.", 0, prometheus.Labels{"sleep_state": name}}
		if holds {
			r.value = 1
		}
		return r
	}
	level := settings.ValueOr(s.SleepLevel, 0)
	return []reading{state("awake", s.SleepLevel == nil), state("weights_offloaded", level == 1), state("discard_all", level == 2)}
}

func acceptance(s State) (list []reading) {
	for position, accepted := range s.AcceptedAt {
		list = append(list, reading{
			"spec_decode_num_accepted_tokens_per_pos_total", "Drafted tokens that were accepted, by their place in the draft.",
			float64(accepted), prometheus.Labels{"position": strconv.Itoa(position)},
		})
	}
	return list
}

// info is the gauges whose labels carry their news.
func info(s State) []reading {
	prefixCaching := "False"
	if s.Config.PrefixCache {
		prefixCaching = "True"
	}
	cache := reading{"cache_config_info", "Settings of the KV cache.", 1, prometheus.Labels{
		"block_size":            strconv.Itoa(s.Config.BlockSize),
		"num_gpu_blocks":        strconv.Itoa(s.PoolBlocks()),
		"enable_prefix_caching": prefixCaching,
	}}
	if len(s.Config.LoRAs) == 0 {
		return []reading{cache}
	}
	changed := float64(s.LoRAsChanged.UnixMicro()) / 1e6
	return []reading{cache, {"lora_requests_info", "LoRA adapters in use. The value is when that last changed.", changed, prometheus.Labels{
		"max_lora":              strconv.Itoa(len(s.Config.LoRAs)),
		"running_lora_adapters": strings.Join(s.RunningLoRAs, ","),
		"waiting_lora_adapters": strings.Join(s.WaitingLoRAs, ","),
	}}}
}

func (v *vllm) finished(c Choice) {
	if c.HitLimit {
		v.hitLimit.Inc()
	} else {
		v.stopped.Inc()
	}
	decode := (c.LastToken - c.FirstToken).Seconds()
	v.e2e.Observe(c.End.Seconds())
	v.queue.Observe(c.Admitted.Seconds())
	v.prefill.Observe((c.FirstToken - c.Admitted).Seconds())
	v.decode.Observe(decode)
	v.inference.Observe((c.LastToken - c.Admitted).Seconds())
	v.promptTokens.Observe(float64(c.PromptTokens))
	v.computedTokens.Observe(float64(c.PromptTokens - c.CachedTokens))
	v.outputTokens.Observe(float64(c.OutputTokens))
	if c.OutputTokens > 1 {
		v.tpot.Observe(decode / float64(c.OutputTokens-1))
	}
	if c.MaxTokens > 0 {
		v.maxTokens.Observe(float64(c.MaxTokens))
	}
}

// oneTwoFive is 1, 2, 5, 10, 20, 50… up to limit.
func oneTwoFive(limit int) []float64 {
	var buckets []float64
	for scale := 1.0; ; scale *= 10 {
		for _, digit := range []float64{1, 2, 5} {
			if digit*scale > float64(limit) {
				return buckets
			}
			buckets = append(buckets, digit*scale)
		}
	}
}
