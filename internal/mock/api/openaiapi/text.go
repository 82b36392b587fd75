package openaiapi

import (
	"cmp"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/wire/apis"
)

// defaultTextLimit is max_tokens on /v1/completions, at OpenAI and at vLLM.
const defaultTextLimit = 16

type textRequest struct {
	replyFields
	promptFields
	samplingFields
	promptScoring
	Prompt   promptList `json:"prompt"`
	Echo     bool       `json:"echo"`
	Logprobs *int       `json:"logprobs"`
}

func (a *api) complete(c echo.Context) error {
	var request textRequest
	return a.serve(c, apis.Completions, &request, func(job *generate.Job) error {
		out := a.newCompletion(job, request.replyFields)
		out.echo, out.promptOnly = request.Echo, request.promptOnly()
		out.logprobs, out.alternatives = request.Logprobs != nil, settings.ValueOr(request.Logprobs, 0)
		out.promptRivals = request.PromptLogprobs
		return out.send(c)
	})
}

// promptOnly is how evaluation harnesses score a prompt. As on vLLM, one token is made and not shown.
func (r *textRequest) promptOnly() bool {
	return r.Echo && settings.ValueOr(r.MaxTokens, defaultTextLimit) == 0
}

func (r *textRequest) translate(a *api) (generate.Request, error) {
	limit := settings.ValueOr(r.MaxTokens, defaultTextLimit)
	if r.promptOnly() {
		limit = 1
	}
	spec, err := a.spec(r.replyFields, r.samplingFields, &limit, "max_tokens")
	if err != nil {
		return generate.Request{}, err
	}
	if err := cmp.Or(r.check(r.Stream), between("logprobs", settings.ValueOr(r.Logprobs, 0), 0, maxAlternatives)); err != nil {
		return generate.Request{}, err
	}
	prompts, err := a.prompts("prompt", r.Prompt, spec)
	return generate.Request{
		Model: r.Model, Prompts: prompts, N: settings.ValueOr(r.N, 1), Streamed: r.Stream,
		WantsPromptIDs: r.Echo || r.ReturnTokenIDs || r.PromptLogprobs != nil,
	}, err
}
