// Package cog holds what the mock and the tester share of Cog's wire format, which Replicate's API extends.
package cog

// The states of a prediction. Only Replicate has Aborted.
const (
	Starting   = "starting"
	Processing = "processing"
	Succeeded  = "succeeded"
	Failed     = "failed"
	Canceled   = "canceled"
	Aborted    = "aborted"
)

// The names of a prediction's server-sent events.
const (
	EventStart     = "start"
	EventOutput    = "output"
	EventLog       = "log"
	EventMetric    = "metric"
	EventCompleted = "completed"
	EventError     = "error"
)

// The model metrics that cog-triton reports.
const (
	InputTokenCount  = "input_token_count"
	OutputTokenCount = "output_token_count"
)

// StreamingKey is set on POST /predictions in the OpenAPI document of a model that streams.
const StreamingKey = "x-cog-streaming"
