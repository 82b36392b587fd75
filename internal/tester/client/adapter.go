package client

import (
	"context"

	"github.com/inferpace/inferpace/internal/settings"
)

// adapter speaks one API. It is safe for concurrent use, and is closed with its Client if it is an io.Closer.
type adapter interface {
	// prepare encodes a request, ahead of its send time.
	prepare(r *Request) (sender, error)
	// probe returns nil once the server can take requests.
	probe(ctx context.Context) error
	// model asks the server which model to use. It is "" on an API without models.
	model(ctx context.Context) (string, error)
}

// sender sends one prepared request, and tells x what arrives. It returns an error made by fail, or
// one from the network as it is. Timeouts, cancellation, token counts and the outcome are x's business.
type sender func(ctx context.Context, x *exchange) error

// api is what is known of an API before any server is reached.
type api struct {
	open func(*Client) (adapter, error)
	// keyVariable is where the API's own clients look for a key.
	keyVariable string
	// batches says that one request can hold several prompts.
	batches bool
	// http2 says that it is spoken over HTTP/2, whatever the endpoint says.
	http2 bool
	// metrics is the family of metric names to prefer, where a server has several.
	metrics string
}

func findAPI(name string) (api, error) {
	const openAIKey = "OPENAI_API_KEY"
	found, ok := map[string]api{
		"openai-chat":        {open: newChat, keyVariable: openAIKey},
		"openai-completions": {open: newCompletions, keyVariable: openAIKey, batches: true},
		"openai-responses":   {open: newResponses, keyVariable: openAIKey},
		"triton":             {open: newTriton, metrics: "triton"},
		"triton-grpc":        {open: newTritonGRPC, http2: true, metrics: "triton"},
		"sglang":             {open: newSGLang, keyVariable: openAIKey, batches: true, metrics: "sglang"},
		"cog":                {open: newCog},
		"replicate":          {open: newReplicate, keyVariable: "REPLICATE_API_TOKEN"},
	}[name]
	if !ok {
		return api{}, settings.Invalid("api", "names no API: %q", name)
	}
	return found, nil
}
