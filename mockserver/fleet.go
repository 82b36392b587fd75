package mockserver

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/mock/logqueue"
	"github.com/inferpace/inferpace/internal/mock/traces"
	"github.com/inferpace/inferpace/mockserver/config"
)

// Fleet is several mocks in one process, for a router to choose among. They share a vocabulary, the writers,
// one budget of memory and the log. Each has its own ports, engine, caches, metrics, journal and seed.
type Fleet struct {
	replicas []*Server
	logs     *logqueue.Queue // nil with a logger of the caller's
	traces   *traces.Sender  // nil without an endpoint
}

// NewFleet returns the cfg.Replicas replicas of a mock, or one, which listen nowhere yet. Close it when done.
func NewFleet(cfg config.Config, options ...Option) (*Fleet, error) {
	each, err := cfg.EachReplica()
	if err != nil {
		return nil, err
	}
	shared, err := generate.NewShared(context.Background(), cfg)
	if err != nil {
		return nil, err
	}
	log, logs := openLog(cfg.Logging, options)
	f := &Fleet{logs: logs}
	f.traces, err = traces.New(cfg.OTLPEndpoint, log)
	if err != nil {
		f.Close()
		return nil, err
	}
	for _, own := range each {
		replica, err := newReplica(own, shared, log)
		if err != nil {
			f.Close()
			return nil, err
		}
		f.traces.Follow(replica.service)
		f.replicas = append(f.replicas, replica)
	}
	return f, nil
}

// Listen opens the ports of every replica. After an error the fleet is closed.
func (f *Fleet) Listen() error {
	for _, replica := range f.replicas {
		if err := replica.Listen(); err != nil {
			f.Close()
			return err
		}
	}
	return nil
}

// Replicas returns the replicas in order. One can be updated or closed while the others run on.
func (f *Fleet) Replicas() []*Server { return slices.Clone(f.replicas) }

// URLs returns each replica's URL, in order.
func (f *Fleet) URLs() []string {
	urls := make([]string, len(f.replicas))
	for i, replica := range f.replicas {
		urls[i] = replica.URL()
	}
	return urls
}

// Shutdown drains all replicas at once, until ctx ends. Then it closes the fleet.
func (f *Fleet) Shutdown(ctx context.Context) error {
	failures := make([]error, len(f.replicas))
	var draining sync.WaitGroup
	for i, replica := range f.replicas {
		draining.Go(func() { failures[i] = replica.Shutdown(ctx) })
	}
	draining.Wait()
	f.traces.Close()
	f.logs.Close()
	return errors.Join(failures...)
}

// Close ends every request at once.
func (f *Fleet) Close() {
	for _, replica := range f.replicas {
		replica.Close()
	}
	f.traces.Close()
	f.logs.Close()
}
