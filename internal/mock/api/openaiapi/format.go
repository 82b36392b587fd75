package openaiapi

import (
	"encoding/json"
	"strings"

	"github.com/inferpace/inferpace/internal/mock/reply"
)

const anyObject = `{"type": "object"}`

// responseFormat is chat's response_format, which nests its schema, or the Responses API's text.format, which does not.
type responseFormat struct {
	Type       string          `json:"type"`
	Schema     json.RawMessage `json:"schema"`
	JSONSchema *struct {
		Schema json.RawMessage `json:"schema"`
	} `json:"json_schema"`
}

func (f *responseFormat) constrain(spec *reply.Spec) error {
	if f == nil {
		return nil
	}
	switch f.Type {
	case "text", "structural_tag":
	case "json_object":
		spec.Schema = json.RawMessage(anyObject)
	case "json_schema":
		if f.JSONSchema == nil && !given(f.Schema) {
			return malformed("response_format", "When response_format type is 'json_schema', the 'json_schema' field must be provided.")
		}
		spec.Schema = f.Schema
		if f.JSONSchema != nil {
			spec.Schema = f.JSONSchema.Schema
		}
		if !given(spec.Schema) {
			spec.Schema = json.RawMessage(anyObject)
		}
	default:
		return malformed("response_format", "response_format type must be text, json_object or json_schema, got %.40q.", f.Type)
	}
	return nil
}

// structuredOutputs is vLLM's own way to constrain a reply.
type structuredOutputs struct {
	// JSON is a schema, or the text of one.
	JSON       json.RawMessage `json:"json"`
	JSONObject bool            `json:"json_object"`
	Regex      string          `json:"regex"`
	Choice     []string        `json:"choice"`
	Grammar    string          `json:"grammar"`
}

func (s *structuredOutputs) constrain(spec *reply.Spec) error {
	if s == nil {
		return nil
	}
	spec.Pattern, spec.OneOf = s.Regex, s.Choice
	// vLLM takes any other grammar for Lark's, which the mock cannot follow and must not refuse.
	if strings.Contains(s.Grammar, "::=") {
		spec.Grammar = s.Grammar
	}
	var text string
	switch {
	case given(s.JSON) && json.Unmarshal(s.JSON, &text) == nil:
		spec.Schema = json.RawMessage(text)
	case given(s.JSON):
		spec.Schema = s.JSON
	case s.JSONObject:
		spec.Schema = json.RawMessage(anyObject)
	}
	if min(len(spec.Schema), 1)+min(len(s.Regex), 1)+min(len(s.Choice), 1)+min(len(s.Grammar), 1) > 1 {
		return malformed("structured_outputs", "You can only use one kind of constraints for structured outputs: json, regex, choice or grammar.")
	}
	return nil
}

// guidedFields are what vLLM had in place of structured_outputs, from 0.6 to 0.11.
type guidedFields struct {
	GuidedJSON    json.RawMessage `json:"guided_json"`
	GuidedRegex   string          `json:"guided_regex"`
	GuidedChoice  []string        `json:"guided_choice"`
	GuidedGrammar string          `json:"guided_grammar"`
}

// asStructuredOutputs returns nil if none of the fields was given.
func (g guidedFields) asStructuredOutputs() *structuredOutputs {
	s := &structuredOutputs{Regex: g.GuidedRegex, Choice: g.GuidedChoice, Grammar: g.GuidedGrammar}
	if given(g.GuidedJSON) {
		s.JSON = g.GuidedJSON
	}
	if s.JSON == nil && s.Regex == "" && len(s.Choice) == 0 && s.Grammar == "" {
		return nil
	}
	return s
}

// reason applies a reasoning effort. Each level thinks twice as long as the one before.
func reason(spec *reply.Spec, param, effort string) error {
	tokens := 8
	for _, level := range [...]string{"minimal", "low", "medium", "high", "xhigh", "max"} {
		if effort == level {
			spec.Reason, spec.ReasoningTokens = true, tokens
			return nil
		}
		tokens *= 2
	}
	spec.Reason = effort == ""
	if effort != "" && effort != "none" {
		return malformed(param, "%s must be none, minimal, low, medium, high, xhigh or max, got %.40q.", param, effort)
	}
	return nil
}
