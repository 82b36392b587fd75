package loadtest_test

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/mockserver/config"
)

// These tests run on the real clock, so they assert order, counts and lower bounds.
// Upper bounds are in lateness_test.go, and exact times in internal/tester/bench.

func TestEveryAPIGivesThreeClocks(t *testing.T) {
	onAPIs(t, mockAPIs(), func(t *testing.T, api string) {
		p := planOn(t, api, atOnce)
		p.Warmup = 1
		s := mustRun(t, p)
		if !s.Passed || s.Partial || s.Requests.Succeeded != 4 || s.Tokens.Output != 16 {
			t.Errorf("%+v, %d tokens, failures %v", s.Requests, s.Tokens.Output, s.Failures)
		} else if s.Expected.E2EMS == nil || s.Server.E2EMS == nil || s.Overhead.E2EMS == nil {
			t.Errorf("a clock is missing: %+v %+v", s.Expected, s.Server)
		}
	})
}

func TestWaitingForASlotIsTimed(t *testing.T) {
	onAPIs(t, everyAPI(), func(t *testing.T, api string) {
		p := planOn(t, api, func(*http.Request, string) int { time.Sleep(50 * time.Millisecond); return 0 })
		p.Rate, p.Arrival, p.Concurrency, p.Requests = 100, "constant", 1, 3
		s := mustRun(t, p)
		for i, r := range records(t, p.Out) {
			if r.ScheduledMS != float64(10*i) || r.SlotWaitMS < float64(40*i) || r.StartMS+0.002 < r.ScheduledMS+r.SlotWaitMS {
				t.Errorf("request %d: scheduled at %v ms, waited %v, started at %v", i, r.ScheduledMS, r.SlotWaitMS, r.StartMS)
			}
		}
		if longest := s.Client.E2EFromScheduleMS.Max; longest < 130 {
			t.Errorf("the last request took %v ms from its schedule, want 130 or more", longest)
		}
	})
}

func TestNoLibraryDefaultCapsTheLoad(t *testing.T) {
	onAPIs(t, everyAPI(), func(t *testing.T, api string) {
		for name, shape := range map[string]func(*plan.Plan){
			"concurrency": func(p *plan.Plan) { p.Concurrency = 300 },
			"waves":       func(p *plan.Plan) { p.Batch = 300 },
			"rate":        func(p *plan.Plan) { p.Rate = 10_000 },
		} {
			if name != "concurrency" && api != "openai-chat" {
				continue // a cap would be in the API's transport, whatever the shape
			}
			var arrived atomic.Int32
			all := make(chan struct{})
			p := planOn(t, api, func(r *http.Request, _ string) int {
				if arrived.Add(1) == 300 {
					close(all)
				}
				select {
				case <-all:
				case <-r.Context().Done():
				}
				return 0
			})
			p.Requests, p.Timeout = 300, time.Minute
			shape(&p)
			if s := mustRun(t, p); s.Requests.Succeeded != 300 || s.Load.PeakConcurrency != 300 {
				t.Errorf("%s: %d succeeded, %d at once, failures %v", name, s.Requests.Succeeded, s.Load.PeakConcurrency, s.Failures)
			}
		}
	})
}

func TestArrivalsDoNotDrift(t *testing.T) {
	t.Parallel()
	p := smallPlan(t, startChat(t, atOnce))
	p.Rate, p.Arrival, p.Duration, p.Requests = 2000, "constant", 2*time.Second, 0
	s := mustRun(t, p)
	if s.Requests.Sent != 4000 || s.Load.SentPerS == nil || s.Client.SendLagMS.Min < 0 {
		t.Errorf("%d sent at %v a second, with a send lag from %v ms", s.Requests.Sent, s.Load.SentPerS, s.Client.SendLagMS.Min)
	}
}

func TestLoadFlowsOnFromWarmUp(t *testing.T) {
	onAPIs(t, everyAPI(), func(t *testing.T, api string) {
		// Only one warm-up request is answered until a measured one arrives: a tester that drained would time out.
		var warmups atomic.Int32
		flowing := make(chan struct{})
		flow := sync.OnceFunc(func() { close(flowing) })
		p := planOn(t, api, func(r *http.Request, _ string) int {
			if !isWarmup(r) {
				flow()
			} else if warmups.Add(1) > 1 {
				select {
				case <-flowing:
				case <-r.Context().Done():
					t.Error("the load waited for the warm-up to drain")
				}
			}
			return 0
		})
		p.Concurrency, p.Warmup, p.Requests, p.Timeout = 8, 8, 16, time.Minute
		if s := mustRun(t, p); s.Requests.Sent != 16 || warmups.Load() != 8 {
			t.Errorf("%d measured and %d warm-up requests", s.Requests.Sent, warmups.Load())
		}
	})
}

func TestWithoutWarmUpOnlyMeasuredRequestsAreSent(t *testing.T) {
	onAPIs(t, everyAPI(), func(t *testing.T, api string) {
		var seen atomic.Int32
		mustRun(t, planOn(t, api, func(*http.Request, string) int { seen.Add(1); return 0 }))
		if seen.Load() != 4 {
			t.Errorf("the server saw %d requests, want 4", seen.Load())
		}
	})
}

