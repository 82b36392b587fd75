package cogapi

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/mock/jsonbuf"
	"github.com/inferpace/inferpace/internal/mock/reply"
	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/spec/output"
	"github.com/inferpace/inferpace/internal/wire/cog"
	"github.com/inferpace/inferpace/mockserver/config"
)

const (
	defaultMaxTokens = 512
	// mostStops only bounds memory: a reply takes fewer.
	mostStops        = 1 << 16
	promptHole       = "{prompt}"
	systemPromptHole = "{system_prompt}"
)

// field is an input's entry in the OpenAPI document, and the rule that checks it.
type field struct {
	Type    string   `json:"type"`
	Minimum *float64 `json:"minimum,omitempty"`
	Maximum *float64 `json:"maximum,omitempty"`
	Enum    []string `json:"enum,omitempty"`
}

// fields lists the inputs of cog-triton's mock and of its real predictor.
func fields() map[string]field {
	between := func(kind string, low, high float64) field { return field{Type: kind, Minimum: &low, Maximum: &high} }
	text, count, countOrOff := field{Type: "string"}, between("integer", 1, math.MaxInt32), between("integer", -1, math.MaxInt32)
	return map[string]field{
		"tps": between("number", 1e-4, 1e9), "n_output_tokens": count, "buffer_size": count,
		"output_method": {Type: "string", Enum: output.Methods()},

		"prompt": text, "system_prompt": text, "prompt_template": text, "stop_sequences": text, "image": text,
		"max_tokens": count, "max_new_tokens": count, "min_tokens": countOrOff, "min_new_tokens": countOrOff,
		"temperature": between("number", 0, 5), "top_p": between("number", 0, 1), "top_k": countOrOff,
		"length_penalty": between("number", 0, 5), "presence_penalty": {Type: "number"}, "frequency_penalty": {Type: "number"},
		"seed": {Type: "integer"}, "log_performance_metrics": {Type: "boolean"},
	}
}

func openAPI() object {
	return object{
		"openapi": "3.0.2", "info": object{"title": "Cog", "version": "0.1.0"},
		"paths": object{"/predictions": object{"post": object{
			cog.StreamingKey: true, "responses": object{"200": object{"description": "The prediction"}},
		}}},
		"components": object{"schemas": object{
			"Input": object{"type": "object", "properties": fields()},
			"Output": object{
				"type": "array", "items": object{"type": "string"},
				"x-cog-array-type": "iterator", "x-cog-array-display": "concatenate",
			},
		}},
	}
}

// check takes a number or a boolean that is spelt as a string, as Cog's Python server does.
func (f field) check(value gjson.Result) error {
	fits := value.Type == gjson.String
	switch f.Type {
	case "boolean":
		_, err := strconv.ParseBool(value.String())
		fits = err == nil
	case "integer", "number":
		number, err := strconv.ParseFloat(value.String(), 64)
		fits = err == nil && !math.IsNaN(number) && (f.Type == "number" || number == math.Trunc(number))
		if fits && f.Minimum != nil && (number < *f.Minimum || number > *f.Maximum) {
			return fmt.Errorf("must be from %v to %.0f", *f.Minimum, *f.Maximum)
		}
	}
	if !fits {
		return fmt.Errorf("is not of type %q", f.Type)
	}
	if f.Enum != nil && !slices.Contains(f.Enum, value.Str) {
		return fmt.Errorf("must be one of %s", strings.Join(f.Enum, ", "))
	}
	return nil
}

// inputs holds the known inputs that are not null. As in Cog, the others are dropped.
type inputs map[string]gjson.Result

func parseInputs(input gjson.Result, known map[string]field) (inputs, error) {
	if input.Type != gjson.Null && !input.IsObject() {
		return nil, invalid("input", "must be an object")
	}
	in := inputs{}
	for name, value := range input.ForEach {
		if f, ok := known[name.Str]; ok && value.Type != gjson.Null {
			if err := f.check(value); err != nil {
				return nil, invalid("input."+name.Str, "%.40s %v", value.Raw, err)
			}
			in[name.Str] = value
		}
	}
	return in, nil
}

