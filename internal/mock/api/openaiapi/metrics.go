package openaiapi

import (
	"math"

	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/openai"
)

// nativeMetrics gives what the mock measured as vLLM would, which times one sequence from the end of its queueing.
func nativeMetrics(report *timings.Report) *openai.Metrics {
	rounded := func(value float64) *float64 { return new(math.Round(value*1e3) / 1e3) }
	measured, tokens := report.Server, float64(report.Tokens)
	generation := measured.E2EMS - measured.FirstTokenMS
	metrics := &openai.Metrics{
		QueueTimeMS:        rounded(measured.QueueMS),
		TimeToFirstTokenMS: rounded(measured.FirstTokenMS - measured.QueueMS),
		GenerationTimeMS:   rounded(generation),
	}
	if tokens > 1 {
		metrics.MeanITLMS = rounded(generation / (tokens - 1))
	}
	if running := measured.E2EMS - measured.QueueMS; running > 0 {
		metrics.TokensPerSecond = rounded(tokens / running * 1e3)
	}
	return metrics
}
