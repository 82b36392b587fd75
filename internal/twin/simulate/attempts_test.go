package simulate

import (
	"testing"

	"github.com/inferpace/inferpace/internal/results/analysis"
	"github.com/inferpace/inferpace/loadtest/summary"
)

func graded(t *testing.T, change func(*scene)) *summary.Summary {
	t.Helper()
	s := newScene(t, change)
	folder, err := Run(t.Context(), s.Plan, s.Server)
	if err != nil {
		t.Fatal(err)
	}
	a, err := analysis.Ended(folder)
	if err != nil {
		t.Fatal(err)
	}
	return a.Summary
}

// The truth is the engine's own cache, on one server with the blocks of all four.
func TestTheBestCachedShareIsThatOfOneCacheOfTheFleetsSize(t *testing.T) {
	shares := map[float64]bool{}
	for _, blocks := range []int{20, 60, 5000} {
		converse := func(replicas int) *summary.Summary {
			return graded(t, func(s *scene) {
				s.Replicas, s.Config.PrefixCache, s.Config.PrefixCacheBlocks = replicas, true, 4*blocks/replicas
				s.Requests, s.Turns, s.Warmup = 60, 3, 2
				s.InputTokens, s.OutputTokens, s.PrefixTokens, s.Prefixes = new(300), new(20), 200, 12
				s.Concurrency, s.Rate = 0, 10 // in a closed loop requests end at one instant, in no known order
			})
		}
		one, four := converse(1), converse(4)
		truth := *one.Tokens.CachedShare
		shares[truth] = true
		// A turn begins at the instant that the last one ends, and only the engine evicts in between.
		if best := *four.Fleet.BestCachedShare; best < truth-0.002 || best > truth+0.02 || one.Fleet != nil {
			t.Errorf("with %d blocks each, the best share is %v, and one cache hit %v", blocks, best, truth)
		}
		if *four.Fleet.CachedShare != *four.Tokens.CachedShare || *four.Fleet.Attempts != 180 {
			t.Errorf("the replicas hit %v in %d attempts, and the client saw %v", *four.Fleet.CachedShare, *four.Fleet.Attempts, *four.Tokens.CachedShare)
		}
	}
	if len(shares) < 3 {
		t.Errorf("the cache's size made no difference: %v", shares)
	}
}

func TestOnlyARouterThatIgnoresLoadQueuesBesideAnIdleReplica(t *testing.T) {
	for routing, want := range map[string]bool{"round-robin": true, "least-loaded": false} {
		fleet := graded(t, func(s *scene) {
			s.Replicas, s.Routing, s.Config.MaxNumSeqs = 3, routing, 1
			s.Requests, s.Concurrency, s.OutputTokens, s.OutputSpread = 60, 3, new(50), 0.9
		}).Fleet
		if (*fleet.QueuedWhileIdle > 0) != want || fleet.AddedE2EMS != nil || fleet.UnknownRoutes != nil {
			t.Errorf("%s: %d queued in %+v", routing, *fleet.QueuedWhileIdle, fleet)
		}
	}
}

func TestAReplicaThatServedNothingIsListed(t *testing.T) {
	fleet := graded(t, func(s *scene) { s.Replicas = 3 }).Fleet
	if len(fleet.Replicas) != 3 || *fleet.Replicas[2].Attempts != 0 || *fleet.Imbalance != 3 {
		t.Errorf("%+v", fleet)
	}
}

func TestPrefillAndDecodeApartAreTwoAttemptsAndNoRetry(t *testing.T) {
	s := graded(t, func(s *scene) { s.Replicas, s.PrefillReplicas, s.Requests = 3, 1, 30 })
	if *s.Fleet.AttemptsPerRequest != 2 || *s.Fleet.WastedTokens != 0 || s.Fleet.QueuedWhileIdle != nil || s.Fleet.Imbalance != nil || len(s.Warnings) > 0 {
		t.Errorf("%+v, %v", s.Fleet, s.Warnings)
	}
}
