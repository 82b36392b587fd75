package stage

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	got, err := Parse([]string{"30s:rate=0.5", "1m: rate = 0.5..50"})
	if want := []Stage{{30 * time.Second, true, 0.5, 0.5}, {time.Minute, true, 0.5, 50}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for specs, want := range map[string]string{
		"30:rate=1":                  "write 30s:rate=10",
		"0s:rate=1":                  "write 30s:rate=10",
		"1s:users=1":                 "write 30s:rate=10",
		"1s:rate=NaN":                "level from 0",
		"1s:rate=1..":                "level from 0",
		"1s:concurrency=1.5":         "whole",
		"1s:rate=0":                  "nothing",
		"9000h:rate=1":               "a year",
		"1s:rate=1|1s:concurrency=1": "all set rate",
	} {
		if _, err := Parse(strings.Split(specs, "|")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", specs, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("1m:concurrency=1..64")
	f.Fuzz(func(t *testing.T, spec string) {
		if stages, err := Parse([]string{spec}); err == nil {
			if s := stages[0]; s.Length <= 0 || !(min(s.From, s.To) >= 0 && max(s.From, s.To) <= MaxLevel) {
				t.Errorf("%q gave %+v", spec, s)
			}
		}
	})
}
