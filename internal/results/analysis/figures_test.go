package analysis

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/inferpace/inferpace/internal/results/runtest"
	"github.com/inferpace/inferpace/internal/spec/gate"
	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/loadtest/summary"
)

func summarize(t *testing.T, runs ...*runtest.Run) *summary.Summary {
	t.Helper()
	a, err := New(t.Context(), runs[0].Plan.Gates, runtest.Each(len(runs), func(i int) *record.Folder { return runs[i].Write(t) })...)
	if err != nil {
		t.Fatal(err)
	}
	return a.Summary
}

// figures maps names, as gates spell them, to values. NaN stands for not measured.
type figures map[string]float64

func (want figures) check(t *testing.T, s *summary.Summary) {
	t.Helper()
	for name, value := range want {
		figure, err := gate.Find(name)
		if err != nil {
			t.Fatal(err)
		}
		if got := orNaN(figure.Of(s)); math.IsNaN(got) != math.IsNaN(value) || math.Abs(got-value) > 1e-6 {
			t.Errorf("%s = %v, want %v", name, got, value)
		}
	}
}

func TestDefinitions(t *testing.T) {
	absent := math.NaN()
	for name, c := range map[string]struct {
		events []float64
		edit   func(*record.Request)
		want   figures
	}{
		"one event has no gaps": {[]float64{200}, func(r *record.Request) { r.Tokens.Output = 50 },
			figures{"ttft.p50": 200, "itl.count": absent, "tpot.count": absent, "tokens_per_s.p50": 250}},
		"events are not tokens": {[]float64{100, 140, 180}, func(r *record.Request) { r.Tokens.Output = 9 },
			figures{"tokens.output": 9, "tpot.p50": 10, "itl.p50": 40, "itl.count": 2}},
		"late usage does not stretch TPOT": {[]float64{10, 20}, func(r *record.Request) { r.E2EMS = 300 },
			figures{"tpot.p50": 10, "e2e.p50": 300}},
		"a first event of known size": {[]float64{40, 80, 100}, func(r *record.Request) { r.Tokens.Output, r.FirstEventTokens = 10, 4 },
			figures{"tpot.p50": 10}},
		"hidden reasoning": {[]float64{500, 510, 520}, func(r *record.Request) { r.Tokens.Output, r.Tokens.Hidden = 53, 50 },
			figures{"tpot.p50": 10, "tokens.output": 53}},
		"two events of one token": {[]float64{10, 20}, func(r *record.Request) { r.Tokens.Output = 1 }, figures{"tpot.count": absent}},
		"reasoning first": {[]float64{50, 500}, func(r *record.Request) { r.FirstContentMS = new(500.0) },
			figures{"ttft.p50": 50, "first_content.p50": 500}},
		"waiting for a slot": {[]float64{500}, func(r *record.Request) { r.ScheduledMS, r.StartMS = 100, 500 },
			figures{"e2e.p50": 500, "e2e_from_schedule.p50": 900, "send_lag.p50": 400}},
		"no server timings": {[]float64{10, 20}, func(*record.Request) {},
			figures{"server.ttft.p50": absent, "expected.e2e.p50": absent, "overhead.e2e.p50": absent, "time_split.stack": absent}},
		"three clocks": {[]float64{30, 40, 52}, func(r *record.Request) {
			*r = runtest.Timed(*r, 2)
			r.Expected.E2EMS, r.Server.EventsMS = 48, []float64{28, 39, 50}
		}, figures{
			"server.ttft.p50": 28, "server.tokens_per_s.p50": 60, "server.tpot.p50": 11, "server.itl.max": 11, "expected.tpot.p50": 10,
			"overhead.ttft.p50": 2, "overhead.per_token.min": 1, "overhead.per_token.count": 3, "lateness.e2e.p50": 2,
		}},
		"time split": {[]float64{105, 305}, func(r *record.Request) {
			*r = runtest.Timed(*r, 5)
			r.ScheduledMS, r.ConnectMS, r.Server.QueueMS = -7, new(1.0), new(60.0)
		}, figures{
			"time_split.send_lag": 7, "time_split.connect": 1, "time_split.stack": 4, "time_split.queue": 60,
			"time_split.prefill": 40, "time_split.decode": 200, "e2e_from_schedule.mean": 312,
		}},
		"the server counts the prompt": {[]float64{10}, func(r *record.Request) { r.Asked.InputTokens, r.Tokens.Input, r.Tokens.Cached = 100, 113, new(0) },
			figures{"tokens.input": 113, "tokens.input_drift": 13, "tokens.cached_share": 0}},
	} {
		t.Run(name, func(t *testing.T) {
			r := runtest.Success(0, c.events...)
			c.edit(&r)
			c.want.check(t, summarize(t, runtest.New(r)))
		})
	}
}

