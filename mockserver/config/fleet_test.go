package config

import (
	"strings"
	"testing"

	"github.com/inferpace/inferpace/internal/settings"
)

func eachReplicaOf(file string) ([]Config, error) {
	c := Default()
	if err := settings.Decode([]byte(file), &c); err != nil {
		return nil, err
	}
	return c.EachReplica()
}

func TestReplicasCountUpAndDiffer(t *testing.T) {
	each, err := eachReplicaOf(`
replicas: 3
replica_name: pod
port: 9000
grpc_port: 9003
admin_port: 0
seed: 7
models: [{model: a}, {model: b, tps: 80}]
per_replica:
  - {replica: 2, tps: 10, fault: ['status=503, probability=0.5']}
  - replica=1, max-num-seqs=4
`)
	if err != nil {
		t.Fatal(err)
	}
	first, second, last := each[0], each[1], each[2]
	if last.ReplicaName != "pod-2" || last.Port != 9002 || *last.GRPCPort != 9005 || *last.AdminPort != 0 || *first.GRPCPort != 9003 {
		t.Errorf("%s listens on %d, %d and %d", last.ReplicaName, last.Port, *last.GRPCPort, *last.AdminPort)
	}
	if first.Seed != 7 || second.Seed == 7 || second.Seed == last.Seed {
		t.Errorf("seeds %d, %d and %d", first.Seed, second.Seed, last.Seed)
	}
	if last.Models[0].TPS != 10 || last.Models[1].TPS != 10 || len(last.Faults) != 1 || second.Models[1].MaxNumSeqs != 4 {
		t.Errorf("a replica's own settings were lost: %+v, %+v", second, last)
	}
	if first.Models[1].TPS != 80 || first.Models[1].MaxNumSeqs != 0 || len(second.Faults) != 0 {
		t.Errorf("a replica's own settings reached another: %+v, %+v", first, second)
	}
}

func TestAFleetThatCannotRunIsRefused(t *testing.T) {
	for file, want := range map[string]string{
		"{replicas: -1}":                 "replicas: must be from 1 to",
		"{replicas: 100000}":             "replicas: must be from 1 to",
		"{replicas: 4, grpc_port: 8003}": "8003 for replica-3, which overlaps the grpc port of replica-0",
		"{replicas: 4, port: 65534}":     "past the last port",
		"{per_replica: [{replica: 0}]}":  "set --replicas too",

		"{replicas: 2, per_replica: [{replica: 2, tps: 1}]}":                  "per_replica.0.replica: must be the number of a replica, from 0 to 1",
		"{replicas: 2, per_replica: [{tps: 1}]}":                              "per_replica.0.replica: must be the number",
		"{replicas: 2, per_replica: [{replica: 1, tsp: 1}]}":                  "did you mean tps?",
		"{replicas: 2, per_replica: [{replica: 1, tps: 0}]}":                  "per_replica.0.tps: must be above 0",
		"{replicas: 2, per_replica: [{replica: 1, max_held_bytes: 1}]}":       "one setting for the whole fleet",
		"{replicas: 2, per_replica: [{replica: 1, replica_name: replica-0}]}": "a name of its own",
	} {
		if _, err := eachReplicaOf(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}
