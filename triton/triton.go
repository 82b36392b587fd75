// Package triton is the wire format of Triton Inference Server's generate routes,
// with the inputs and outputs of TensorRT-LLM's models.
//
// The mock serves these routes in internal/mock/api/tritonapi, and the tester speaks them under internal/tester/client.
// Triton's tensor protocol, over HTTP and gRPC, is in internal/wire/kserve.
package triton

// The entry points of a TensorRT-LLM model repository.
const (
	Ensemble = "ensemble"
	BLS      = "tensorrt_llm_bls"
)

// ReadyPath answers 200 when every model is loaded, and 400 until then.
const ReadyPath = "/v2/health/ready"

// ModelPath is the unescaped path of a model's metadata. Its other routes,
// such as "/generate" and "/generate_stream", are under it.
func ModelPath(model string) string { return "/v2/models/" + model }

// Request is the body of a generate route. Each field is an input tensor of the model, and Triton
// takes any that the model lacks as a parameter, which TensorRT-LLM ignores.
type Request struct {
	TextInput string `json:"text_input"`
	MaxTokens int    `json:"max_tokens"`
	// Stream asks for a response for each step. The route generate_stream does not imply it.
	Stream bool `json:"stream"`
	// MinTokens and Seed were MinLength and RandomSeed up to TensorRT-LLM 0.19. Set both to reach any version.
	MinTokens  int     `json:"min_tokens,omitempty"`
	MinLength  int     `json:"min_length,omitempty"`
	Seed       *uint64 `json:"seed,omitempty"`
	RandomSeed *uint64 `json:"random_seed,omitempty"`

	Temperature      *float64 `json:"temperature,omitempty"`
	TopP             *float64 `json:"top_p,omitempty"`
	FrequencyPenalty *float64 `json:"frequency_penalty,omitempty"`
	PresencePenalty  *float64 `json:"presence_penalty,omitempty"`
	StopWords        []string `json:"stop_words,omitempty"`
	// GuideType constrains the reply: "json" makes it a JSON object.
	GuideType string `json:"guided_decoding_guide_type,omitempty"`
	// ExcludeInputInOutput keeps the prompt out of a whole reply. Unset, the model's config decides.
	ExcludeInputInOutput *bool `json:"exclude_input_in_output,omitempty"`

	ReturnLogProbs        bool `json:"return_log_probs,omitempty"`
	ReturnPerfMetrics     bool `json:"return_perf_metrics,omitempty"`
	ReturnNumInputTokens  bool `json:"return_num_input_tokens,omitempty"`
	ReturnNumOutputTokens bool `json:"return_num_output_tokens,omitempty"`
}

// Response is a whole reply, or one event of a stream. A model sends the outputs that it has.
type Response struct {
	// TextOutput has an element for each beam.
	TextOutput Tensor[string] `json:"text_output,omitempty"`
	// OutputIDs is what cog-triton's ensemble sends in place of TextOutput.
	OutputIDs Tensor[int] `json:"output_ids,omitempty"`
	// OutputLogProbs means something only with ReturnLogProbs: older models send zeros without it.
	OutputLogProbs Tensor[float64] `json:"output_log_probs,omitempty"`

	NumInputTokens Int `json:"num_input_tokens,omitempty"`
	// NumOutputTokens counts the tokens of this response.
	NumOutputTokens Int `json:"num_output_tokens,omitempty"`

	// The times come with ReturnPerfMetrics. Their clock has no fixed zero, so only differences mean anything.
	ArrivalTimeNS        Int `json:"arrival_time_ns,omitempty"`
	FirstScheduledTimeNS Int `json:"first_scheduled_time_ns,omitempty"`
	FirstTokenTimeNS     Int `json:"first_token_time_ns,omitempty"`
	LastTokenTimeNS      Int `json:"last_token_time_ns,omitempty"`

	// Error stands alone, in a refusal or in an event.
	Error string `json:"error,omitempty"`
}
