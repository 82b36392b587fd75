package openaiapi

import (
	"cmp"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/wire/apis"
	"github.com/inferpace/inferpace/openai"
)

type chatRequest struct {
	replyFields
	promptFields
	samplingFields
	toolFields
	functionFields
	promptScoring
	Messages            []openai.Message `json:"messages"`
	MaxCompletionTokens *int             `json:"max_completion_tokens"`
	Echo                bool             `json:"echo"`
	Logprobs            bool             `json:"logprobs"`
	TopLogprobs         int              `json:"top_logprobs"`
	ReasoningEffort     string           `json:"reasoning_effort"`
	IncludeReasoning    *bool            `json:"include_reasoning"`
	ChatTemplateKwargs  struct {
		EnableThinking *bool `json:"enable_thinking"`
	} `json:"chat_template_kwargs"`
}

func (a *api) chat(c echo.Context) error {
	var request chatRequest
	return a.serve(c, apis.Chat, &request, func(job *generate.Job) error {
		out := a.newCompletion(job, request.replyFields)
		out.chat, out.namedTool, out.functionCall = true, request.namesTool(), len(request.Functions) > 0
		out.prefill = request.prefill()
		out.logprobs, out.alternatives = request.Logprobs, request.TopLogprobs
		out.promptRivals = request.PromptLogprobs
		return out.send(c)
	})
}

// prefill is what vLLM's echo puts before the reply: the last message, if that is the assistant's.
func (r *chatRequest) prefill() string {
	last := r.Messages[len(r.Messages)-1]
	if !r.Echo || last.Role != "assistant" {
		return ""
	}
	var lines []string
	for _, part := range last.Content {
		lines = append(lines, part.Text)
	}
	return strings.Join(lines, "\n")
}

func (r *chatRequest) translate(a *api) (generate.Request, error) {
	if a.dialect == vllmDialect || len(r.Tools) > 0 {
		r.Functions = nil // vLLM ignores them
	}
	if len(r.Functions) > 0 {
		r.toolFields = r.asTools()
	}
	limit, limitName := r.MaxTokens, "max_tokens"
	if r.MaxCompletionTokens != nil {
		limit, limitName = r.MaxCompletionTokens, "max_completion_tokens"
	}
	spec, err := a.spec(r.replyFields, r.samplingFields, limit, limitName)
	if err != nil {
		return generate.Request{}, err
	}
	err = cmp.Or(
		r.offer(&spec),
		r.check(r.Stream),
		reason(&spec, "reasoning_effort", r.ReasoningEffort),
		between("top_logprobs", r.TopLogprobs, 0, maxAlternatives),
	)
	if err != nil {
		return generate.Request{}, err
	}
	if r.TopLogprobs > 0 && !r.Logprobs {
		return generate.Request{}, invalid("top_logprobs", "When using `top_logprobs`, `logprobs` must be set to true.")
	}
	spec.Reason = spec.Reason && settings.ValueOr(r.IncludeReasoning, true) && settings.ValueOr(r.ChatTemplateKwargs.EnableThinking, true)
	prompt, err := render("messages", r.Messages, r.Tools, spec)
	if err != nil {
		return generate.Request{}, err
	}
	// Truncation can leave the echo far longer than the prompt that the limits count.
	n := settings.ValueOr(r.N, 1)
	if most := a.svc.Config().MaxBodyBytes; int64(n)*int64(len(r.prefill())) > most {
		return generate.Request{}, invalid("echo", "The echoes of all choices exceed the limit of %d bytes (--max-body-bytes).", most)
	}
	return generate.Request{
		Model: r.Model, Prompts: []generate.Prompt{prompt}, N: n, Streamed: r.Stream,
		WantsPromptIDs: r.ReturnTokenIDs || r.PromptLogprobs != nil,
	}, nil
}
