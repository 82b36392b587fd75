package tritonapi

import (
	"encoding/json"
	"math"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/mock/reply"
	"github.com/inferpace/inferpace/internal/wire/kserve"
)

// maxStopWords keeps a body of empty words from taking many times its size. Each prompt has a lower limit of its own.
const maxStopWords = 1 << 16

// row is one prompt's share of a batch: the elements of each input, by its name.
type row map[string][][]byte

// splitRows cuts a normalized request into its rows. It leaves out the tables of numbers, which nothing reads.
func splitRows(r *kserve.InferRequest, batch int) ([]row, error) {
	rows := make([]row, batch)
	for i := range rows {
		rows[i] = row{}
	}
	for i, t := range r.Inputs {
		width := int(t.Shape[1])
		isStop := t.Name == "stop_words" || t.Name == llmAPIPrefix+"stop"
		switch {
		case isStop && batch*width > maxStopWords:
			return nil, generate.Errorf(generate.Invalid, "input '%s' has %d words, and the limit is %d", t.Name, batch*width, maxStopWords)
		case !isStop && (width != 1 || len(t.Shape) > 2):
			continue
		}
		n := 0
		for element := range kserve.Elements(t.Datatype, r.RawInputContents[i]) {
			rows[n/width][t.Name] = append(rows[n/width][t.Name], element)
			n++
		}
	}
	return rows, nil
}

// first is the element of the first of names that was given, or nil, which reads as zero.
func (r row) first(names ...string) []byte {
	for _, name := range names {
		if elements := r[name]; len(elements) > 0 {
			return elements[0]
		}
	}
	return nil
}

func (r row) has(name string) bool        { return len(r[name]) > 0 }
func (r row) flag(name string) bool       { return kserve.Bits(r.first(name)) != 0 }
func (r row) integer(names ...string) int { return int(kserve.Signed(r.first(names...))) }
func (r row) text(name string) string     { return string(r.first(name)) }

// check refuses the values that TensorRT-LLM's executor refuses.
func (r row) check() error {
	for _, name := range []string{"max_tokens", "beam_width", "num_return_sequences"} {
		if r.has(name) && r.integer(name) < 1 {
			return modelErrorf("%s must be greater than 0, not %d", name, r.integer(name))
		}
	}
	for _, name := range []string{"min_tokens", "min_length", "top_k"} {
		if r.integer(name) < 0 {
			return modelErrorf("%s must be 0 or more, not %d", name, r.integer(name))
		}
	}
	if value := kserve.Float(r.first("temperature")); value < 0 || math.IsNaN(value) {
		return modelErrorf("temperature must be 0 or more, not %.6g", value)
	}
	if value := kserve.Float(r.first("top_p")); value < 0 || value > 1 || math.IsNaN(value) {
		return modelErrorf("top_p must be from 0 to 1, not %.6g", value)
	}
	return nil
}

// wantsPrompt says that the reply is to start with its prompt.
func (r row) wantsPrompt() bool {
	return r.has("exclude_input_in_output") && !r.flag("exclude_input_in_output") && !r.flag("stream")
}

// sequences is how many replies each prompt gets.
func (r row) sequences() int { return max(1, r.integer("num_return_sequences", "beam_width")) }

func (r row) prompt() (generate.Prompt, error) {
	spec := reply.Spec{
		MaxTokens: r.integer("max_tokens"),
		MinTokens: min(r.integer("min_tokens", "min_length"), r.integer("max_tokens")),
		Seed:      kserve.Bits(r.first("seed", "random_seed")),
		KeepStop:  true,
	}
	for _, word := range r["stop_words"] {
		if len(word) > 0 {
			spec.Stop = append(spec.Stop, string(word))
		}
	}
	if end := r.integer("end_id"); end < 0 {
		spec.IgnoreEOS = true
	} else if r.has("end_id") {
		spec.StopIDs = []int{end}
	}
	switch r.text("guided_decoding_guide_type") {
	case "json":
		spec.Schema = json.RawMessage(`{"type":"object"}`)
	case "regex":
		spec.Pattern = r.text("guided_decoding_guide")
	case "ebnf_grammar":
		spec.Grammar = r.text("guided_decoding_guide")
	case "json_schema":
		spec.Schema = r.first("guided_decoding_guide")
		if !json.Valid(spec.Schema) {
			return generate.Prompt{}, modelErrorf("guided_decoding_guide is not a JSON schema")
		}
	}
	// TensorRT-LLM shortens a reply to the room that the prompt leaves, where vLLM refuses.
	return generate.Prompt{Text: r.text("text_input"), Reply: spec, ShrinkToFit: true}, r.check()
}
