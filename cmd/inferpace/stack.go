package main

import (
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/spec/bound"
	"github.com/inferpace/inferpace/internal/tester/bench"
	"github.com/inferpace/inferpace/internal/tester/launch"
	"github.com/inferpace/inferpace/internal/tester/vary"
	"github.com/inferpace/inferpace/loadtest/plan"
)

// stack is what bench and sweep start beside a backend.
type stack struct {
	Gateway string `yaml:"gateway,omitempty" env:"GATEWAY" secret:"true" help:"command of a router to start and to load, with {port} for its port and {workers} for the replicas' URLs; it is split into words, and no shell runs it"`
	Vary    string `yaml:"vary,omitempty" env:"VARY" help:"test each value of a name, as in policy=a,b,c, with {policy} replaced in --gateway and the backend's arguments"`

	// choice is the value of Vary that is being tested.
	choice vary.Choice
}

// launch returns what to start, which is nothing for a plan whose servers all run already.
// names and serverArgs are the command's arguments before and after --. replicas counts only if it was given.
func (s stack) launch(names, serverArgs []string, replicas int, p plan.Plan, binding *settings.Binding) (*bench.Launch, error) {
	isFleet, hasGateway := binding.Given("replicas"), binding.Given("gateway")
	switch {
	case !isFleet && !hasGateway:
		return findBackend(names, serverArgs, p.URLs, binding)
	case isFleet && (len(p.ReplicaURLs) > 0 || len(p.URLs) > 0 && !hasGateway):
		return nil, settings.Invalid("replicas", "starts a fleet of mocks; for one that is running, drop it and repeat --replica-url")
	}
	l := &bench.Launch{APIChosen: binding.Given("api")}
	var err error
	if len(p.ReplicaURLs) == 0 || len(names)+len(serverArgs) > 0 {
		l, err = findBackend(names, serverArgs, nil, binding)
		if err != nil {
			return nil, err
		}
	}
	if !isFleet {
		replicas = 1
	}
	if err := settings.Between("replicas", replicas, 1, bound.Replicas); err != nil {
		return nil, err
	}
	if l.Backend != nil && l.Backend.Name() == "mock" {
		l.Backend = launch.MockFleet(replicas)
	} else if isFleet {
		return nil, settings.Invalid("replicas", "starts mocks only: start each %s yourself, and repeat --replica-url", l.Backend.Name())
	}
	if !hasGateway {
		return l, nil
	}
	words, err := launch.SplitGateway(s.Gateway)
	l.Gateway = s.choice.Fill(words)
	return l, err
}
