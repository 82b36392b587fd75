// Package vectorclient speaks the APIs that answer each input with numbers, and make no text: embeddings and rerank.
package vectorclient

import (
	"context"
	"encoding/json"
	"net/url"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/tester/client/core"
	"github.com/inferpace/inferpace/internal/tester/client/openaiclient"
	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/record"
)

// server is what both APIs share. They stand beside OpenAI's routes, and find their model as those do.
type server struct {
	*core.Caller
	openaiclient.Models
	url *url.URL
}

func newServer(c *core.Caller, route string) server {
	models := openaiclient.NewModels(c)
	return server{Caller: c, Models: models, url: models.Route(route)}
}

// body makes a request with the prompts' texts under key. A prompt that came with a whole request for this API is sent as that.
func (s server) body(r *core.Request, key string) (body map[string]any, given bool) {
	body, _ = core.DecodeObject(string(r.Prompts[0].Body)) // most prompts have none
	given = body[key] != nil
	if !given {
		r.OmitRowFields()
		texts := make([]any, len(r.Prompts))
		for i, p := range r.Prompts {
			texts[i] = core.PlainText(p)
		}
		body = map[string]any{key: texts}
	}
	if r.Model != "" {
		body["model"] = r.Model
	}
	return body, given
}

// countInputs reads a finished body's inputs: a list of them, or one alone, which may be a list of token ids.
func countInputs(value any) int {
	list, _ := value.([]any)
	if len(list) == 0 {
		return 1
	}
	if _, isID := list[0].(json.Number); isID {
		return 1
	}
	return len(list)
}

// answers describes the list that a reply must hold.
type answers struct {
	// noun is what the items are, and keys are where servers put them, unless the reply is the bare list.
	noun string
	keys []string
	// inputs is how many were sent, and wanted how many of them must be answered.
	inputs, wanted int
	isWhole        func(item gjson.Result) bool
}

func (a answers) send(call *core.HTTPCall) core.SendFunc {
	return func(ctx context.Context, x *core.Exchange) error {
		x.Inputs = a.inputs
		body, err := x.ReadWhole(ctx, call)
		if err != nil {
			return err
		}
		x.End()
		reply, err := core.ParseJSON(body)
		if err != nil {
			return err
		}
		return a.read(x, reply)
	}
}

func (a answers) read(x *core.Exchange, reply gjson.Result) error {
	// A reply can be megabytes of numbers, so its members are found in one pass.
	members := map[string]gjson.Result{}
	if reply.IsObject() {
		members = reply.Map()
	}
	if core.IsError(members["error"]) {
		return core.ServerError(members["error"])
	}
	if members["object"].Str == "error" {
		return core.ServerError(reply)
	}
	list := reply
	for _, key := range a.keys {
		if members[key].IsArray() {
			list = members[key]
		}
	}
	usage := members["usage"]
	// Some hosts give only a total, which is all input here.
	x.InputTokens(int(usage.Get("total_tokens").Int()))
	x.InputTokens(int(usage.Get("prompt_tokens").Int()))
	x.CachedTokens(usage.Get("prompt_tokens_details.cached_tokens"))
	x.ReadMock(members[timings.Key].Raw)
	return a.check(list)
}

// check wants each item to answer an input of its own.
func (a answers) check(list gjson.Result) error {
	var items []gjson.Result
	if list.IsArray() {
		items = list.Array()
	}
	if len(items) == 0 {
		return core.Fail(record.KindEmpty, "the response held no %s", a.noun)
	}
	answered := make([]bool, a.inputs)
	for place, item := range items {
		index := place
		if given := item.Get("index"); given.Exists() {
			index = int(given.Int())
		}
		if index < 0 || index >= a.inputs || answered[index] {
			return core.Fail(record.KindMalformed, "the response's %s do not match the inputs: an index is repeated or out of range", a.noun)
		}
		if !a.isWhole(item) {
			return core.Fail(record.KindMalformed, "one of the response's %s is missing or empty", a.noun)
		}
		answered[index] = true
	}
	if len(items) < a.wanted {
		return core.Fail(record.KindTruncated, "the response held %d of the %d %s that were asked for", len(items), a.wanted, a.noun)
	}
	return nil
}
