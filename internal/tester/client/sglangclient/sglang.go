// Package sglangclient speaks SGLang's native API.
package sglangclient

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/client/core"
)

// sglang speaks SGLang's native /generate.
type sglang struct {
	*core.Caller
	// imageMarker and refusesSeed ask the server once, and only for a request that needs them.
	imageMarker func() marker
	refusesSeed func() bool
}

// New returns the adapter for /generate.
func New(c *core.Caller) (core.Adapter, error) {
	return sglang{
		Caller:      c,
		imageMarker: sync.OnceValue(func() marker { return findMarker(c) }),
		refusesSeed: sync.OnceValue(func() bool { return lacksSeed(c) }),
	}, nil
}

func (s sglang) Probe(ctx context.Context) error { return s.Answers(ctx, s.URL("/health")) }

// Model is only for the report: a request names none, so a server that does not say can still be tested.
func (s sglang) Model(ctx context.Context) (string, error) {
	info, err := s.Get(ctx, s.URL("/model_info"))
	if core.LacksRoute(err) {
		info, err = s.Get(ctx, s.URL("/get_model_info"))
	}
	if core.LacksRoute(err) {
		return "", nil
	}
	return cmp.Or(info.Get("served_model_name").Str, info.Get("model_path").Str), err
}

func (s sglang) Prepare(r *core.Request) (core.SendFunc, error) {
	if r.Sampling.Seed != nil && s.refusesSeed() {
		return nil, settings.Invalid("seed", "cannot be sent: SGLang takes a request's seed from 0.5.3 on")
	}
	r.OmitRowFields()
	r.OmitToolCalls()
	texts, images := make([]string, len(r.Prompts)), make([][]string, len(r.Prompts))
	for i, p := range r.Prompts {
		text, err := s.textOf(r, p)
		if err != nil {
			return nil, err
		}
		texts[i], images[i] = text, core.ImageURLs(p)
	}
	body := map[string]any{"text": soleOrAll(texts), "sampling_params": s.samplingParams(r), "stream": s.Endpoint.Stream}
	if slices.ContainsFunc(images, func(urls []string) bool { return len(urls) > 0 }) {
		body["image_data"] = soleOrAll(images)
	}
	if r.Sampling.Logprobs {
		body["return_logprob"], body["return_text_in_logprobs"] = true, true
	}
	call, err := s.Post(s.URL("/generate"), r, body)
	if err != nil {
		return nil, err
	}
	params, _ := body["sampling_params"].(map[string]any)
	r.LimitSent(params[s.limitKey()])
	if err := r.ChoicesSent(params["n"]); err != nil {
		return nil, err
	}
	return func(ctx context.Context, x *core.Exchange) error {
		reader := &responseReader{x: x, choices: make([]choice, r.Choices())}
		return x.Read(ctx, call, reader.readMessage)
	}, nil
}

// soleOrAll keeps one prompt from being sent as a batch of one.
func soleOrAll[T any](values []T) any {
	if len(values) == 1 {
		return values[0]
	}
	return values
}

func (s sglang) limitKey() string { return cmp.Or(s.Endpoint.LimitField, "max_new_tokens") }

func (s sglang) samplingParams(r *core.Request) map[string]any {
	params := map[string]any{}
	if tokens := r.Prompts[0].OutputTokens; tokens > 0 {
		params[s.limitKey()] = tokens
		if s.Endpoint.ForceLength {
			params["ignore_eos"] = true
		}
	}
	r.Sampling.SetNumbers(params, "sampling_seed")
	if len(r.Sampling.Stop) > 0 {
		params["stop"] = r.Sampling.Stop
	}
	if r.Sampling.JSON {
		params["json_schema"] = `{"type":"object"}`
	}
	return params
}