// Only these APIs tell a cached share.
func TestPromptsAreNeverSharedByAccident(t *testing.T) {
	onAPIs(t, []string{"openai-chat", "openai-completions", "openai-responses", "sglang"}, func(t *testing.T, api string) {
		cached := planOn(t, api, atOnce, func(c *config.Config) { c.PrefixCache = true })
		for name, edit := range map[string]func(*plan.Plan, int){
			"the same command twice": func(*plan.Plan, int) {},
			"two shards":             func(p *plan.Plan, i int) { p.Seed, p.Shard = new(uint64(7)), plan.Shard{Index: i, Count: 2} },
		} {
			for i := range 2 {
				p := cached
				p.Out = t.TempDir()
				p.Concurrency, p.Requests, p.Warmup, p.InputTokens = 2, 8, 2, new(64)
				edit(&p, i)
				if share := mustRun(t, p).Tokens.CachedShare; share == nil || *share != 0 {
					t.Errorf("%s: run %d has a cached share of %v", name, i, share)
				}
			}
		}
		p := cached
		p.Concurrency, p.InputTokens, p.PrefixTokens = 1, new(64), 48
		if share := *mustRun(t, p).Tokens.CachedShare; share < 0.4 {
			t.Errorf("a prefix that was asked for gave a cached share of %v", share)
		}
	})
}

func TestTheServersPromptCountIsUsed(t *testing.T) {
	p := smallPlan(t, startChat(t, atOnce))
	p.InputTokens = new(100)
	if tokens := mustRun(t, p).Tokens; tokens.Input != 4*113 || *tokens.InputDrift != 13 {
		t.Errorf("%d input tokens, drift %v", tokens.Input, *tokens.InputDrift)
	}
}

func TestTheServersPromptCountIsUsedOnEveryAPI(t *testing.T) {
	onAPIs(t, everyAPI(), func(t *testing.T, api string) {
		p := planOn(t, api, atOnce, func(c *config.Config) { c.Tokenizer = "../testdata/tokenizers/gpt2.json" })
		tokens := mustRun(t, p).Tokens
		if tokens.InputDrift == nil || *tokens.InputDrift <= 0 || float64(tokens.Input) != 4*(32+*tokens.InputDrift) {
			t.Errorf("on a server with a smaller vocabulary: %d input tokens, drift %v", tokens.Input, tokens.InputDrift)
		}
	})
}

func TestTurnsCarryTheRealReplies(t *testing.T) {
	onAPIs(t, mockAPIs(), func(t *testing.T, api string) {
		p := planOn(t, api, atOnce)
		p.Requests, p.Turns, p.ThinkTime, p.SaveText = 1, 3, 20*time.Millisecond, true
		mustRun(t, p)
		turns := records(t, p.Out)
		if len(turns) != 3 {
			t.Fatalf("%d records", len(turns))
		}
		for i, r := range turns[1:] {
			before := turns[i]
			if before.Reply == "" || !strings.Contains(r.Prompt, "assistant: "+before.Reply) || r.Tokens.Input <= before.Tokens.Input+32 {
				t.Errorf("turn %d lacks the reply %q:\n%s", r.Turn, before.Reply, r.Prompt)
			}
			if pause := r.StartMS - before.StartMS - before.E2EMS; pause < 19.99 {
				t.Errorf("turn %d came %v ms after the reply", r.Turn, pause)
			}
		}
	})
}

func TestCancelledRequestsAreNeitherSuccessesNorErrors(t *testing.T) {
	onAPIs(t, mockAPIs(), func(t *testing.T, api string) {
		p := planOn(t, api, atOnce)
		p.Requests, p.CancelRate, p.CancelAfter, p.OutputTokens = 20, 0.25, 2, new(50)
		if s := mustRun(t, p); s.Requests.Cancelled != 5 || s.Requests.Succeeded != 15 || !s.Passed {
			t.Errorf("%+v, failures %v", s.Requests, s.Failures)
		}
		for _, r := range records(t, p.Out) {
			if r.Outcome == record.Cancelled && len(r.EventsMS) != 2 || r.Prompt != "" {
				t.Errorf("request %d was cancelled after %d events, with the prompt %q saved", r.Index, len(r.EventsMS), r.Prompt)
			}
		}
	})
}

func TestEachURLAndTheBaselineHaveTheirOwnFigures(t *testing.T) {
	p := smallPlan(t, startMock(t), startMock(t))
	p.BaselineURL, p.Requests = startMock(t), 10
	s := mustRun(t, p)
	if s.Requests.Sent != 10 || len(s.URLs) != 2 || s.URLs[0].Requests.Sent != 5 || s.Baseline == nil || s.Baseline.Requests.Sent != 10 {
		t.Errorf("%d sent; URLs %+v; baseline %+v", s.Requests.Sent, s.URLs, s.Baseline)
	}
}

func TestNothingIsMeasuredBeforeTheStartTime(t *testing.T) {
	p := smallPlan(t, startMock(t))
	p.StartAt = time.Now().Add(200 * time.Millisecond).UTC()
	mustRun(t, p)
	run := openRun(t, p.Out).Run
	if first := records(t, p.Out)[0]; run.StartedAt.Before(p.StartAt.Add(-time.Millisecond)) || first.StartMS < 0 || !run.Plan.StartAt.Equal(p.StartAt) {
		t.Errorf("asked for %v and saved %v; started at %v, the first request %v ms later", p.StartAt, run.Plan.StartAt, run.StartedAt, first.StartMS)
	}
}

func TestMetricsAreReadAroundTheMeasuredPart(t *testing.T) {
	p := smallPlan(t, startMock(t))
	p.Warmup, p.Concurrency, p.OutputTokens = 1, 1, new(150)
	mustRun(t, p)
	var counts []float64
	watched := false
	for sample, err := range openRun(t, p.Out).Samples() {
		if err != nil {
			t.Fatal(err)
		} else if sample.Server != nil {
			counts = append(counts, sample.Server.TTFT.Count)
		}
		watched = watched || sample.Tester != nil
	}
	if len(counts) < 2 || counts[0] != 1 || counts[len(counts)-1] != 5 || !watched {
		t.Errorf("the server had begun %v replies, want 1 at first and 5 at last; the tester was watched: %v", counts, watched)
	}
}
