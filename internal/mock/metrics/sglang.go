package metrics

import (
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

type sglang struct {
	family         family
	throughput     *throughput
	ttft, itl, e2e prometheus.Histogram
}

func newSGLang(e Engine) *sglang {
	series := family{namespace: namespace{"sglang:", e.withRank(prometheus.Labels{"model_name": e.Model.Name})}}
	throughput := &throughput{since: time.Now()}
	series.read = func(s State) []reading {
		return []reading{
			{"num_running_reqs", "Sequences in a slot.", float64(s.Running), nil},
			{"num_queue_reqs", "Sequences in the queue.", float64(s.Waiting), nil},
			{"num_used_tokens", "Tokens that running sequences hold.", float64(s.ContextTokens), nil},
			{"token_usage", "Share of the KV pool in use, from 0 to 1.", s.KVUsage(), nil},
			{"cache_hit_rate", "Share of prompt tokens found in the prefix cache.", s.HitRate(), nil},
			{"gen_throughput", "Tokens made per second, between scrapes at least a second apart.", throughput.read(s), nil},
			{"prompt_tokens_total", "Prompt tokens prefilled.", float64(s.PromptTokens), nil},
			{"cached_tokens_total", "Prompt tokens that came from a cache.", float64(s.PrefixHits), nil},
			{"generation_tokens_total", "Tokens made.", float64(s.OutputTokens), nil},
			{"page_size", "Tokens in a KV block.", float64(s.Config.BlockSize), nil},
			{"num_pages", "Blocks in the KV pool.", float64(s.PoolBlocks()), nil},
			{"max_total_num_tokens", "Tokens that the KV pool holds.", float64(s.PoolTokens()), nil},
			{"cache_config_info", "Settings of the KV cache, as older releases give them.", 1, prometheus.Labels{
				"page_size": strconv.Itoa(s.Config.BlockSize), "num_pages": strconv.Itoa(s.PoolBlocks()),
			}},
		}
	}
	var (
		firstToken = []float64{0.1, 0.2, 0.4, 0.6, 0.8, 1, 2, 4, 6, 8, 10, 20, 40, 60, 80, 100, 200, 400}
		perRequest = []float64{0.1, 0.2, 0.4, 0.6, 0.8, 1, 2, 4, 6, 8, 10, 20, 40, 60, 80, 100, 200, 400, 600, 1200, 1800, 2400}
		perToken   = []float64{0.002, 0.004, 0.006, 0.008, 0.01, 0.015, 0.02, 0.025, 0.03, 0.035, 0.04, 0.06, 0.08, 0.1, 0.2, 0.4, 0.6, 0.8, 1, 2, 4, 6, 8}
	)
	s := &sglang{
		throughput: throughput,
		ttft:       series.histogram("time_to_first_token_seconds", "From arrival to the first token.", firstToken),
		itl:        series.histogram("inter_token_latency_seconds", "Gaps between a choice's steps.", perToken),
		e2e:        series.histogram("e2e_request_latency_seconds", "From arrival to the end.", perRequest),
	}
	s.family = series
	return s
}

// throughput turns the token total into a rate.
type throughput struct {
	mu     sync.Mutex
	since  time.Time
	tokens int64
	rate   float64
}

func (t *throughput) read(s State) float64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if window := time.Since(t.since); window >= time.Second {
		t.rate = float64(s.OutputTokens-t.tokens) / window.Seconds()
		t.since, t.tokens = t.since.Add(window), s.OutputTokens
	}
	return t.rate
}
