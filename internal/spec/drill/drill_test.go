package drill_test

import (
	"strings"
	"testing"
	"time"

	"github.com/inferpace/inferpace/internal/spec/drill"
)

func TestAReplicaIsToldAllButItsNumberAndTheStart(t *testing.T) {
	for text, want := range map[string]string{
		"down, replica=1, at=10s, for=5s":                    "down",
		"replica = 1; at=10s for=5s kind=slow factor=2":      "slow",
		"status=429, replica=1, at=10s, for=5s":              "status",
		"stall, duration=2s, replica=1, at=10s, for=5000ms,": "stall",
	} {
		d, err := drill.Parse(text)
		if err != nil || d.Kind != want || *d.Replica != 1 || d.At != 10*time.Second || *d.For != 5*time.Second {
			t.Fatalf("%q = %+v, %v", text, d, err)
		}
		told, err := drill.Parse(d.Action)
		if err != nil || told.Kind != want || told.Replica != nil || told.At != 0 || *told.For != *d.For || told.Factor != d.Factor {
			t.Errorf("%q is passed on as %+v, %v", text, told, err)
		}
	}
}

func TestAWrongDrillIsRefusedWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                     "names no kind",
		"at=1s":                "names no kind",
		"explode":              "must begin with down, drain",
		"down, status=503":     "status=503 is no option of a down drill",
		"down, factor=2":       "applies only to a slow drill",
		"down, for=0s":         "for: ",
		"down, at=-1s":         "at: ",
		"down, at=10":          "at: ",
		"down, replica=-1":     "replica: ",
		"down, for=1s, for=2s": "for",
		"slow, factor=0.5":     "factor: ",
		"slow, factor=NaN":     "factor: ",
		"stall, for=1s":        "duration: must be above 0",
		"reset, status=500":    "does not apply to a reset fault",
		"status, duraton=2s":   "duraton",
	} {
		if _, err := drill.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}
