package config

import (
	"cmp"
	"time"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/settings"
)

// Triton shapes the models that the Triton API serves.
type Triton struct {
	Outputs     string `yaml:"outputs" env:"OUTPUTS" help:"what events carry: text (text_output, as the stock ensemble), ids (output_ids, as cog-triton's) or both"`
	Policy      string `yaml:"policy" env:"POLICY" help:"decoupled refuses infer and one-to-one refuses streaming, as a real model does one or the other; any serves both and reports decoupled"`
	FlatTimings bool   `yaml:"flat_timings" env:"FLAT_TIMINGS" help:"send the generate routes' timings as a JSON string, for clients that refuse a nested object"`

	BLSAccumulate   bool          `yaml:"bls_accumulate" env:"BLS_ACCUMULATE" help:"each event of tensorrt_llm_bls holds the whole reply so far"`
	BLSLatency      time.Duration `yaml:"bls_latency" env:"BLS_LATENCY" help:"mean extra time before the first token of tensorrt_llm_bls"`
	BLSJitter       float64       `yaml:"bls_jitter" env:"BLS_JITTER" help:"standard deviation of that time, as a share of its mean"`
	BLSDistribution string        `yaml:"bls_distribution" env:"BLS_DISTRIBUTION" help:"shape of that time: normal, uniform, lognormal, gamma or pareto"`

	MaxStreamRequests int `yaml:"max_stream_requests" env:"MAX_STREAM_REQUESTS" help:"most requests in flight on one gRPC stream"`
}

func defaultTriton() Triton {
	return Triton{
		Outputs: "both", Policy: "any",
		BLSJitter: 0.5, BLSDistribution: "lognormal",
		MaxStreamRequests: 16384,
	}
}

func (t Triton) validate() error {
	return cmp.Or(
		settings.OneOf("outputs", t.Outputs, "text", "ids", "both"),
		settings.OneOf("policy", t.Policy, "any", "decoupled", "one-to-one"),
		settings.Between("bls_latency", t.BLSLatency, 0, time.Hour),
		settings.Between("bls_jitter", t.BLSJitter, 0, 10),
		settings.OneOf("bls_distribution", t.BLSDistribution, random.Distributions()...),
		settings.Positive("max_stream_requests", t.MaxStreamRequests),
	)
}
