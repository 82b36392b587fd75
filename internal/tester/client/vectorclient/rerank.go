package vectorclient

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/tester/client/core"
)

type rerank struct{ server }

// NewRerank makes the adapter for /v1/rerank.
func NewRerank(c *core.Caller) (core.Adapter, error) {
	return rerank{newServer(c, "/rerank")}, nil
}

func (k rerank) Prepare(r *core.Request) (core.SendFunc, error) {
	body, given := k.body(r, "documents")
	if !given {
		body["query"] = r.Prompts[0].Query
	}
	call, err := k.Post(k.url, r, body)
	if err != nil {
		return nil, err
	}
	inputs := countInputs(body["documents"])
	wanted := inputs
	number, _ := body["top_n"].(json.Number)
	topN, _ := number.Float64() // 0 without one
	if topN >= 1 {
		wanted = int(min(topN, float64(inputs)))
	}
	return answers{noun: "scores", keys: []string{"data", "results"}, inputs: inputs, wanted: wanted, isWhole: hasScore}.send(call), nil
}

func hasScore(item gjson.Result) bool {
	return item.Get("relevance_score").Type == gjson.Number || item.Get("score").Type == gjson.Number
}
