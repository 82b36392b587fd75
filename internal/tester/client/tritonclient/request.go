package tritonclient

import (
	"cmp"
	"encoding/json"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/client/core"
	"github.com/inferpace/inferpace/triton"
)

// defaultMaxTokens stands in where a request has no limit, because TensorRT-LLM requires one.
const defaultMaxTokens = 128

// llmAPIModel is the one model of a repository built on TensorRT-LLM's LLM API.
// In the older kind of repository, the model of that name takes no text.
const llmAPIModel = "tensorrt_llm"

// llmAPIPrefix begins the names of that model's sampling inputs.
const llmAPIPrefix = "sampling_param_"

// model is what a model's config says of how to call it. It is empty where the config could not be read.
type model struct {
	backend string
	inputs  []string
	style   streamStyle
}

// generateCall encodes a request for the generate routes, under the names that the model's backend takes.
func generateCall(c *core.Caller, r *core.Request, m model) (*core.HTTPCall, error) {
	if len(r.Prompts[0].Images) > 0 {
		return nil, settings.Invalid("images", "cannot be sent on %s: use openai-chat or sglang", c.Endpoint.API)
	}
	r.OmitRowFields()
	r.OmitToolCalls()
	makeBody := tensorRTBody
	if m.backend == vllmBackend {
		makeBody = m.vllmBody
	}
	body, err := makeBody(c, r)
	if err != nil {
		return nil, err
	}
	route := "/generate"
	if c.Endpoint.Stream {
		route = "/generate_stream"
	}
	return c.Encode(c.URL(triton.ModelPath(cmp.Or(r.Model, triton.Ensemble))+route), r, body)
}

// tensorRTBody serves any model that is not known to need other names, since most ignore those that they lack.
func tensorRTBody(c *core.Caller, r *core.Request) (map[string]any, error) {
	encoded, err := json.Marshal(tensorRTRequest(c, r))
	if err != nil {
		return nil, err
	}
	body, err := core.DecodeObject(string(encoded))
	if err != nil {
		return nil, err
	}
	limitKey := "max_tokens"
	if r.Model == llmAPIModel {
		if r.Sampling.JSON || r.Sampling.Logprobs {
			return nil, settings.Invalid("model", "%s cannot be asked for JSON or for logprobs", llmAPIModel)
		}
		renameForLLMAPI(body)
		limitKey = llmAPIPrefix + limitKey
	}
	if chosen := c.Endpoint.LimitField; chosen != "" {
		rename(body, limitKey, chosen)
		limitKey = chosen
	}
	if err := c.Extend(r, body); err != nil {
		return nil, err
	}
	parameters, _ := body["parameters"].(map[string]any)
	r.LimitSent(body[limitKey], parameters[limitKey])
	return body, r.ChoicesSent(body["num_return_sequences"])
}

func tensorRTRequest(c *core.Caller, r *core.Request) triton.Request {
	p, s := r.Prompts[0], r.Sampling
	request := triton.Request{
		TextInput: core.PlainText(p), MaxTokens: cmp.Or(p.OutputTokens, defaultMaxTokens), Stream: c.Endpoint.Stream,
		Temperature: s.Temperature, TopP: s.TopP, FrequencyPenalty: s.FrequencyPenalty, PresencePenalty: s.PresencePenalty,
		StopWords: s.Stop, ExcludeInputInOutput: new(true), ReturnLogProbs: s.Logprobs,
		ReturnPerfMetrics: true, ReturnNumInputTokens: true, ReturnNumOutputTokens: true,
	}
	if c.Endpoint.ForceLength {
		request.MinTokens, request.MinLength = p.OutputTokens, p.OutputTokens
	}
	if s.Seed != nil {
		request.Seed = new(uint64(*s.Seed))
		request.RandomSeed = request.Seed
	}
	if s.JSON {
		request.GuideType = "json"
	}
	return request
}

func renameForLLMAPI(body map[string]any) {
	rename(body, "stream", "streaming")
	rename(body, "stop_words", llmAPIPrefix+"stop")
	rename(body, "exclude_input_in_output", llmAPIPrefix+"exclude_input_from_output")
	for _, name := range []string{"max_tokens", "seed", "temperature", "top_p", "frequency_penalty", "presence_penalty", "return_perf_metrics"} {
		rename(body, name, llmAPIPrefix+name)
	}
}

func rename(body map[string]any, from, to string) {
	if value, given := body[from]; given {
		delete(body, from)
		body[to] = value
	}
}
