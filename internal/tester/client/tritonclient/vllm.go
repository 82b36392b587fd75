package tritonclient

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/client/core"
	"github.com/inferpace/inferpace/internal/wire/timings"
)

const (
	// vllmBackend hands vLLM each key that is not an input as a sampling parameter, and fails on one that vLLM lacks.
	vllmBackend = "vllm"
	// vllmSampling is the input that holds those parameters as JSON, where lists can go too. Beside it, all others are ignored.
	vllmSampling = "sampling_parameters"
)

// vllmBody uses vLLM's own names, and only the inputs that this release of the backend has.
func (m model) vllmBody(c *core.Caller, r *core.Request) (map[string]any, error) {
	p, s := r.Prompts[0], r.Sampling
	if s.JSON || s.Logprobs {
		return nil, settings.Invalid("api", "cannot ask Triton's vLLM backend for JSON or for logprobs")
	}
	limitKey := cmp.Or(c.Endpoint.LimitField, "max_tokens")
	body := map[string]any{"text_input": core.PlainText(p), "stream": c.Endpoint.Stream, limitKey: cmp.Or(p.OutputTokens, defaultMaxTokens)}
	// This alone fixes the length, and some releases refuse min_tokens under speculative decoding.
	if c.Endpoint.ForceLength && p.OutputTokens > 0 {
		body["ignore_eos"] = true
	}
	s.SetNumbers(body, "seed")
	if len(s.Stop) > 0 {
		body["stop"] = s.Stop
	}
	for _, name := range []string{"exclude_input_in_output", "return_num_input_tokens", "return_num_output_tokens", "return_finish_reason"} {
		if slices.Contains(m.inputs, name) {
			body[name] = true
		}
	}
	if err := c.Extend(r, body); err != nil {
		return nil, err
	}
	sampling, err := m.takeSampling(body)
	if err != nil {
		return nil, err
	}
	r.LimitSent(sampling[limitKey])
	if r.ChoicesSent(sampling["n"]) != nil || r.Choices() > 1 {
		return nil, settings.Invalid("extra_body", "cannot ask for several choices on Triton's vLLM backend, whose replies do not say whose each token is")
	}
	encoded, err := json.Marshal(sampling)
	body[vllmSampling] = string(encoded)
	return body, err
}

// takeSampling moves all that is not an input out of a body, in whichever of Triton's three ways the user gave it.
func (m model) takeSampling(body map[string]any) (map[string]any, error) {
	if parameters, ok := body["parameters"].(map[string]any); ok {
		delete(body, "parameters")
		core.Merge(body, parameters)
	}
	own, _ := body[vllmSampling].(map[string]any)
	if text, ok := body[vllmSampling].(string); ok {
		var err error
		own, err = core.DecodeObject(text)
		if err != nil {
			return nil, settings.Invalid("extra_body", "must hold a JSON object in %s", vllmSampling)
		}
	}
	delete(body, vllmSampling)
	sampling := map[string]any{}
	for key, value := range body {
		stays := slices.Contains(m.inputs, key) || slices.Contains([]string{"text_input", "stream", "id", timings.Key}, key)
		if !stays {
			sampling[key] = value
			delete(body, key)
		}
	}
	core.Merge(sampling, own)
	return sampling, nil
}
