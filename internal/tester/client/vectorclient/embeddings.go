package vectorclient

import (
	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/tester/client/core"
)

type embeddings struct{ server }

// NewEmbeddings makes the adapter for /v1/embeddings.
func NewEmbeddings(c *core.Caller) (core.Adapter, error) {
	return embeddings{newServer(c, "/embeddings")}, nil
}

func (e embeddings) Prepare(r *core.Request) (core.SendFunc, error) {
	body, _ := e.body(r, "input")
	call, err := e.Post(e.url, r, body)
	if err != nil {
		return nil, err
	}
	inputs := countInputs(body["input"])
	return answers{noun: "vectors", keys: []string{"data"}, inputs: inputs, wanted: inputs, isWhole: hasVector}.send(call), nil
}

// hasVector takes a list of numbers, or base64. A model whose numbers overflow sends nulls.
func hasVector(item gjson.Result) bool {
	vector := item.Get("embedding")
	return vector.Str != "" || vector.Get("0").Type == gjson.Number
}
