package cogclient

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/client/core"
	"github.com/inferpace/inferpace/internal/text/printable"
	"github.com/inferpace/inferpace/internal/wire/cog"
	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/plan"
)

// maxListLength bounds a model's list of inputs in a message.
const maxListLength = 300

// predictor is what a Cog model takes. Each model names its own inputs, and its OpenAPI document lists them.
type predictor struct {
	// inputs is nil where there is no document. Then cog-triton's names are used.
	inputs    []string
	mayStream bool
}

func readPredictor(document gjson.Result) predictor {
	properties := document.Get("components.schemas.Input.properties")
	if !properties.IsObject() {
		return predictor{mayStream: true}
	}
	p := predictor{inputs: []string{}, mayStream: document.Get("paths./predictions.post." + cog.StreamingKey).Bool()}
	for name := range properties.ForEach {
		p.inputs = append(p.inputs, name.Str)
	}
	return p
}

// set gives the value to the first of the names that the model has, and says whether there was one.
func (p predictor) set(input map[string]any, value any, names ...string) bool {
	for _, name := range names {
		if p.inputs == nil || slices.Contains(p.inputs, name) {
			input[name] = value
			return true
		}
	}
	return false
}

// limitNames are the names that models give the token limit, the most exact first.
func limitNames(e plan.Endpoint) []string {
	if e.LimitField != "" {
		return []string{e.LimitField}
	}
	return []string{"max_tokens", "max_new_tokens", "max_completion_tokens", "max_output_tokens", "n_output_tokens", "max_length"}
}

// post encodes a request. It adds the model's input to the body, and notes all that the model will not be given.
func (p predictor) post(c *core.Caller, u *url.URL, r *core.Request, body map[string]any) (*core.HTTPCall, error) {
	input, err := p.input(r, c.Endpoint)
	if err != nil {
		return nil, err
	}
	body["input"] = input
	call, err := c.Post(u, r, body)
	if err != nil {
		return nil, err
	}
	var limits []any
	for _, name := range limitNames(c.Endpoint) {
		limits = append(limits, input[name])
	}
	r.LimitSent(limits...)
	r.OmitRowFields()
	r.OmitToolCalls()
	// Cog ignores both an input that the model lacks, and a key that it does not know beside the input.
	for _, name := range slices.Sorted(maps.Keys(input)) {
		if p.inputs != nil && !slices.Contains(p.inputs, name) {
			r.Omit("the input " + name + ", which the model lacks")
		}
	}
	known := []string{"input", "id", "version", "stream", "context", "created_at", "webhook", "webhook_events_filter", "output_file_prefix", timings.Key}
	for _, key := range slices.Sorted(maps.Keys(body)) {
		if !slices.Contains(known, key) {
			r.Omit("the field " + key + `, which belongs inside "input"`)
		}
	}
	return call, nil
}

// input leaves out a prompt or a length that the model does not take, as cog-triton's mock takes no prompt.
func (p predictor) input(r *core.Request, e plan.Endpoint) (map[string]any, error) {
	input, prompt := map[string]any{}, r.Prompts[0]
	if !p.set(input, core.PlainText(prompt), "prompt", "text") {
		r.Omit(core.ThePrompt)
	}
	if prompt.OutputTokens > 0 {
		limited := p.set(input, prompt.OutputTokens, limitNames(e)...)
		if !limited && e.LimitField != "" {
			return nil, settings.Invalid("limit_field", "is not among the model's inputs: %s", printable.Line(strings.Join(p.inputs, ", "), maxListLength))
		}
		if e.ForceLength {
			p.set(input, prompt.OutputTokens, "min_tokens", "min_new_tokens", "min_length")
		}
	}
	if p.inputs != nil {
		p.set(input, true, "log_performance_metrics")
	}
	asked, err := optionalInputs(r)
	if err != nil {
		return nil, err
	}
	for name, value := range asked {
		if !p.set(input, value, name) {
			return nil, settings.Invalid("api", "reaches a model without the input %q; give its own inputs with --extra-body '{\"input\": {…}}'", name)
		}
	}
	return input, nil
}

// optionalInputs holds what the user asked for beyond a prompt, none of which may be dropped in silence.
func optionalInputs(r *core.Request) (map[string]any, error) {
	asked, sampling, images := map[string]any{}, r.Sampling, core.ImageURLs(r.Prompts[0])
	switch {
	case sampling.JSON, sampling.Logprobs:
		return nil, settings.Invalid("api", "has no way to ask a Cog model for JSON or for logprobs")
	case len(images) > 1:
		return nil, settings.Invalid("api", "takes at most one image for a Cog model, not %d", len(images))
	case strings.Contains(strings.Join(sampling.Stop, ""), ","):
		return nil, settings.Invalid("api", "takes no stop string with a comma, which parts them for a Cog model")
	case len(images) == 1:
		asked["image"] = images[0]
	}
	sampling.SetNumbers(asked, "seed")
	if len(sampling.Stop) > 0 {
		asked["stop_sequences"] = strings.Join(sampling.Stop, ",")
	}
	return asked, nil
}
