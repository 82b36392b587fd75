package simulate

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/inferpace/inferpace/internal/results/report"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/mockserver/config"
)

const ms = time.Millisecond

// scene is a plan and a server: by default, one request of four tokens at 10 ms each.
type scene struct {
	plan.Plan
	Server
}

func newScene(tb testing.TB, change func(*scene)) scene {
	s := scene{plan.Default(), Server{Config: config.Default(), Fleet: DefaultFleet()}}
	s.Concurrency, s.Requests, s.Warmup, s.OutputTokens, s.Seed, s.Out = 1, 1, 0, new(4), new(uint64(1)), tb.TempDir()
	s.Config.TPS = 100
	change(&s)
	return s
}

func simulated(t *testing.T, change func(*scene)) (record.Run, []record.Request) {
	t.Helper()
	s := newScene(t, change)
	folder, err := Run(t.Context(), s.Plan, s.Server)
	if err != nil {
		t.Fatal(err)
	}
	var requests []record.Request
	for r, err := range folder.Requests() {
		if err != nil {
			t.Fatal(err)
		}
		requests = append(requests, r)
	}
	return folder.Run, requests
}

func TestWhatTheClientSees(t *testing.T) {
	for name, tc := range map[string]struct {
		change  func(*scene)
		events  []float64
		outcome record.Outcome
		e2e     float64
	}{
		"each token":      {func(*scene) {}, []float64{10, 20, 30, 40}, record.Succeeded, 40},
		"a buffer's tail": {func(s *scene) { s.Config.OutputMethod, s.Config.BufferSize = config.OutputBuffer, 3 }, []float64{30, 40}, record.Succeeded, 40},
		"wait":            {func(s *scene) { s.Config.OutputMethod = config.OutputWait }, []float64{40}, record.Succeeded, 40},
		"a whole reply":   {func(s *scene) { s.Stream = false }, []float64{40}, record.Succeeded, 40},
		"a cancellation":  {func(s *scene) { s.CancelRate, s.CancelAfter = 1, 2 }, []float64{10, 20}, record.Cancelled, 20},
		"a timeout":       {func(s *scene) { s.Timeout = 15 * ms }, []float64{10}, record.Failed, 15},
		"a short context": {func(s *scene) { s.Config.MaxModelLen = 100 }, nil, record.Failed, 1},
		"a small pool":    {func(s *scene) { s.Config.KVBlocks = 2 }, nil, record.Failed, 1},
		"speculation": {func(s *scene) {
			s.Config.Batching, s.Config.SpeculativeTokens, s.Config.AcceptanceRate = true, 2, 1
		}, []float64{10, 20}, record.Succeeded, 20},
	} {
		t.Run(name, func(t *testing.T) {
			run, requests := simulated(t, tc.change)
			if r := requests[0]; len(requests) != 1 || !slices.Equal(r.EventsMS, tc.events) || r.Outcome != tc.outcome || r.E2EMS != tc.e2e {
				t.Errorf("%+v", requests)
			}
			if !run.Simulated || !run.Complete {
				t.Errorf("%+v", run)
			}
		})
	}
}

func TestQueuesDelayAndRefuse(t *testing.T) {
	_, requests := simulated(t, func(s *scene) {
		s.Concurrency, s.Batch, s.Requests = 0, 4, 4
		s.Config.MaxNumSeqs, s.Config.MaxQueue, s.Config.QueueTimeout = 1, new(2), 60*ms
	})
	var got [][2]float64
	for _, r := range requests {
		status := 200
		if r.Error != nil {
			status = r.Error.Status
		}
		got = append(got, [2]float64{float64(status), r.E2EMS})
	}
	if want := [][2]float64{{503, 1}, {200, 40}, {503, 60}, {200, 80}}; !slices.Equal(got, want) {
		t.Errorf("statuses and times %v, want %v", got, want)
	}
}

func TestCogIsBusyAndDoesNotQueue(t *testing.T) {
	_, requests := simulated(t, func(s *scene) {
		s.API, s.Concurrency, s.Batch, s.Requests = "cog", 0, 3, 3
		s.Config.Batching, s.Config.MaxNumSeqs = true, 2
	})
	if r := requests[0]; r.Error == nil || r.Error.Kind != record.KindBusy || requests[1].Error != nil || requests[2].Error != nil {
		t.Errorf("%+v", requests)
	}
}

func TestALoadThatIsAlwaysRefusedEnds(t *testing.T) {
	_, requests := simulated(t, func(s *scene) { s.Requests, s.Duration, s.Config.MaxModelLen = 0, 50*ms, 10 })
	if len(requests) != 50 {
		t.Errorf("%d requests", len(requests))
	}
}

func TestEqualSeedsGiveEqualRecords(t *testing.T) {
	with := func(seed uint64) []record.Request {
		_, requests := simulated(t, func(s *scene) {
			s.Concurrency, s.Rate, s.Requests, s.Warmup, s.OutputSpread, s.Seed = 0, 200, 200, 3, 0.5, &seed
			s.Replicas, s.Routing, s.Config.Batching, s.Config.ITLJitter = 3, "least-loaded", true, 0.3
		})
		return requests
	}
	if first := with(7); len(first) != 200 || !reflect.DeepEqual(first, with(7)) || reflect.DeepEqual(first, with(8)) {
		t.Error("the seed does not decide the run")
	}
}

