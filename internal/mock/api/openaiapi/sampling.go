package openaiapi

import (
	"cmp"
	"slices"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/mock/reply"
	"github.com/inferpace/inferpace/internal/settings"
)

// samplingFields are those that the mock reads, beside replyFields, on every route that generates.
type samplingFields struct {
	guidedFields
	Stop              stringList         `json:"stop"`
	StopTokenIDs      []int              `json:"stop_token_ids"`
	IncludeStop       bool               `json:"include_stop_str_in_output"`
	PresencePenalty   float64            `json:"presence_penalty"`
	FrequencyPenalty  float64            `json:"frequency_penalty"`
	RepetitionPenalty *float64           `json:"repetition_penalty"`
	TopK              int                `json:"top_k"`
	MinP              float64            `json:"min_p"`
	ResponseFormat    *responseFormat    `json:"response_format"`
	StructuredOutputs *structuredOutputs `json:"structured_outputs"`
}

// spec checks the sampling parameters and says what they ask of a reply.
// limit is nil where there is none, and limitName is the field that it came from.
func (a *api) spec(p replyFields, f samplingFields, limit *int, limitName string) (reply.Spec, error) {
	spec := reply.Spec{
		MaxTokens: settings.ValueOr(limit, 0), MinTokens: p.MinTokens, IgnoreEOS: p.IgnoreEOS,
		Stop: f.Stop, StopIDs: f.StopTokenIDs, KeepStop: f.IncludeStop, Seed: uint64(p.Seed),
	}
	switch {
	case p.StreamOptions != (streamOptions{}) && !p.Stream:
		return spec, invalid("stream_options", "Stream options can only be defined when `stream=True`.")
	case limit != nil && p.MinTokens > max(*limit, 0):
		return spec, invalid("min_tokens", "min_tokens must be less than or equal to %s=%d, got %d.", limitName, *limit, p.MinTokens)
	case settings.ValueOr(p.N, 1) > a.svc.Config().MaxChoices:
		return spec, invalid("n", "n must be at most %d (--max-choices), got %d.", a.svc.Config().MaxChoices, *p.N)
	case slices.Contains(f.Stop, ""):
		return spec, invalid("stop", "stop cannot contain an empty string.")
	case settings.ValueOr(f.RepetitionPenalty, 1) <= 0:
		return spec, invalid("repetition_penalty", "repetition_penalty must be greater than zero, got %v.", *f.RepetitionPenalty)
	case settings.ValueOr(p.TopP, 1) == 0 && a.dialect == vllmDialect:
		return spec, invalid("top_p", "top_p must be in (0, 1], got 0.")
	}
	err := cmp.Or(
		atLeast(limitName, settings.ValueOr(limit, 1), 1),
		atLeast("min_tokens", p.MinTokens, 0),
		atLeast("top_k", f.TopK, -1),
		atLeast("n", settings.ValueOr(p.N, 1), 1),
		between("temperature", settings.ValueOr(p.Temperature, 1), 0, 2),
		between("top_p", settings.ValueOr(p.TopP, 1), 0, 1),
		between("min_p", f.MinP, 0, 1),
		between("presence_penalty", f.PresencePenalty, -2, 2),
		between("frequency_penalty", f.FrequencyPenalty, -2, 2),
		f.ResponseFormat.constrain(&spec),
		cmp.Or(f.StructuredOutputs, f.asStructuredOutputs()).constrain(&spec),
	)
	return spec, err
}

func atLeast(param string, value, low int) error {
	if value < low {
		return invalid(param, "%s must be at least %d, got %d.", param, low, value)
	}
	return nil
}

func between[N int | float64](param string, value, low, high N) error {
	if value < low || value > high {
		return invalid(param, "%s must be in [%v, %v], got %v.", param, low, high, value)
	}
	return nil
}

// prompts checks the four forms of a prompt field, and gives each prompt the same reply.
func (a *api) prompts(param string, given promptList, spec reply.Spec) ([]generate.Prompt, error) {
	count, most := len(given.texts)+len(given.ids), a.svc.Config().MaxChoices
	switch {
	case count == 0:
		return nil, invalid(param, "`%s` is required, and cannot be an empty list.", param)
	case count > most:
		return nil, invalid(param, "`%s` may list %d prompts (--max-choices), got %d.", param, most, count)
	case slices.Contains(given.texts, "") || slices.ContainsFunc(given.ids, func(ids []int) bool { return len(ids) == 0 }):
		return nil, invalid(param, "`%s` cannot be empty.", param)
	}
	prompts := make([]generate.Prompt, 0, count)
	for _, text := range given.texts {
		prompts = append(prompts, generate.Prompt{Text: text, Reply: spec})
	}
	for _, ids := range given.ids {
		if err := a.checkVocabulary(param, ids); err != nil {
			return nil, err
		}
		prompts = append(prompts, generate.Prompt{IDs: ids, Reply: spec})
	}
	return prompts, nil
}

func (a *api) checkVocabulary(param string, ids []int) error {
	size := a.svc.Tokenizer().Size()
	if at := slices.IndexFunc(ids, func(id int) bool { return id < 0 || id >= size }); at >= 0 {
		return invalid(param, "Token id %d is out of vocabulary, which has %d tokens. Start the mock with the client's --tokenizer.", ids[at], size)
	}
	return nil
}
