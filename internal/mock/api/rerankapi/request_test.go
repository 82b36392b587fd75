package rerankapi

import (
	"testing"

	"github.com/inferpace/inferpace/internal/mock/generate"
)

func FuzzParse(f *testing.F) {
	f.Add(`{"query":"a cod","documents":["a stone","cod"],"top_n":"1"}`)
	f.Add(`{"text_1":["a","b"],"text_2":["a",""]}`)
	f.Add(`{"queries":"é","items":[null]}`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, parse := range []func([]byte) (*request, error){parseRerank, parseScore} {
			r, err := parse([]byte(body))
			if err != nil {
				if status := generate.AsError(err).Status; status != 400 {
					t.Errorf("status %d: %v", status, err)
				}
				continue
			}
			for _, score := range r.scores() {
				if inRange := score >= 0 && score <= 1; !inRange {
					t.Errorf("a score of %v", score)
				}
			}
		}
	})
}