func TestPercentilesAreNumPys(t *testing.T) {
	s := summarize(t, runtest.New(runtest.Each(10, func(i int) record.Request { return runtest.Success(0, float64(10-i)) })...))
	figures{"e2e.min": 1, "e2e.p50": 5.5, "e2e.p90": 9.1, "e2e.p95": 9.55, "e2e.p99": 9.91, "e2e.max": 10, "e2e.std": math.Sqrt(8.25)}.check(t, s)
}

func TestOverheadIsTakenPerRequest(t *testing.T) {
	s := summarize(t, runtest.New(
		runtest.Timed(runtest.Success(0, 100), 90), runtest.Timed(runtest.Success(0, 50), 1), runtest.Timed(runtest.Success(0, 21), 1),
		runtest.Success(0, 999),
	))
	figures{"overhead.e2e.p50": 1, "overhead.e2e.count": 3, "e2e.count": 4}.check(t, s)
}

func TestOnlySuccessesEnterFigures(t *testing.T) {
	cancelled := runtest.Success(0, 5)
	cancelled.Outcome = record.Cancelled
	run := runtest.New(append(runtest.Each(8, func(int) record.Request { return runtest.Success(0, 100) }),
		cancelled, runtest.Failure(0, 2000, record.KindTimeout, "slow"))...)
	run.Plan.SLOs = []string{"e2e.p50<=100ms", "e2e.p50<0.1s"}
	s := summarize(t, run)
	figures{
		"e2e.count": 8, "e2e.max": 100, "requests.error_rate": 0.1, "requests.cancelled": 1, "throughput.requests_per_s": 4,
		"goodput.requests": 8, "goodput.share": 8.0 / 9,
	}.check(t, s)
	if s.Passed || s.Gates[0].Passed || !s.Gates[1].Passed || s.Gates[2].Passed || s.Requests.Errors["timeout"] != 1 {
		t.Errorf("gates %+v, errors %v", s.Gates, s.Requests.Errors)
	}
}

func TestAnEmptySetIsNotZero(t *testing.T) {
	for name, run := range map[string]*runtest.Run{"all failed": runtest.New(runtest.Failure(0, 1, record.KindConnect, "refused")), "none sent": runtest.New()} {
		run.Plan.MaxErrorRate, run.Plan.SLOs = 1, []string{"ttft.p99<1s"}
		s := summarize(t, run)
		if s.Client != (summary.Client{}) || s.Throughput != (summary.Throughput{}) || s.Passed || s.Gates[1].Value != nil {
			t.Errorf("%s: %+v", name, s)
		}
	}
}

func TestGoodputCountsEachRequest(t *testing.T) {
	run := runtest.New(runtest.Success(0, 10, 20), runtest.Success(0, 10, 1000), runtest.Success(0, 10), runtest.Success(0, 300, 301))
	run.Plan.Goodput, run.Plan.SLOs = []string{"ttft<200ms", "tpot<=10"}, []string{"goodput.share>=50%"}
	s := summarize(t, run)
	figures{"goodput.requests_per_s": 2, "goodput.output_tokens_per_s": 3}.check(t, s)
	if !s.Passed {
		t.Errorf("gates %+v", s.Gates)
	}
}