func TestRouting(t *testing.T) {
	cachedAndQueued := func(routing string) (cached, queued int) {
		_, requests := simulated(t, func(s *scene) {
			s.Concurrency, s.Requests, s.OutputSpread, s.Prefixes, s.PrefixTokens = 4, 200, 0.5, 21, 64
			s.Replicas, s.Routing, s.Config.MaxNumSeqs, s.Config.PrefixCache = 4, routing, 1, true
		})
		for _, r := range requests {
			cached += min(1, *r.Tokens.Cached)
			if r.EventsMS[0] > 10 {
				queued++
			}
		}
		return cached, queued
	}
	cachedInTurn, queuedInTurn := cachedAndQueued("round-robin")
	if _, queued := cachedAndQueued("least-loaded"); queued > 0 || queuedInTurn == 0 {
		t.Errorf("%d requests queued on the least loaded, and %d in turn", queued, queuedInTurn)
	}
	if cached, _ := cachedAndQueued("prefix"); cached < 175 || cachedInTurn > 140 {
		t.Errorf("%d requests hit by prefix, and %d in turn", cached, cachedInTurn)
	}
}

func TestOnePrefixStillUsesEveryReplica(t *testing.T) {
	_, requests := simulated(t, func(s *scene) {
		s.Concurrency, s.Requests, s.PrefixTokens, s.Replicas, s.Routing = 100, 100, 64, 4, "prefix"
	})
	served := map[string]int{}
	for _, r := range requests {
		served[r.URL]++
	}
	if len(served) != 4 {
		t.Errorf("%v", served)
	}
}

func TestLaterTurnsAndRepeatedImagesAreCached(t *testing.T) {
	_, turns := simulated(t, func(s *scene) { s.Turns, s.OutputTokens, s.Config.PrefixCache = 3, new(50), true })
	for i, r := range turns[1:] {
		if before := turns[i].Tokens; *r.Tokens.Cached != (before.Input+before.Output-1)/16*16 {
			t.Errorf("turn %d has %d tokens cached, after %+v", i+1, *r.Tokens.Cached, before)
		}
	}
	_, requests := simulated(t, func(s *scene) { s.Requests, s.Images, s.ImageRepeat, s.Config.ImageTime = 10, 1, new(0.5), 100*ms })
	for _, r := range requests {
		if want := float64(110 - 100*r.Asked.RepeatedImages); r.EventsMS[0] != want {
			t.Errorf("TTFT %v with %+v", r.EventsMS[0], r.Asked)
		}
	}
}

func TestAWarningOutsideTheFittedRange(t *testing.T) {
	for concurrency, want := range map[int]string{2: "", 3: "3 requests at once"} {
		run, _ := simulated(t, func(s *scene) {
			s.Concurrency, s.Requests = concurrency, 6
			s.Config.Fitted = &config.Fitted{MaxConcurrency: 2, MinInputTokens: 128, MaxInputTokens: 128, MaxOutputTokens: 9}
		})
		if want == "" && len(run.Warnings) > 0 || want != "" && (len(run.Warnings) != 1 || !strings.Contains(run.Warnings[0].Message, want)) {
			t.Errorf("at concurrency %d: %v", concurrency, run.Warnings)
		}
	}
}

func TestAWarningThatTheConfigsFleetIsLeftOut(t *testing.T) {
	for replicas, want := range map[int]bool{1: false, 4: true} {
		run, _ := simulated(t, func(s *scene) { s.Config.Replicas = replicas })
		warned := len(run.Warnings) == 1 && run.Warnings[0].Code == "fleet_not_simulated"
		if warned != want {
			t.Errorf("with %d replicas in the config: %v", replicas, run.Warnings)
		}
	}
}

func TestAnInterruptedRunIsPartial(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s := newScene(t, func(s *scene) { s.Requests = 1 << 30 })
	go func() {
		for ctx.Err() == nil {
			if _, err := os.Stat(filepath.Join(s.Out, "run.json")); err == nil {
				cancel()
			}
			time.Sleep(ms)
		}
	}()
	if folder, err := Run(ctx, s.Plan, s.Server); !errors.Is(err, context.Canceled) || folder == nil || folder.Run.Complete {
		t.Errorf("%+v, %v", folder, err)
	}
}

// BenchmarkHour is an hour of 25,000 requests of 200 tokens. Run it with -cpu 1.
func BenchmarkHour(b *testing.B) {
	for _, name := range []string{"records", "records and report"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s := newScene(b, func(s *scene) { s.Concurrency, s.Rate, s.Requests, s.OutputTokens = 0, 25000.0/3600, 25000, new(200) })
				if err := s.Config.UsePreset("llama-3.3-70b-2xh100"); err != nil {
					b.Fatal(err)
				}
				folder, err := Run(b.Context(), s.Plan, s.Server)
				if err == nil && name != "records" {
					_, err = report.Write(folder)
				}
				if err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N)*time.Hour.Seconds()/b.Elapsed().Seconds(), "x-real-time")
		})
	}
}
