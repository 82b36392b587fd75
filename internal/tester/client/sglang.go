package client

import (
	"cmp"
	"context"
	"slices"

	"github.com/inferpace/inferpace/internal/redact"
)

// sglang speaks SGLang's native /generate.
type sglang struct {
	*Client
}

func newSGLang(c *Client) (adapter, error) { return sglang{c}, nil }

// WithAdminKey returns a client for SGLang's admin routes, which have a key of their own. It shares c's connections.
func (c *Client) WithAdminKey(key string) (*Client, error) {
	admin := *c
	admin.endpoint.APIKey, admin.secrets = key, redact.Secrets{}
	admin.secrets.AddURL(c.base.String())
	if err := admin.setHeader(); err != nil {
		return nil, err
	}
	admin.header.Set("Authorization", "Bearer "+key)
	return &admin, nil
}

func (s sglang) probe(ctx context.Context) error { return s.answers(ctx, s.url("/health")) }

// model is only for the report: a request names none, so a server that does not say can still be tested.
func (s sglang) model(ctx context.Context) (string, error) {
	info, err := s.get(ctx, s.url("/model_info"))
	if lacksRoute(err) {
		info, err = s.get(ctx, s.url("/get_model_info"))
	}
	if lacksRoute(err) {
		return "", nil
	}
	return cmp.Or(info.Get("served_model_name").Str, info.Get("model_path").Str), err
}

func (s sglang) prepare(r *Request) (sender, error) {
	texts, images := make([]string, len(r.Prompts)), make([][]string, len(r.Prompts))
	for i, p := range r.Prompts {
		texts[i], images[i] = plainText(p), imageURLs(p)
	}
	body := map[string]any{"text": soleOrAll(texts), "sampling_params": s.samplingParams(r), "stream": s.endpoint.Stream}
	if slices.ContainsFunc(images, func(urls []string) bool { return len(urls) > 0 }) {
		body["image_data"] = soleOrAll(images)
	}
	if r.Sampling.Logprobs {
		body["return_logprob"], body["return_text_in_logprobs"] = true, true
	}
	call, err := s.post(s.url("/generate"), r, body)
	return call.sender(func(x *exchange, res *response) error {
		reader := &sglangReader{x: x, choices: make([]sglangChoice, len(r.Prompts))}
		return res.messages(reader.readMessage)
	}), err
}

// soleOrAll keeps one prompt from being sent as a batch of one.
func soleOrAll[T any](values []T) any {
	if len(values) == 1 {
		return values[0]
	}
	return values
}

func (s sglang) samplingParams(r *Request) map[string]any {
	params := map[string]any{}
	if tokens := r.Prompts[0].OutputTokens; tokens > 0 {
		params["max_new_tokens"] = tokens
		if s.endpoint.ForceLength {
			params["ignore_eos"] = true
		}
	}
	r.Sampling.setNumbers(params, "sampling_seed")
	if len(r.Sampling.Stop) > 0 {
		params["stop"] = r.Sampling.Stop
	}
	if r.Sampling.JSON {
		params["json_schema"] = `{"type":"object"}`
	}
	return params
}
