package summary

import (
	"encoding/json"
	"math"
)

// goodputFields is Goodput without its methods.
type goodputFields Goodput

// MarshalJSON writes null for a rate of tokens that was left out.
func (g Goodput) MarshalJSON() ([]byte, error) {
	written := struct {
		goodputFields
		OutputTokensPerS *float64 `json:"output_tokens_per_s"`
	}{goodputFields: goodputFields(g)}
	if !math.IsNaN(g.OutputTokensPerS) {
		written.OutputTokensPerS = &g.OutputTokensPerS
	}
	return json.Marshal(written)
}

// UnmarshalJSON reads that null as NaN.
func (g *Goodput) UnmarshalJSON(data []byte) error {
	g.OutputTokensPerS = math.NaN()
	return json.Unmarshal(data, (*goodputFields)(g))
}
