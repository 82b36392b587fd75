// Package tritonclient speaks Triton's generate routes, and its gRPC service.
package tritonclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/client/core"
	"github.com/inferpace/inferpace/triton"
)

// defaultMaxTokens stands in where a request has no limit, because TensorRT-LLM requires one.
const defaultMaxTokens = 128

// llmAPIModel is the one model of a repository built on TensorRT-LLM's LLM API.
// In the older kind of repository, the model of that name takes no text.
const llmAPIModel = "tensorrt_llm"

// modelInURL finds the model in a URL that goes as far as its route.
var modelInURL = regexp.MustCompile(`/v2/models/(.+?)(/generate|/generate_stream)?$`)

// httpAdapter speaks Triton's generate routes.
type httpAdapter struct {
	*core.Caller
	// styles holds the streamStyle of each model that has been looked up.
	styles *sync.Map
}

// NewHTTP returns the adapter for the generate routes.
func NewHTTP(c *core.Caller) (core.Adapter, error) { return httpAdapter{c, new(sync.Map)}, nil }

func (t httpAdapter) Probe(ctx context.Context) error {
	_, err := t.Fetch(ctx, t.NewCall(http.MethodGet, t.URL(triton.ReadyPath), nil))
	if core.LacksRoute(err) {
		return nil // A gateway may pass on nothing but the generate routes.
	}
	return err
}

func (t httpAdapter) Model(ctx context.Context) (string, error) {
	name := triton.Ensemble
	if match := modelInURL.FindStringSubmatch(t.Base.Path); match != nil {
		name = match[1]
	}
	// Any answer will do: the call is made so that a server that cannot be reached is reported before the load.
	switch err := t.Probe(ctx); {
	case err == nil || core.StatusOf(err) != 0:
		return name, nil
	case strings.Contains(err.Error(), "malformed HTTP"): // net/http has no type for this error
		return "", errors.New("it does not answer in HTTP/1.1: for Triton's gRPC port, use --api triton-grpc")
	default:
		return "", err
	}
}

func (t httpAdapter) Prepare(r *core.Request) (core.SendFunc, error) {
	call, err := t.generateCall(r)
	if err != nil {
		return nil, err
	}
	style := t.style(cmp.Or(r.Model, triton.Ensemble))
	return func(ctx context.Context, x *core.Exchange) error {
		reply := newReader(x, t.Tokenizer, style)
		if err := x.Read(ctx, call, func(_, data string) error { return reply.read([]byte(data)) }); err != nil {
			return err
		}
		// The stream has no ending of its own, so a clean end of the body is all there is to check.
		reply.finish()
		return nil
	}, nil
}

// style asks for a model's config once. A gateway may not pass that route on.
func (t httpAdapter) style(model string) streamStyle {
	if !t.Endpoint.Stream || model == triton.Ensemble {
		return incremental
	}
	ask, _ := t.styles.LoadOrStore(model, sync.OnceValue(func() streamStyle {
		config, _ := t.GetSchema(t.URL(triton.ModelPath(model) + "/config"))
		return styleOf(config.Get("platform").Str, config.Get("parameters."+accumulateParameter+".string_value").Str)
	}))
	return ask.(func() streamStyle)()
}

func (t httpAdapter) generateCall(r *core.Request) (*core.HTTPCall, error) {
	if len(r.Prompts[0].Images) > 0 {
		return nil, settings.Invalid("images", "cannot be sent on %s: use openai-chat or sglang", t.Endpoint.API)
	}
	encoded, err := json.Marshal(t.request(r))
	if err != nil {
		return nil, err
	}
	body, err := core.DecodeObject(string(encoded))
	if err != nil {
		return nil, err
	}
	if r.Model == llmAPIModel {
		renameForLLMAPI(body)
	}
	route := "/generate"
	if t.Endpoint.Stream {
		route = "/generate_stream"
	}
	return t.Post(t.URL(triton.ModelPath(cmp.Or(r.Model, triton.Ensemble))+route), r, body)
}

func (t httpAdapter) request(r *core.Request) triton.Request {
	p, s := r.Prompts[0], r.Sampling
	request := triton.Request{
		TextInput: core.PlainText(p), MaxTokens: cmp.Or(p.OutputTokens, defaultMaxTokens), Stream: t.Endpoint.Stream,
		Temperature: s.Temperature, TopP: s.TopP, FrequencyPenalty: s.FrequencyPenalty, PresencePenalty: s.PresencePenalty,
		StopWords: s.Stop, ExcludeInputInOutput: new(true), ReturnLogProbs: s.Logprobs,
		ReturnPerfMetrics: true, ReturnNumInputTokens: true, ReturnNumOutputTokens: true,
	}
	if t.Endpoint.ForceLength {
		request.MinTokens, request.MinLength = p.OutputTokens, p.OutputTokens
	}
	if s.Seed != nil {
		request.Seed = new(uint64(*s.Seed))
		request.RandomSeed = request.Seed
	}
	if s.JSON {
		request.GuideType = "json"
	}
	return request
}

func renameForLLMAPI(body map[string]any) {
	const sampling = "sampling_param_"
	names := map[string]string{
		"stream": "streaming", "stop_words": sampling + "stop", "exclude_input_in_output": sampling + "exclude_input_from_output",
	}
	for _, name := range []string{"max_tokens", "seed", "temperature", "top_p", "frequency_penalty", "presence_penalty", "return_perf_metrics"} {
		names[name] = sampling + name
	}
	for name, renamed := range names {
		if value, given := body[name]; given {
			delete(body, name)
			body[renamed] = value
		}
	}
}
