package tritonapi

import (
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/wire/kserve"
	"github.com/inferpace/inferpace/internal/wire/timings"
)

// The reasons that Triton sorts failures by.
const (
	rejected = "REJECTED"
	canceled = "CANCELED"
	backend  = "BACKEND"
	other    = "OTHER"
)

// stats is what one model has measured, for both the statistics routes and the metrics.
type stats struct {
	inFlight atomic.Int64

	mu            sync.Mutex
	lastInference time.Time
	// batches holds the successes, by batch size.
	batches  map[int]work
	failures map[string]uint64
	failTime time.Duration
}

// work sums the times of successful requests.
type work struct {
	requests                           uint64
	total, queue, input, infer, output time.Duration
}

func (w work) plus(more work) work {
	return work{
		w.requests + more.requests, w.total + more.total, w.queue + more.queue,
		w.input + more.input, w.infer + more.infer, w.output + more.output,
	}
}

func (s *stats) succeeded(batch int, server timings.Server, input, output time.Duration) {
	e2e, queue := timings.Duration(server.E2EMS), timings.Duration(server.QueueMS)
	// The schedule runs from the arrival, so reading the input is a part of e2e.
	input = min(input, e2e-queue)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.batches == nil {
		s.batches = map[int]work{}
	}
	s.batches[batch] = s.batches[batch].plus(work{1, e2e + output, queue, input, e2e - queue - input, output})
	s.lastInference = time.Now()
}

func (s *stats) failed(err error, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failures == nil {
		s.failures = map[string]uint64{}
	}
	s.failures[reason(err)]++
	s.failTime += took
}

func reason(err error) string {
	switch e := generate.AsError(err); {
	case e.Kind == generate.Gone:
		return canceled
	case e.Status == http.StatusServiceUnavailable, e.Status == http.StatusTooManyRequests:
		return rejected
	case fromModel(err), e.Kind == generate.Injected, e.Kind == generate.Internal:
		return backend
	}
	return other
}

// read returns the statistics, and the failures by their reason.
func (s *stats) read(name string) (*kserve.ModelStatistics, map[string]uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	out := &kserve.ModelStatistics{Name: name, Version: version}
	var all work
	for _, size := range slices.Sorted(maps.Keys(s.batches)) {
		w := s.batches[size]
		all = all.plus(w)
		out.InferenceCount += uint64(size) * w.requests
		out.BatchStats = append(out.BatchStats, &kserve.BatchStatistics{
			BatchSize: uint64(size), ComputeInput: w.sum(w.input), ComputeInfer: w.sum(w.infer), ComputeOutput: w.sum(w.output),
		})
	}
	out.ExecutionCount = all.requests
	if all.requests > 0 {
		out.LastInference = uint64(s.lastInference.UnixMilli())
	}
	out.InferenceStats = &kserve.InferStatistics{
		Success: all.sum(all.total), Fail: &kserve.Duration{Ns: uint64(s.failTime)}, Queue: all.sum(all.queue),
		ComputeInput: all.sum(all.input), ComputeInfer: all.sum(all.infer), ComputeOutput: all.sum(all.output),
		CacheHit: &kserve.Duration{}, CacheMiss: &kserve.Duration{},
	}
	for _, n := range s.failures {
		out.InferenceStats.Fail.Count += n
	}
	return out, maps.Clone(s.failures)
}

func (w work) sum(d time.Duration) *kserve.Duration {
	return &kserve.Duration{Count: w.requests, Ns: uint64(d)}
}
