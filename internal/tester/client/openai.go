package client

import (
	"context"
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"

	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/loadtest/record"
)

var (
	openAIRoute = regexp.MustCompile(`(/chat/completions|/completions|/responses|/models)$`)
	// A base with a version in it, as in /v1, /v1beta/openai or /api/v4, is whole. So is one of Azure's deployments.
	versioned = regexp.MustCompile(`/v\d+[a-z0-9]*(/openai)?$|/openai/deployments/[^/]+$`)
)

// openAI is what the three OpenAI APIs share.
type openAI struct {
	*Client
}

// route returns the URL of an OpenAI route, such as "/models".
func (o openAI) route(name string) *url.URL {
	base := openAIRoute.ReplaceAllString(o.base.Path, "")
	if base == o.base.Path && !versioned.MatchString(base) {
		base += "/v1"
	}
	return withPath(o.base, base+name)
}

// probe needs no /health, which OpenAI and many gateways lack.
func (o openAI) probe(ctx context.Context) error { return o.answers(ctx, o.route("/models")) }

func (o openAI) model(ctx context.Context) (string, error) {
	list, err := o.get(ctx, o.route("/models"))
	if err != nil {
		return "", err
	}
	if name := list.Get("data.0.id").Str; name != "" {
		return name, nil
	}
	return "", fail(record.KindEmpty, "it lists none: name one with --model")
}

// newBody starts a request from the prompt's own body, if that was written for this API: if it has the content key.
func (o openAI) newBody(r *Request, contentKey string) (body map[string]any, given bool) {
	body, _ = decodeObject(string(r.Prompts[0].Body)) // most prompts have none
	if _, given = body[contentKey]; !given {
		body = map[string]any{}
	}
	if r.Model != "" {
		body["model"] = r.Model
	}
	body["stream"] = o.endpoint.Stream
	r.Sampling.setNumbers(body, "seed")
	if len(r.Sampling.Stop) > 0 {
		body["stop"] = r.Sampling.Stop
	}
	return body, given
}

// setLength asks for a reply's length under the given key, unless the prompt's own body does.
func (o openAI) setLength(body map[string]any, key string, tokens int) {
	if tokens == 0 || body["max_tokens"] != nil || body["max_completion_tokens"] != nil || body["max_output_tokens"] != nil {
		return
	}
	body[key] = tokens
	if o.endpoint.ForceLength {
		body["ignore_eos"], body["min_tokens"] = true, tokens
	}
}

// sendTo finishes a request whose response is read by read, message by message.
func (o openAI) sendTo(u *url.URL, r *Request, body map[string]any, read func(x *exchange, name, data string) error) (sender, error) {
	call, err := o.post(u, r, body)
	return call.sender(func(x *exchange, res *response) error {
		return res.messages(func(name, data string) error { return read(x, name, data) })
	}), err
}

// imageURLs gives each of a prompt's images as a URL, which holds the picture itself if the prompt does.
func imageURLs(p prompt.Prompt) []string {
	urls := make([]string, len(p.Images))
	for i, image := range p.Images {
		if urls[i] = image.URL; image.URL == "" {
			urls[i] = "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
		}
	}
	return urls
}

// plainText is a prompt for an API without turns. A conversation grows only at its end, as prefix caches need.
func plainText(p prompt.Prompt) string {
	turns := make([]string, len(p.Messages))
	for i, message := range p.Messages {
		turns[i] = message.Content
	}
	return strings.Join(turns, "\n")
}
