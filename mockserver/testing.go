package mockserver

import (
	"github.com/inferpace/inferpace/mockserver/config"
)

// TestingT is the part of testing.TB that StartTest needs.
type TestingT interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// StartTest starts a mock on a free loopback port, with the default settings and then each change.
// It stops when the test ends.
func StartTest(t TestingT, changes ...func(*config.Config)) *Server {
	t.Helper()
	s, err := New(testConfig(0, changes))
	if err == nil {
		t.Cleanup(s.Close)
		err = s.Listen()
	}
	if err != nil {
		t.Fatalf("starting the mock: %v", err)
	}
	return s
}

// StartTestFleet is StartTest for a fleet: each replica gets a free loopback port.
// To make one differ, set PerReplica, or call its Update.
func StartTestFleet(t TestingT, replicas int, changes ...func(*config.Config)) *Fleet {
	t.Helper()
	f, err := NewFleet(testConfig(replicas, changes))
	if err == nil {
		t.Cleanup(f.Close)
		err = f.Listen()
	}
	if err != nil {
		t.Fatalf("starting the fleet: %v", err)
	}
	return f
}

func testConfig(replicas int, changes []func(*config.Config)) config.Config {
	cfg := config.Default()
	cfg.Port, cfg.Replicas = 0, replicas
	for _, change := range changes {
		if change != nil {
			change(&cfg)
		}
	}
	return cfg
}
