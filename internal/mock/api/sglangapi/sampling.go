package sglangapi

import (
	"bytes"
	"encoding/json"
	"math"

	"github.com/inferpace/inferpace/internal/mock/reply"
	"github.com/inferpace/inferpace/internal/settings"
)

const (
	defaultMaxNewTokens = 128
	// anyJSON is the schema that allows any JSON value.
	anyJSON = "$$ANY$$"
)

// samplingParams is "sampling_params". A null stands for the default.
type samplingParams struct {
	MaxNewTokens   limit        `json:"max_new_tokens"`
	MinNewTokens   int          `json:"min_new_tokens"`
	IgnoreEOS      bool         `json:"ignore_eos"`
	N              *int         `json:"n"`
	Stop           each[string] `json:"stop"`
	StopIDs        []int        `json:"stop_token_ids"`
	NoStopTrim     bool         `json:"no_stop_trim"`
	Seed           int64        `json:"sampling_seed"`
	JSONSchema     string       `json:"json_schema"`
	Regex          string       `json:"regex"`
	EBNF           string       `json:"ebnf"`
	StopRegex      each[string] `json:"stop_regex"`
	StreamInterval int          `json:"stream_interval"`

	// These are checked, and change nothing.
	Temperature       *float64 `json:"temperature"`
	TopP              *float64 `json:"top_p"`
	TopK              *int     `json:"top_k"`
	MinP              float64  `json:"min_p"`
	FrequencyPenalty  float64  `json:"frequency_penalty"`
	PresencePenalty   float64  `json:"presence_penalty"`
	RepetitionPenalty *float64 `json:"repetition_penalty"`
	StructuralTag     string   `json:"structural_tag"`

	// These are only accepted.
	BeamWidth                  json.RawMessage `json:"beam_width"`
	SkipSpecialTokens          json.RawMessage `json:"skip_special_tokens"`
	SpacesBetweenSpecialTokens json.RawMessage `json:"spaces_between_special_tokens"`
	LogitBias                  json.RawMessage `json:"logit_bias"`
	CustomParams               json.RawMessage `json:"custom_params"`
	Watermark                  json.RawMessage `json:"watermark"`
}

// UnmarshalJSON refuses unknown keys as SGLang does, so that a client that sends max_tokens fails here too.
func (p *samplingParams) UnmarshalJSON(data []byte) error {
	type plain samplingParams
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode((*plain)(p))
}

// limit tells a null, which lifts the limit, from a key that was left out.
type limit struct {
	given  bool
	tokens *int
}

func (l *limit) UnmarshalJSON(data []byte) error {
	l.given = true
	return json.Unmarshal(data, &l.tokens)
}

// isZero marks a request for prefill alone, as for the prompt's logprobs.
func (l limit) isZero() bool { return l.tokens != nil && *l.tokens == 0 }

func (p samplingParams) choices() int { return settings.ValueOr(p.N, 1) }

func (p samplingParams) spec() (reply.Spec, error) {
	spec := reply.Spec{
		MinTokens: p.MinNewTokens, IgnoreEOS: p.IgnoreEOS, Seed: uint64(p.Seed), Pattern: p.Regex, Grammar: p.EBNF,
		Stop: p.Stop.values, StopIDs: p.StopIDs, StopPatterns: p.StopRegex.values, KeepStop: p.NoStopTrim,
	}
	most := math.MaxInt
	if !p.MaxNewTokens.given {
		most, spec.MaxTokens = defaultMaxNewTokens, defaultMaxNewTokens
	} else if p.MaxNewTokens.tokens != nil {
		// Prefill alone takes the time of one token, which is then not sent.
		most, spec.MaxTokens = *p.MaxNewTokens.tokens, max(*p.MaxNewTokens.tokens, 1)
	}
	if p.JSONSchema == anyJSON {
		spec.Schema = json.RawMessage("{}")
	} else if p.JSONSchema != "" {
		spec.Schema = json.RawMessage(p.JSONSchema)
	}
	return spec, p.check(most)
}

// check uses SGLang's own words.
func (p samplingParams) check(mostTokens int) error {
	grammars := 0
	for _, grammar := range []string{p.JSONSchema, p.Regex, p.EBNF, p.StructuralTag} {
		grammars += min(len(grammar), 1)
	}
	temperature := settings.ValueOr(p.Temperature, 1)
	topP := settings.ValueOr(p.TopP, 1)
	topK := settings.ValueOr(p.TopK, -1)
	repetition := settings.ValueOr(p.RepetitionPenalty, 1)
	for _, rule := range []struct {
		holds   bool
		message string
		got     any
	}{
		{p.choices() >= 1, "n must be at least 1", p.choices()},
		{temperature >= 0, "temperature must be a non-negative finite number", temperature},
		{topP > 0 && topP <= 1, "top_p must be in (0, 1]", topP},
		{p.MinP >= 0 && p.MinP <= 1, "min_p must be in [0, 1]", p.MinP},
		{topK >= 1 || topK == -1 || temperature == 0, "top_k must be -1 (disable) or at least 1", topK},
		{math.Abs(p.FrequencyPenalty) <= 2, "frequency_penalty must be in [-2, 2]", p.FrequencyPenalty},
		{math.Abs(p.PresencePenalty) <= 2, "presence_penalty must be in [-2, 2]", p.PresencePenalty},
		{repetition >= 0 && repetition <= 2, "repetition_penalty must be in (0, 2]", repetition},
		{mostTokens >= 0, "max_new_tokens must be at least 0", mostTokens},
		{p.MinNewTokens >= 0 && p.MinNewTokens <= mostTokens, "min_new_tokens must be in [0, max_new_tokens]", p.MinNewTokens},
		{grammars <= 1, "Only one of json_schema, regex, ebnf, or structural_tag can be set", grammars},
	} {
		if !rule.holds {
			return invalid("%s, got %v.", rule.message, rule.got)
		}
	}
	return nil
}
