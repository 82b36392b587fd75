package analysis

import (
	"testing"

	"github.com/inferpace/inferpace/loadtest/record"
)

func TestStartedFleetsDifferByTheirSizeAndNotByTheirPorts(t *testing.T) {
	fleet := func(urls ...string) record.Run {
		run := record.Run{Backend: &record.Backend{Name: "mock"}}
		run.Plan.ReplicaURLs, run.Plan.AdminURLs = urls, urls
		return run
	}
	two := fleet("http://127.0.0.1:1", "http://127.0.0.1:2")
	if found := PlanDifferences(two, fleet("http://127.0.0.1:3", "http://127.0.0.1:4")); len(found) > 0 {
		t.Errorf("equal fleets differ in %v", found)
	}
	if found := PlanDifferences(two, fleet("http://127.0.0.1:1")); len(found) != 1 || found[0].Key != "replicas" {
		t.Errorf("two replicas and one differ in %v", found)
	}
}
