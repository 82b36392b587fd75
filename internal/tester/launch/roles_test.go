package launch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/inferpace/inferpace/loadtest/record"
)

func TestAGatewayIsToldItsWorkersByRole(t *testing.T) {
	replicas := []record.ReplicaAddress{
		{URL: "http://a:1", Role: "prefill"}, {URL: "http://a:2", Role: "prefill"}, {URL: "http://a:3", Role: "decode"},
	}
	for command, want := range map[string]string{
		"r --pd --prefill {prefill} {bootstrap_port} --decode {decode}": "r --pd --prefill http://a:1 1 --prefill http://a:2 2 --decode http://a:3",
		"r --pd --prefill={prefill} --port {port}":                      "r --pd --prefill=http://a:1 --prefill=http://a:2 --port {port}",
		"r --decode {decode} {bootstrap_port}":                          "right after {prefill}",
	} {
		filled, err := GatewayCommand(strings.Fields(command)).WithRoles(replicas)
		if got := strings.Join(filled, " "); got != want && !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s became %q, %v", command, got, err)
		}
	}
	if _, err := (GatewayCommand{"r", "{prefill}"}).WithRoles(nil); !strings.Contains(fmt.Sprint(err), "--prefill-replicas") {
		t.Errorf("without roles: %v", err)
	}
}
