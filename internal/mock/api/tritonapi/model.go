package tritonapi

import (
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/wire/kserve"
	"github.com/inferpace/inferpace/mockserver/config"
	"github.com/inferpace/inferpace/triton"
)

// version is the one version of every model.
const version = "1"

// model is one entry of the repository.
type model struct {
	config *kserve.ModelConfig
	// withSampling is the config by which a request with sampling_parameters is checked.
	withSampling *kserve.ModelConfig
	// served is the name of the configured model, or adapter, that it runs on.
	served string
	bls    bool
	// unlisted keeps the model out of the index, where a client would take it for the older model of its name, which takes no text.
	unlisted bool
	stats    stats
}

// repository lists TensorRT-LLM's two entry points, which run on the first model,
// and then every model and adapter as an ensemble under its own name, and last the model of its LLM API.
func repository(cfg config.Config, served []config.Model) []*model {
	var names []string
	for _, m := range served {
		names = append(append(names, m.Name), m.LoRAs...)
	}
	var models []*model
	for _, entry := range []string{triton.Ensemble, triton.BLS} {
		if !slices.Contains(names, entry) {
			models = append(models, newModel(cfg, entry, names[0]))
		}
	}
	for _, name := range names {
		models = append(models, newModel(cfg, name, name))
	}
	if !slices.Contains(names, llmAPIModel) {
		llmAPI := newModel(cfg, llmAPIModel, names[0])
		llmAPI.unlisted = true
		models = append(models, llmAPI)
	}
	return models
}

func newModel(cfg config.Config, name, served string) *model {
	m := &model{served: served, bls: name == triton.BLS, config: &kserve.ModelConfig{
		Name:                   name,
		MaxBatchSize:           int32(min(cfg.MaxChoices, 1<<30)),
		Input:                  inputs(),
		Output:                 outputs(cfg.Triton.Outputs),
		Parameters:             map[string]*kserve.ModelParameter{"exclude_input_in_output": {StringValue: "true"}},
		ModelTransactionPolicy: &kserve.ModelTransactionPolicy{Decoupled: cfg.Triton.Policy != "one-to-one"},
	}}
	if m.bls {
		m.config.Backend = "python"
		m.config.Input = append(m.config.Input, blsInputs()...)
		m.config.Parameters["accumulate_tokens"] = &kserve.ModelParameter{StringValue: strconv.FormatBool(cfg.Triton.BLSAccumulate)}
	} else {
		m.config.Platform, m.config.EnsembleScheduling = "ensemble", &kserve.ModelEnsembling{}
	}
	if name == llmAPIModel {
		m.config.Input = append(withOptionalLimit(m.config.Input), llmAPIInputs()...)
	}
	m.withSampling = proto.CloneOf(m.config)
	m.withSampling.Input = append(withOptionalLimit(m.withSampling.Input), optional(typeString, []int64{1}, samplingInput)...)
	return m
}

// find returns a model. An empty version means the latest.
func (a *API) find(name, wanted string) (*model, error) {
	i := slices.IndexFunc(a.models, func(m *model) bool { return m.config.Name == name })
	switch {
	case i < 0:
		return nil, generate.Errorf(generate.UnknownModel, "Request for unknown model: '%s' is not found", name)
	case wanted != "" && wanted != version:
		return nil, generate.Errorf(generate.UnknownModel, "Request for unknown model: '%s' version %s is not found", name, wanted)
	}
	return a.models[i], nil
}

const (
	typeString = kserve.DataType_TYPE_STRING
	typeBool   = kserve.DataType_TYPE_BOOL
	typeInt32  = kserve.DataType_TYPE_INT32
	typeInt64  = kserve.DataType_TYPE_INT64
	typeUint64 = kserve.DataType_TYPE_UINT64
	typeFP16   = kserve.DataType_TYPE_FP16
	typeFP32   = kserve.DataType_TYPE_FP32
)

// inputs joins the inputs of TensorRT-LLM's versions, so that a client of any of them is served.
func inputs() []*kserve.ModelInput {
	one, many := []int64{1}, []int64{-1}
	return slices.Concat(
		[]*kserve.ModelInput{
			{Name: "text_input", DataType: typeString, Dims: one},
			{Name: "max_tokens", DataType: typeInt32, Dims: one},
		},
		optional(typeBool, one, "stream", "exclude_input_in_output", "return_log_probs", "return_context_logits",
			"return_generation_logits", "return_perf_metrics", "return_kv_cache_reuse_stats",
			"return_num_input_tokens", "return_num_output_tokens"),
		optional(typeInt32, one, "min_tokens", "min_length", "end_id", "pad_id", "top_k", "beam_width",
			"num_return_sequences", "prompt_vocab_size"),
		optional(typeUint64, one, "seed", "random_seed", "prompt_table_extra_id", "lora_task_id"),
		optional(typeFP32, one, "temperature", "top_p", "length_penalty", "repetition_penalty",
			"presence_penalty", "frequency_penalty"),
		optional(typeString, one, "decoder_text_input", "guided_decoding_guide_type", "guided_decoding_guide"),
		optional(typeString, many, "stop_words", "bad_words", "embedding_bias_words"),
		optional(typeFP32, many, "embedding_bias_weights"),
		optional(typeFP16, []int64{-1, -1}, "prompt_embedding_table", "lora_weights"),
		optional(typeInt32, []int64{-1, 3}, "lora_config"),
	)
}

func blsInputs() []*kserve.ModelInput {
	one := []int64{1}
	return slices.Concat(optional(typeInt32, one, "num_draft_tokens"), optional(typeBool, one, "use_draft_logits"))
}

func optional(datatype kserve.DataType, dims []int64, names ...string) (list []*kserve.ModelInput) {
	for _, name := range names {
		list = append(list, &kserve.ModelInput{Name: name, DataType: datatype, Dims: dims, Optional: true})
	}
	return list
}

func outputs(carried string) (list []*kserve.ModelOutput) {
	add := func(datatype kserve.DataType, dim int64, names ...string) {
		for _, name := range names {
			list = append(list, &kserve.ModelOutput{Name: name, DataType: datatype, Dims: []int64{dim}})
		}
	}
	if carried != "ids" {
		add(typeString, -1, "text_output")
	}
	if carried != "text" {
		add(typeInt32, -1, "output_ids")
	}
	add(typeFP32, -1, "cum_log_probs", "output_log_probs")
	add(typeInt32, 1, "batch_index", "sequence_index", "num_input_tokens", "num_output_tokens",
		"kv_cache_alloc_new_blocks", "kv_cache_reused_blocks", "kv_cache_alloc_total_blocks",
		"total_accepted_draft_tokens", "total_draft_tokens")
	add(typeFP32, 1, "acceptance_rate")
	add(typeInt64, 1, "arrival_time_ns", "first_scheduled_time_ns", "first_token_time_ns", "last_token_time_ns")
	return list
}
