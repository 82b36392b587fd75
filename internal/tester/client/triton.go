package client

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
	"github.com/inferpace/inferpace/triton"
)

// tritonMaxTokens stands in where a request has no limit, because TensorRT-LLM requires one.
const tritonMaxTokens = 128

// llmAPIModel is the one model of a repository built on TensorRT-LLM's LLM API.
// In the older kind of repository, the model of that name takes no text.
const llmAPIModel = "tensorrt_llm"

// modelInURL finds the model in a URL that goes as far as its route.
var modelInURL = regexp.MustCompile(`/v2/models/(.+?)(/generate|/generate_stream)?$`)

// tritonHTTP speaks Triton's generate routes.
type tritonHTTP struct {
	*Client
	// styles holds the streamStyle of each model that has been looked up.
	styles *sync.Map
}

func newTriton(c *Client) (adapter, error) { return tritonHTTP{c, new(sync.Map)}, nil }

func (t tritonHTTP) probe(ctx context.Context) error {
	_, err := t.fetch(ctx, t.newCall(http.MethodGet, t.url(triton.ReadyPath), nil))
	if lacksRoute(err) {
		return nil // A gateway may pass on nothing but the generate routes.
	}
	return err
}

func (t tritonHTTP) model(ctx context.Context) (string, error) {
	name := triton.Ensemble
	if match := modelInURL.FindStringSubmatch(t.base.Path); match != nil {
		name = match[1]
	}
	// Any answer will do: the call is made so that a server that cannot be reached is reported before the load.
	switch err := t.probe(ctx); {
	case err == nil || statusOf(err) != 0:
		return name, nil
	case strings.Contains(err.Error(), "malformed HTTP"):
		return "", errors.New("it does not answer in HTTP/1.1: for Triton's gRPC port, use --api triton-grpc")
	default:
		return "", err
	}
}

func (t tritonHTTP) prepare(r *Request) (sender, error) {
	call, err := t.generateCall(r)
	if err != nil {
		return nil, err
	}
	style := t.style(cmp.Or(r.Model, triton.Ensemble))
	return call.sender(func(x *exchange, res *response) error {
		reply := newTritonReply(x, style)
		if err := res.messages(func(_, data string) error { return reply.read([]byte(data)) }); err != nil {
			return err
		}
		// The stream has no ending of its own, so a clean end of the body is all there is to check.
		reply.finish()
		return nil
	}), nil
}

// style asks for a model's config once. A gateway may not pass that route on.
func (t tritonHTTP) style(model string) streamStyle {
	if !t.endpoint.Stream || model == triton.Ensemble {
		return incremental
	}
	ask, _ := t.styles.LoadOrStore(model, sync.OnceValue(func() streamStyle {
		config, _ := t.getSchema(t.url(triton.ModelPath(model) + "/config"))
		return styleOf(config.Get("platform").Str, config.Get("parameters."+accumulateParameter+".string_value").Str)
	}))
	return ask.(func() streamStyle)()
}

func (t tritonHTTP) generateCall(r *Request) (*httpCall, error) {
	if len(r.Prompts[0].Images) > 0 {
		return nil, settings.Invalid("images", "cannot be sent on %s: use openai-chat or sglang", t.endpoint.API)
	}
	encoded, err := json.Marshal(t.request(r))
	if err != nil {
		return nil, err
	}
	body, err := decodeObject(string(encoded))
	if err != nil {
		return nil, err
	}
	if r.Model == llmAPIModel {
		renameForLLMAPI(body)
	}
	route := "/generate"
	if t.endpoint.Stream {
		route = "/generate_stream"
	}
	return t.post(t.url(triton.ModelPath(cmp.Or(r.Model, triton.Ensemble))+route), r, body)
}

func (t tritonHTTP) request(r *Request) triton.Request {
	p, s := r.Prompts[0], r.Sampling
	request := triton.Request{
		TextInput: plainText(p), MaxTokens: cmp.Or(p.OutputTokens, tritonMaxTokens), Stream: t.endpoint.Stream,
		Temperature: s.Temperature, TopP: s.TopP, FrequencyPenalty: s.FrequencyPenalty, PresencePenalty: s.PresencePenalty,
		StopWords: s.Stop, ExcludeInputInOutput: new(true), ReturnLogProbs: s.Logprobs,
		ReturnPerfMetrics: true, ReturnNumInputTokens: true, ReturnNumOutputTokens: true,
	}
	if t.endpoint.ForceLength {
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
