package profileapi

import (
	"strings"
	"testing"
)

func FuzzParseRequest(f *testing.F) {
	f.Add([]byte(`{"profile_prefix":"../a\\b","num_steps":"5","delay_iterations":2,"profile_by_stage":true,"profile_stages":["decode"]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		if r, err := parseRequest(body); err == nil && (r.first < 0 || r.limit < 0 || strings.ContainsAny(r.prefix, `/\:`)) {
			t.Errorf("accepted %+v", r)
		}
	})
}
