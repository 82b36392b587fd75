package gate

import (
	"testing"

	"github.com/inferpace/inferpace/loadtest/summary"
)

func TestAFleetsFiguresCanBeNamed(t *testing.T) {
	s := &summary.Summary{Fleet: &summary.Fleet{
		Replicas:      []summary.Replica{{}, {Refused: new(7), QueueMS: &summary.Figure{P99: 30}}},
		UnknownRoutes: map[string]int{"GET /a": 2, "GET /b": 3},
	}}
	for name, want := range map[string]*float64{
		"fleet.replicas.1.refused": new(7.0), "fleet.replicas.1.queue.p99": new(30.0), "fleet.unknown_routes": new(5.0),
		"fleet.replicas.0.refused": nil, "fleet.replicas.2.refused": nil, "fleet.wasted_tokens": nil,
	} {
		figure, err := Find(name)
		if err != nil {
			t.Fatal(err)
		}
		if got := figure.Of(s); (got == nil) != (want == nil) || got != nil && *got != *want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
}
