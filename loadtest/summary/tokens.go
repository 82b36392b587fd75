package summary

import "encoding/json"

// MarshalJSON writes null for the output, where the API makes none.
func (t Tokens) MarshalJSON() ([]byte, error) {
	type plain Tokens
	if !t.NoOutput {
		return json.Marshal(plain(t))
	}
	return json.Marshal(struct {
		plain
		Output *int `json:"output"`
	}{plain: plain(t)})
}