func TestPlateau(t *testing.T) {
	second := func(start float64) record.Request { return runtest.Success(start, 1000) }
	for name, c := range map[string]struct {
		records []record.Request
		want    figures
	}{
		"drain": {runtest.Each(11, func(i int) record.Request { return second(float64(i / 10 * 1000)) }),
			figures{"throughput.requests_per_s": 5.5, "plateau.requests_per_s": 10, "load.peak_concurrency": 10, "load.mean_concurrency": 5.5}},
		"a slow start": {runtest.Each(11, func(i int) record.Request { return second(float64(i*30 + i/10*700)) }),
			figures{"plateau.start_s": 0.24, "plateau.requests_per_s": (10*0.76 - 0.03) / 0.76}},
		"open loop": {runtest.Each(50, func(i int) record.Request { return second(float64(i * 100)) }),
			figures{"throughput.requests_per_s": 50 / 5.9, "plateau.requests_per_s": 10, "plateau.start_s": 0.9, "load.sent_per_s": 10}},
		"overload": {runtest.Each(200, func(i int) record.Request { return runtest.Success(float64(i*50), float64(100+i*50)) }),
			figures{"throughput.requests_per_s": 10, "plateau.requests_per_s": math.NaN()}},
		"concurrency 10 on one slot": {runtest.Each(30, func(i int) record.Request {
			return runtest.Success(float64(max(0, i-9)*1000), float64(min(i+1, 10)*1000))
		}), figures{"throughput.requests_per_s": 1, "plateau.requests_per_s": 1, "plateau.start_s": 9}},
		"a little more than one slot takes": {runtest.Each(400, func(i int) record.Request {
			return runtest.Success(float64(i*98), float64(i*2+10), float64(i*2+100))
		}), figures{"plateau.requests_per_s": 10}},
		"never steady": {runtest.Each(10, func(i int) record.Request { return second(float64(i * 50)) }), figures{"plateau.duration_s": math.NaN()}},
	} {
		t.Run(name, func(t *testing.T) { c.want.check(t, summarize(t, runtest.New(c.records...))) })
	}
}

func TestThePlateauLeavesOutEveryDrain(t *testing.T) {
	// run has requests of a second at concurrency 10.
	run := func(conversations, turns int, later time.Duration) *runtest.Run {
		run := runtest.New(runtest.Each(conversations*turns, func(i int) record.Request {
			r := runtest.Success(float64(i/turns/10*turns+i%turns)*1000, 1000)
			r.Turn = i % turns
			return r
		})...)
		run.Plan.Turns, run.StartedAt = turns, run.StartedAt.Add(later)
		return run
	}
	staged := run(50, 1, 0)
	staged.Plan.Stages = []string{"5s:rate=1..20"}
	for name, c := range map[string]struct {
		runs          []*runtest.Run
		rate, seconds float64
	}{
		"the last conversation runs alone": {[]*runtest.Run{run(11, 8, 0)}, 10, 8},
		"one round of conversations":       {[]*runtest.Run{run(10, 8, 0)}, 10, 7},
		"a folder that ends early":         {[]*runtest.Run{run(30, 1, 0), run(90, 1, 0)}, 20, 2},
		"a folder that starts late":        {[]*runtest.Run{run(90, 1, 0), run(50, 1, 4*time.Second)}, 20, 4},
		"repeats, each with its own":       {[]*runtest.Run{run(11, 1, 0), run(11, 1, time.Hour)}, 10, 2},
		"other plans that took turns":      {[]*runtest.Run{run(11, 1, 0), run(11, 2, time.Hour)}, math.NaN(), math.NaN()},
		"one stage":                        {[]*runtest.Run{staged}, math.NaN(), math.NaN()},
	} {
		t.Run(name, func(t *testing.T) {
			figures{"plateau.requests_per_s": c.rate, "plateau.duration_s": c.seconds}.check(t, summarize(t, c.runs...))
		})
	}
}

