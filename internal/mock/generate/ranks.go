package generate

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/inferpace/inferpace/internal/mock/engine"
	"github.com/inferpace/inferpace/internal/mock/metrics"
)

// ranksOf returns the lanes of a model, one for each data-parallel rank, given the first.
func (s *Service) ranksOf(first *lane) []*lane {
	from := slices.Index(s.lanes, first)
	return s.lanes[from : from+s.config.Load().Ranks()]
}

// laneFor picks the rank that a request names, or else the least busy. As on vLLM, a header that is no integer names none.
func (s *Service) laneFor(model string, header http.Header) (*lane, error) {
	first, err := s.lane(model)
	if err != nil || s.config.Load().DataParallelSize == 0 {
		return first, err
	}
	ranks := s.ranksOf(first)
	rank, err := strconv.Atoi(header.Get("X-Data-Parallel-Rank"))
	if err != nil {
		return s.leastBusy(ranks), nil //nolint:nilerr // such a header names no rank
	}
	if rank < 0 || rank >= len(ranks) {
		return nil, Errorf(Invalid, "data_parallel_rank %d is out of range [0, %d).", rank, len(ranks))
	}
	return ranks[rank], nil
}

// leastBusy takes equally busy ranks in turn, or requests that arrive together would all see the same one idle.
func (s *Service) leastBusy(ranks []*lane) (best *lane) {
	turn, least := s.rankTurns.Add(1)-1, 0
	for i := range uint64(len(ranks)) {
		l := ranks[(turn+i)%uint64(len(ranks))]
		var stats engine.Stats
		l.loop.Do(func(time.Duration) { stats = l.engine.Stats() })
		if load := stats.Running + stats.Waiting; best == nil || load < least {
			best, least = l, load
		}
	}
	return best
}

// Load is one engine's state, with the tokens of the prompts in its queue.
type Load struct {
	metrics.State
	Rank, WaitingTokens int
	// Throughput is the output tokens in a second, as /metrics has it.
	Throughput float64
}

// Loads returns the load of each engine, model by model and rank by rank.
func (s *Service) Loads() []Load {
	loads := make([]Load, len(s.lanes))
	for i, l := range s.lanes {
		load := Load{State: l.state(), Rank: l.rank}
		load.Throughput = l.metrics.Throughput(load.State)
		l.loop.Do(func(time.Duration) { load.WaitingTokens = l.engine.WaitingTokens() })
		loads[i] = load
	}
	return loads
}

// ObserveBlocks reports every change to the prefix cache of a rank of the first model, under the rules of ObserveSteps.
func (s *Service) ObserveBlocks(rank int, observe func(engine.BlockEvent)) {
	l := s.lanes[rank]
	l.loop.Do(func(time.Duration) { l.engine.ObserveBlocks(observe) })
}

// TensorRTMetrics serves every engine's gauges under the names of trtllm-serve.
func (s *Service) TensorRTMetrics() http.Handler {
	var models []*metrics.Model
	for _, l := range s.lanes {
		models = append(models, l.metrics)
	}
	return metrics.TensorRTHandler(models)
}
