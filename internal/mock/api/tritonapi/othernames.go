package tritonapi

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/wire/kserve"
)

// This file reads the inputs of two other backends as those of TensorRT-LLM's ensemble.

const (
	// llmAPIModel is the model of a repository that is built on TensorRT-LLM's LLM API.
	llmAPIModel  = "tensorrt_llm"
	llmAPIPrefix = "sampling_param_"
	// samplingInput is the vLLM backend's input, which holds a JSON object.
	samplingInput = "sampling_parameters"

	// The token limits of a request that gives none.
	llmAPILimit, vllmLimit = 32, 16
)

func llmAPIInputs() []*kserve.ModelInput {
	one, many := []int64{1}, []int64{-1}
	inputs := slices.Concat(
		optional(typeInt32, one, "max_tokens", "min_tokens", "n", "best_of", "top_k", "end_id", "pad_id"),
		optional(typeUint64, one, "seed"),
		optional(typeFP32, one, "temperature", "top_p", "frequency_penalty", "presence_penalty", "repetition_penalty"),
		optional(typeBool, one, "exclude_input_from_output", "return_perf_metrics", "ignore_eos"),
		optional(typeString, many, "stop"),
	)
	for _, input := range inputs {
		input.Name = llmAPIPrefix + input.Name
	}
	return append(inputs, optional(typeBool, one, "streaming")...)
}

// ensembleNames gives the ensemble's name for each input of the LLM API that shapes a reply.
var ensembleNames = map[string]string{
	"streaming":                                "stream",
	llmAPIPrefix + "max_tokens":                "max_tokens",
	llmAPIPrefix + "min_tokens":                "min_tokens",
	llmAPIPrefix + "n":                         "num_return_sequences",
	llmAPIPrefix + "top_k":                     "top_k",
	llmAPIPrefix + "end_id":                    "end_id",
	llmAPIPrefix + "seed":                      "seed",
	llmAPIPrefix + "temperature":               "temperature",
	llmAPIPrefix + "top_p":                     "top_p",
	llmAPIPrefix + "exclude_input_from_output": "exclude_input_in_output",
	llmAPIPrefix + "return_perf_metrics":       "return_perf_metrics",
	llmAPIPrefix + "stop":                      "stop_words",
}

func withOptionalLimit(inputs []*kserve.ModelInput) []*kserve.ModelInput {
	for _, input := range inputs {
		if input.Name == "max_tokens" {
			input.Optional = true
		}
	}
	return inputs
}

// quoteSampling turns sampling parameters that a body of the generate routes gives as an object into their text.
func quoteSampling(body []byte) []byte {
	for _, path := range []string{samplingInput, "parameters." + samplingInput} {
		value := gjson.GetBytes(body, path)
		if value.IsObject() && value.Index > 0 {
			text, _ := json.Marshal(value.Raw) // a string can always be encoded
			return slices.Concat(body[:value.Index], text, body[value.Index+len(value.Raw):])
		}
	}
	return body
}

// normalize checks a request against the model, and returns its batch size.
func (m *model) normalize(r *kserve.InferRequest) (int, error) {
	if sampling, _ := r.Input(samplingInput); sampling == nil {
		return r.Normalize(m.config)
	}
	// The vLLM backend takes no batches, so its clients leave that dimension out.
	for _, tensor := range r.Inputs {
		if len(tensor.Shape) == 1 {
			tensor.Shape = []int64{1, tensor.Shape[0]}
		}
	}
	return r.Normalize(m.withSampling)
}

// readOtherNames fills in the ensemble's inputs from those of the other backends.
func (r row) readOtherNames() error {
	for other, name := range ensembleNames {
		if r.has(other) {
			r[name] = r[other]
		}
	}
	if r.flag(llmAPIPrefix + "ignore_eos") {
		r.setInteger("end_id", -1)
	}
	limit := int64(llmAPILimit)
	if r.has(samplingInput) {
		limit = vllmLimit
		if err := r.readSampling(); err != nil {
			return err
		}
	}
	if !r.has("max_tokens") {
		r.setInteger("max_tokens", limit)
	}
	return nil
}

func (r row) readSampling() error {
	text := r.text(samplingInput)
	sampling := gjson.Parse(text)
	if !json.Valid([]byte(text)) || !sampling.IsObject() {
		return modelErrorf("%s is not a JSON object", samplingInput)
	}
	for key, name := range map[string]string{"max_tokens": "max_tokens", "min_tokens": "min_tokens", "seed": "seed", "n": "num_return_sequences"} {
		// The backend's own sample client sends its numbers as strings, which Int reads too.
		if value := sampling.Get(key); value.Type != gjson.Null {
			r.setInteger(name, value.Int())
		}
	}
	if sampling.Get("ignore_eos").Bool() {
		r.setInteger("end_id", -1)
	}
	stop := sampling.Get("stop")
	if stop.Get("#").Int() > maxStopWords {
		return modelErrorf("%s has more than %d stop words", samplingInput, maxStopWords)
	}
	for _, word := range stop.Array() {
		r["stop_words"] = append(r["stop_words"], []byte(word.String()))
	}
	return nil
}

func (r row) setInteger(name string, value int64) {
	r[name] = [][]byte{kserve.AppendInt(nil, kserve.Int64, value)}
}