func (in inputs) write(out *jsonbuf.Buffer) *jsonbuf.Buffer {
	size := 0
	for name, value := range in {
		size += len(`,"":`) + len(name) + len(value.Raw)
	}
	out.Bytes = slices.Grow(out.Bytes, size+len("{}}"))
	out.Raw("{")
	for _, name := range slices.Sorted(maps.Keys(in)) {
		if value := in[name]; value.Type == gjson.String {
			out.Key(name).Quote(value.Str)
		} else {
			out.Key(name).Raw(value.Raw)
		}
	}
	return out.Raw("}")
}

func (in inputs) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return in[name].Exists() })
}

func (in inputs) integer(name string) int { return int(in[name].Float()) }

// logsPerformance follows cog-triton: its mock always logs, and its real predictor when asked.
func (in inputs) logsPerformance() bool {
	return !in.has("prompt") || in.has("tps", "n_output_tokens", "output_method") || in["log_performance_metrics"].Bool()
}

// generation puts the inputs in no API's format. Its errors are the predictor's own.
func (in inputs) generation(mostBytes int64) (generate.Request, error) {
	pacing := generate.Pacing{
		TPS: in["tps"].Float(), Tokens: in.integer("n_output_tokens"),
		OutputMethod: in["output_method"].Str, BufferSize: in.integer("buffer_size"),
	}
	if pacing.OutputMethod == config.OutputBuffer && pacing.BufferSize == 0 {
		return generate.Request{}, predictorError("Buffer size must be set when using buffer output method.")
	}
	text, err := in.formattedPrompt(mostBytes)
	if err != nil {
		return generate.Request{}, err
	}
	spec, err := in.spec()
	prompt := generate.Prompt{Text: text, Said: in["prompt"].Str, Reply: spec, ShrinkToFit: true}
	if in.has("image") {
		prompt.Media = []uint64{random.Hash(in["image"].Str)}
	}
	return generate.Request{Prompts: []generate.Prompt{prompt}, Pacing: pacing}, err
}

func (in inputs) formattedPrompt(mostBytes int64) (string, error) {
	prompt, system, template := in["prompt"].Str, in["system_prompt"].Str, cmp.Or(in["prompt_template"].Str, promptHole)
	holes := int64(strings.Count(template, promptHole))
	switch {
	case prompt != "" && holes == 0:
		return "", predictorError("E1003 BadPromptTemplate: the prompt template lacks {prompt}, so the prompt would not be used.")
	case template == promptHole:
		return prompt, nil // without a copy
	case holes*int64(len(prompt))+int64(strings.Count(template, systemPromptHole))*int64(len(system)) > mostBytes:
		return "", predictorError("E1002 PromptTooLong: the formatted prompt is larger than a request may be (--max-body-bytes).")
	}
	return strings.NewReplacer("{{", "{", "}}", "}", promptHole, prompt, systemPromptHole, system).Replace(template), nil
}

func (in inputs) spec() (reply.Spec, error) {
	most, oldMost := in.integer("max_tokens"), in.integer("max_new_tokens")
	least, oldLeast := in.integer("min_tokens"), in.integer("min_new_tokens")
	switch {
	case oldMost != 0 && !slices.Contains([]int{0, defaultMaxTokens, oldMost}, most):
		return reply.Spec{}, predictorError(fmt.Sprintf("E1102 InvalidArgumentMaxTokens: Can't set both max_tokens (%d) and max_new_tokens (%d)", most, oldMost))
	case oldLeast != 0 && in.has("min_tokens") && least != oldLeast:
		return reply.Spec{}, predictorError(fmt.Sprintf("E1101 InvalidArgumentMinTokens: Can't set both min_tokens (%d) and min_new_tokens (%d)", least, oldLeast))
	}
	spec := reply.Spec{
		MaxTokens: cmp.Or(oldMost, most),
		MinTokens: max(cmp.Or(oldLeast, least), 0),
		Seed:      uint64(in["seed"].Int()),
	}
	if spec.MaxTokens == 0 && in.has("prompt") && !in.has("n_output_tokens") {
		spec.MaxTokens = defaultMaxTokens
	}
	spec.Stop = slices.DeleteFunc(strings.SplitN(in["stop_sequences"].Str, ",", mostStops), func(stop string) bool { return stop == "" })
	return spec, nil
}
