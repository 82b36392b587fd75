package engine

import (
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/mockserver/config"
)

func TestFixedRate(t *testing.T) {
	slow := func(c *config.Timing) { c.TTFT = new(300 * ms) }
	costly := func(c *config.Timing) { c.PrefillTokenTime, c.ImageTime = ms, 40*ms }
	for name, tc := range map[string]struct {
		timing func(*config.Timing)
		s      Sequence
		first  time.Duration
		gap    time.Duration
	}{
		"TTFT is one interval":         {unchanged, Sequence{}, 10 * ms, 10 * ms},
		"of the request's own rate":    {unchanged, Sequence{TPS: 10}, 100 * ms, 100 * ms},
		"a configured TTFT":            {slow, Sequence{}, 300 * ms, 10 * ms},
		"outlasts a request's rate":    {slow, Sequence{TPS: 10}, 300 * ms, 100 * ms},
		"but not a request's TTFT":     {slow, Sequence{TTFT: new(0 * ms)}, 0, 10 * ms},
		"a delay is added":             {slow, Sequence{Delay: 5 * ms}, 305 * ms, 10 * ms},
		"prompts and images cost time": {costly, Sequence{PromptTokens: 25, Images: []uint64{1, 2}}, 115 * ms, 10 * ms},
		"a request's TTFT is exact":    {costly, Sequence{PromptTokens: 25, TTFT: new(ms)}, ms, 10 * ms},
		"attention grows as a square": {
			func(c *config.Timing) { c.PrefillContextTime = ms }, Sequence{PromptTokens: 2000}, 2010 * ms, 10 * ms,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, tc.timing)
			tc.s.OutputTokens = 3
			r.expect(Produced, r.send(tc.s), tc.first, tc.first+tc.gap, tc.first+2*tc.gap)
		})
	}
}

func TestErrorDoesNotAccumulateAndNothingIsEarly(t *testing.T) {
	r := newRig(t, func(c *config.Timing) { c.TPS, c.TTFT = 3000, new(0*ms) })
	s := r.send(Sequence{OutputTokens: 30001})
	r.until(10*time.Second - 1)
	if got := len(r.eventsOf(Produced, s)); got != 30000 {
		t.Fatalf("%d tokens just before the last is due", got)
	}
	r.drain()
	for i, at := range r.times(Produced, s) {
		if late := at*3000 - time.Duration(i)*time.Second; late < 0 || late >= 3000 {
			t.Fatalf("token %d is due at %v", i, at)
		}
	}
}

func TestAbsurdRatesStayInOrder(t *testing.T) {
	r := newRig(t, unchanged)
	r.expect(Produced, r.send(Sequence{OutputTokens: 2, TPS: math.MaxFloat64}), 1, 2)
	r.expect(Produced, r.send(Sequence{OutputTokens: 2, TPS: 1e-300, Delay: math.MaxInt64}), never, never)
}

func TestANewRateHoldsFromTheNextToken(t *testing.T) {
	r := newRig(t, func(c *config.Timing) { c.TPS = 1 })
	follower, own := r.send(Sequence{OutputTokens: 3}), r.send(Sequence{OutputTokens: 2, TPS: 1})
	r.until(1050 * ms)
	if err := r.reconfigure(func(c *config.Timing) { c.TPS = 10 }); err != nil {
		t.Fatal(err)
	}
	r.expect(Produced, follower, 1000*ms, 1100*ms, 1200*ms)
	r.expect(Produced, own, 1000*ms, 2000*ms)
}

func TestJitterHasTheConfiguredMeanAndSpread(t *testing.T) {
	for _, batching := range []bool{false, true} {
		for _, distribution := range random.Distributions() {
			r := newRig(t, func(c *config.Timing) {
				c.Batching, c.JitterDistribution, c.TTFTJitter, c.ITLJitter = batching, distribution, 0.1, 0.2
			})
			var ttfts, gaps []float64
			for seed := range uint64(3000) {
				s := r.send(Sequence{Seed: seed, OutputTokens: 2})
				r.drain()
				at := r.times(Produced, s)
				ttfts, gaps, r.events = append(ttfts, float64(at[0]-s.Arrival)), append(gaps, float64(at[1]-at[0])), nil
			}
			for want, values := range map[float64][]float64{0.1: ttfts, 0.2: gaps} {
				mean, std := stat.MeanStdDev(values, nil)
				if math.Abs(mean/float64(10*ms)-1) > 0.02 || math.Abs(std/mean/want-1) > 0.15 {
					t.Errorf("%s, batching %v: mean %v and spread %.3f, want 10ms and %v", distribution, batching, time.Duration(mean), std/mean, want)
				}
			}
		}
	}
}

func TestJitterDependsOnTheSeedAlone(t *testing.T) {
	schedule := func(neighbours int) []time.Duration {
		r := newRig(t, func(c *config.Timing) { c.TTFTJitter, c.ITLJitter = 0.5, 0.5 })
		for range neighbours {
			r.send(Sequence{Seed: 1, OutputTokens: 9})
		}
		s := r.send(Sequence{Seed: 7, OutputTokens: 9})
		r.drain()
		return r.times(Produced, s)
	}
	if alone, crowded := schedule(0), schedule(5); !slices.Equal(alone, crowded) {
		t.Errorf("alone %v, among others %v", alone, crowded)
	}
}

func TestEachPacedTokenIsAStep(t *testing.T) {
	r := newRig(t, unchanged)
	var steps []Step
	stop := r.ObserveSteps(func(s Step) { steps = append(steps, s) })
	r.send(Sequence{PromptTokens: 7, OutputTokens: 3})
	r.until(20 * ms)
	stop()
	r.drain()
	if want := []Step{{0, 10 * ms, 7, 0}, {10 * ms, 20 * ms, 0, 1}}; !slices.Equal(steps, want) {
		t.Errorf("steps %v, want %v", steps, want)
	}
}

func TestTokensAllocateNothing(t *testing.T) {
	for _, batching := range []bool{false, true} {
		for _, distribution := range random.Distributions() {
			r := newRig(t, func(c *config.Timing) {
				c.Batching, c.PrefixCache, c.ITLJitter, c.JitterDistribution = batching, true, 0.1, distribution
			})
			for range 8 {
				r.sendPrompt(0, 100, 1e6)
			}
			r.until(time.Second)
			if allocs := testing.AllocsPerRun(20, func() {
				r.now += time.Second
				r.Advance(r.now, func(Event) {})
			}); allocs > 0 {
				t.Errorf("%s, batching %v: %v allocations for 800 tokens", distribution, batching, allocs)
			}
		}
	}
}

func BenchmarkToken(b *testing.B) {
	for name, batching := range map[string]bool{"fixed": false, "batching": true} {
		b.Run(name, func(b *testing.B) {
			timing := config.Default().Timing
			timing.Batching = batching
			e := New(timing)
			for i := range time.Duration(256) {
				_ = e.Submit(i, []*Sequence{{Arrival: i, OutputTokens: math.MaxInt32}})
			}
			for tokens := 0; tokens < b.N; {
				wake, _ := e.NextWake()
				e.Advance(wake, func(ev Event) { tokens += ev.Tokens })
			}
		})
	}
}