func TestPartsAndBaseline(t *testing.T) {
	request := func(url string, stage int, e2e, overhead float64) record.Request {
		r := runtest.Timed(runtest.Success(0, e2e/2, e2e), overhead)
		r.URL, r.Stage, r.Baseline = url, stage, url == "direct"
		return r
	}
	run := runtest.New(request("b", 0, 100, 8), request("a", 1, 200, 8), request("a", 0, 300, 8), request("direct", 0, 5000, 1))
	run.Plan.Stages = []string{"1s:rate=1", "1s:rate=2"}
	s := summarize(t, run)
	figures{"requests.sent": 3, "e2e.max": 300, "duration_s": 0.3, "baseline.client.e2e.max": 5000, "baseline.added_e2e": 7}.check(t, s)
	if a := s.URLs[0]; len(s.URLs) != 2 || a.Name != "a" || a.Client.E2EMS.P50 != 250 || a.Client.ITLMS.Count != 2 {
		t.Errorf("URLs: %+v", s.URLs)
	}
	if last := s.Stages[1]; last.Name != "1s:rate=2" || last.Client.E2EMS.Max != 200 {
		t.Errorf("stages: %+v", s.Stages)
	}
}

func TestRepeatsBesideScrapedMeans(t *testing.T) {
	run := runtest.New(runtest.Each(10, func(i int) record.Request {
		r := runtest.Success(0, 80)
		r.Asked = record.Asked{InputTokens: 100, Images: 1, PrefixTokens: 50}
		if i < 3 {
			r.EventsMS, r.Asked.RepeatedImages, r.Asked.RepeatedPrefix, r.Tokens.Cached = []float64{20}, 1, true, new(48)
		} else {
			r.Tokens.Cached = new(0)
		}
		return r
	})...)
	// The server had served others before, and restarts before the last reading.
	for _, total := range []record.Total{{Sum: 500, Count: 1000}, {Sum: 502, Count: 1006}, {Sum: 1, Count: 4}} {
		reading := &record.ServerReading{URL: "m", ImageCache: &total, TTFT: &total, Waiting: &total.Sum}
		run.Samples = append(run.Samples, record.Sample{Server: reading})
	}
	s := summarize(t, run)
	figures{
		"images.planned_share": 0.3, "images.hit_rate": 0.3, "images.first_ttft.p50": 80, "images.repeated_ttft.p50": 20,
		"prefixes.planned_share": 0.15, "prefixes.hit_rate": 0.144, "prefixes.repeated_ttft.count": 3, "server.ttft.mean": math.NaN(),
	}.check(t, s)
	if scraped := s.Scraped[0]; *scraped.MeanTTFTMS != 0.3 || *scraped.PeakWaiting != 502 || scraped.MeanE2EMS != nil {
		t.Errorf("scraped: %+v", scraped)
	}
}

func TestPeaksNeedAReadingUnderLoad(t *testing.T) {
	run := runtest.New(runtest.Success(1, 700))
	for _, at := range []float64{-2, 705} {
		run.Samples = append(run.Samples, record.Sample{AtMS: at, Server: &record.ServerReading{Running: new(0.0)}})
	}
	figures{"scraped.0.peak_running": math.NaN()}.check(t, summarize(t, run))
}

func TestHistogramIsWithinATenthOfAPercent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		micros := rapid.SliceOfN(rapid.IntRange(-1e4, 1e9), 1, 200).Draw(t, "microseconds")
		halves := []*histogram{{}, {}}
		values := runtest.Each(len(micros), func(i int) float64 { return float64(micros[i]) / 1e3 })
		for i, value := range values {
			halves[i%2].add(value)
		}
		pooled, exact := pool(halves), Exact(values)
		for rank, want := range values {
			if got := pooled.at(rank); math.Abs(got-want) > math.Abs(want)/1000 {
				t.Fatalf("rank %d is %v, want %v", rank, got, want)
			}
		}
		if pooled.count != exact.count || math.Abs(pooled.mean-exact.mean) > 1e-6 || math.Abs(pooled.std-exact.std) > 0.1 {
			t.Fatalf("pooled %+v, exact %+v", pooled, exact)
		}
	})
}

func TestPeakOutputIsThatOfTheBusiestSecond(t *testing.T) {
	bulk := runtest.Success(1200, 100, 900)
	bulk.Tokens.Output = 8
	a, err := Ended(runtest.New(runtest.Success(100, 500, 1100, 1500), bulk).Write(t))
	if err != nil {
		t.Fatal(err)
	}
	if peak, err := a.PeakOutput(t.Context()); err != nil || orNaN(peak) != 6 {
		t.Errorf("got %v, %v; want 6", orNaN(peak), err)
	}
}
