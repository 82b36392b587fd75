package simulate

import (
	"io"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/inferpace/inferpace/internal/results/report"
	"github.com/inferpace/inferpace/internal/tester/repeat"
)

func TestApartPrefillIsPaidOnceAndTheTransferForEachToken(t *testing.T) {
	_, requests := simulated(t, func(s *scene) {
		s.Replicas, s.PrefillReplicas = 2, 1
		s.Config.PrefillTokenTime, s.Config.TransferTokenTime = ms, ms/10
		// The pool holds one prompt, so a later request runs only if the earlier one's blocks were freed.
		s.InputTokens, s.Requests, s.Config.KVBlocks = new(100), 2, 10
	})
	for _, r := range requests {
		want := 10 + 1.1*float64(r.Tokens.Input) + 10
		if len(r.EventsMS) != 4 || math.Abs(r.EventsMS[0]-want) > 0.01 || r.URL != "replica-1" {
			t.Errorf("%s sent events at %v, want four from %v", r.URL, r.EventsMS, want)
		}
	}
}

func TestApartNoPrefillStallsAStream(t *testing.T) {
	longestGap := func(prefills int) (longest float64) {
		_, requests := simulated(t, func(s *scene) {
			s.Replicas, s.PrefillReplicas = 2, prefills
			s.Config.Batching, s.Config.PrefillTokenTime = true, ms
			s.Concurrency, s.Rate, s.Requests, s.InputTokens, s.OutputTokens = 0, 5, 20, new(100), new(50)
		})
		for _, r := range requests {
			for i, at := range r.EventsMS[1:] {
				longest = max(longest, at-r.EventsMS[i])
			}
		}
		return longest
	}
	if together, apart := longestGap(0), longestGap(1); together < 100 || apart > 10.01 {
		t.Errorf("the longest gap is %v ms together and %v ms apart", together, apart)
	}
}

// A replica has one slot. A prefill takes about 320 ms of it and a decode 100, so at 8 a second only 3 + 1 can keep up.
func TestTheBestSplitFollowsTheWork(t *testing.T) {
	s := newScene(t, func(s *scene) {
		s.Replicas, s.Config.MaxNumSeqs, s.Config.TTFT = 4, 1, new(320*time.Millisecond)
		s.Concurrency, s.Rate, s.Arrival, s.Requests, s.InputTokens, s.OutputTokens = 0, 8, "constant", 200, new(8), new(10)
	})
	splits, err := EachSplit(t.Context(), s.Plan, s.Server, repeat.Default(), io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	if best := report.RankSplits(splits.Runs).Best; best == nil || *best != 0 {
		t.Errorf("without stalls, replicas that do both save the transfer, but the best is %v", best)
	}
	runs := slices.Clone(splits.Runs)
	runs[0].Passed = false
	if best := report.RankSplits(runs).Best; best == nil || *best != 3 {
		t.Errorf("the best split apart is %v, want 3", best)
	}
}
