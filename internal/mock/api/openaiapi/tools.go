package openaiapi

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/mock/reply"
	"github.com/inferpace/inferpace/internal/settings"
)

// toolFields offer tools. They are kept as sent, because the prompt counts them and a response repeats them.
type toolFields struct {
	Tools             []json.RawMessage `json:"tools"`
	ToolChoice        json.RawMessage   `json:"tool_choice"`
	ParallelToolCalls *bool             `json:"parallel_tool_calls"`
}

// functionFields are the older form of toolFields, which OpenAI still takes.
type functionFields struct {
	Functions    []json.RawMessage `json:"functions"`
	FunctionCall json.RawMessage   `json:"function_call"`
}

func (f functionFields) asTools() toolFields {
	return toolFields{Tools: f.Functions, ToolChoice: f.FunctionCall, ParallelToolCalls: new(false)}
}

// function returns a tool's own fields, which chat nests and the Responses API does not.
func function(tool gjson.Result) gjson.Result {
	if nested := tool.Get("function"); nested.Exists() {
		return nested
	}
	return tool
}

// offer says which tools a reply may or must call.
func (f toolFields) offer(spec *reply.Spec) error {
	for i, raw := range f.Tools {
		tool := gjson.ParseBytes(raw)
		if kind := tool.Get("type"); kind.Exists() && kind.Str != "function" {
			continue // A hosted tool, such as web search, is never called.
		}
		name, parameters := function(tool).Get("name").Str, function(tool).Get("parameters")
		if name == "" || !parameters.IsObject() && parameters.Type != gjson.Null {
			return malformed("tools", "tools[%d] must be a function with a name, and with a JSON schema as its parameters.", i)
		}
		spec.Tools = append(spec.Tools, reply.Tool{Name: name, Parameters: json.RawMessage(parameters.Raw)})
	}
	spec.Parallel = settings.ValueOr(f.ParallelToolCalls, true)

	choice := gjson.ParseBytes(f.ToolChoice)
	mode := choice.Str
	switch {
	case choice.Get("type").Str == "allowed_tools":
		mode = allowOnly(spec, choice)
	case f.namesTool():
		name := function(choice).Get("name").Str
		at := slices.IndexFunc(spec.Tools, func(tool reply.Tool) bool { return tool.Name == name })
		if at < 0 {
			return malformed("tool_choice", "The tool %.64q specified in `tool_choice` does not match any of the specified `tools`.", name)
		}
		spec.Tools, spec.Parallel, mode = spec.Tools[at:at+1], false, "required"
	case choice.Type == gjson.Null:
		mode = "auto"
	case choice.IsObject():
		mode = "none" // It names a hosted tool.
	}
	switch {
	case mode == "none":
		spec.Tools = nil
	case mode != "auto" && mode != "required":
		return malformed("tool_choice", "`tool_choice` must be none, auto, required or a named function, got %.40s.", choice.Raw)
	case mode == "required" && len(f.Tools) == 0:
		return invalid("tool_choice", "When using `tool_choice`, `tools` must be set.")
	}
	spec.MustCall = mode == "required" && len(spec.Tools) > 0
	return nil
}

// namesTool reports whether the request demands one function by name.
func (f toolFields) namesTool() bool {
	choice := gjson.ParseBytes(f.ToolChoice)
	kind := choice.Get("type")
	return choice.IsObject() && (kind.Str == "function" || !kind.Exists())
}

// allowOnly narrows the tools to those that an allowed_tools choice lists, and returns its mode.
func allowOnly(spec *reply.Spec, choice gjson.Result) string {
	if nested := choice.Get("allowed_tools"); nested.Exists() {
		choice = nested
	}
	allowed := map[string]bool{}
	for _, tool := range choice.Get("tools").Array() {
		allowed[function(tool).Get("name").Str] = true
	}
	spec.Tools = slices.DeleteFunc(spec.Tools, func(tool reply.Tool) bool { return !allowed[tool.Name] })
	return choice.Get("mode").Str
}
