package analysis

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/inferpace/inferpace/internal/results/runtest"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// healthy is 40 streams of 64 tokens, 10 ms apart, each changed by edit.
func healthy(edit func(*record.Request)) *runtest.Run {
	return runtest.New(runtest.Each(40, func(i int) record.Request {
		r := runtest.Timed(runtest.Success(float64(i*25), runtest.Even(64, 20, 10)...), 0.2)
		r.Asked = record.Asked{InputTokens: 100, OutputTokens: 64}
		edit(&r)
		return r
	})...)
}

// expectMessage wants exactly one message, as "code: words in it", or none if want is empty.
func expectMessage(t *testing.T, got []summary.Message, want string) {
	t.Helper()
	code, words, _ := strings.Cut(want, ": ")
	if want == "" && len(got) == 0 || len(got) == 1 && got[0].Code == code && strings.Contains(got[0].Message, words) {
		return
	}
	t.Errorf("got %q, want %q", got, want)
}

func retime(arrival func(ms float64) float64) func(*record.Request) {
	return func(r *record.Request) {
		for i, ms := range r.EventsMS {
			r.EventsMS[i] = arrival(ms) + float64(i)*0.01
		}
		r.E2EMS = r.EventsMS[len(r.EventsMS)-1]
	}
}

func TestWarningsOnRecords(t *testing.T) {
	held := retime(func(float64) float64 { return 651 })
	for name, c := range map[string]struct {
		edit func(*record.Request)
		want string
	}{
		"healthy":           {func(*record.Request) {}, ""},
		"a plain delay":     {retime(func(ms float64) float64 { return ms + 400 }), ""},
		"held to the end":   {held, "buffered_stream: 64 pieces arrived as 1."},
		"flushed in blocks": {retime(func(ms float64) float64 { return math.Ceil(ms/100) * 100 }), "buffered_stream: Something between"},
		"merged":            {func(r *record.Request) { r.EventsMS = runtest.Even(16, 50, 40) }, "buffered_stream: arrived as 16"},
		"held, timings stripped": {func(r *record.Request) { held(r); r.Server, r.Expected = nil, nil },
			"buffered_stream: The server, or something in front"},
		"held, real backend": {func(r *record.Request) { held(r); r.Server.Writes, r.Expected = 0, nil }, "buffered_stream: Something between"},
		"the mock's buffer":  {func(r *record.Request) { r.EventsMS, r.Server.Writes = runtest.Even(16, 50, 40), 16 }, ""},
		"the mock's wait":    {func(r *record.Request) { held(r); *r = runtest.Timed(*r, 0.2); r.Server.Writes = 1 }, ""},
		"a whole reply":      {func(r *record.Request) { r.EventsMS, r.Streamed = []float64{650}, false }, ""},
		"too fast to keep apart": {func(r *record.Request) {
			retime(func(ms float64) float64 { return math.Ceil(ms / 100) })(r)
			*r = runtest.Timed(*r, 0.2)
		}, ""},
		"changed text": {func(r *record.Request) { r.TextHash, r.Server.TextHash = "a", "b" }, "changed_text: 40 of 40"},
		"dropped text": {func(r *record.Request) {
			r.TextHash, r.Server.TextHash, r.Server.EventsMS, r.EventsMS = "a", "b", r.EventsMS, r.EventsMS[1:]
		}, "dropped_text: 40 of 40"},
		"short":             {func(r *record.Request) { r.Asked.OutputTokens = 500 }, "short_output: 64 tokens of 500"},
		"another tokenizer": {func(r *record.Request) { r.Tokens.Output, r.Tokens.OutputSource = 60, record.FromTokenizer }, ""},
		"drift":             {func(r *record.Request) { r.Tokens.Input = 113 }, "prompt_drift: counted 113"},
		"images add tokens": {func(r *record.Request) { r.Tokens.Input, r.Asked.Images = 700, 1 }, ""},
		"a late mock":       {func(r *record.Request) { r.Expected.E2EMS -= 30 }, "server_late: 30.0 ms"},
		"a stall of the machine": {func(r *record.Request) {
			if r.StartMS < 200 {
				held(r)
				r.Expected.E2EMS -= 100
			}
		}, "server_late: p95"},
		"late sends": {func(r *record.Request) { r.ScheduledMS -= 40 }, "client_saturated: CPU"},
		"a cap":      {func(r *record.Request) { r.ScheduledMS, r.SlotWaitMS = r.StartMS-400, 400 }, "load_capped: 400 ms"},
		"no descriptors": {func(r *record.Request) { *r = runtest.Failure(0, 1, record.KindClient, "socket: too many open files") },
			"client_saturated: ulimit -n"},
	} {
		t.Run(name, func(t *testing.T) { expectMessage(t, summarize(t, healthy(c.edit)).Warnings, c.want) })
	}
}

func TestTheResourceOfAFailureChoosesTheAdvice(t *testing.T) {
	for _, c := range []struct {
		resource      record.Resource
		message, want string
	}{
		{record.ResourceDescriptors, "no ports are to blame", "ulimit -n"},
		{record.ResourcePorts, "no descriptor is to blame", "ip_local_port_range"},
		// The first release recorded no resource.
		{"", "the tester ran out of file descriptors: raise ulimit -n, or lower the load", "ulimit -n"},
		{"", "the tester ran out of local ports: widen the ephemeral port range, or use --http2", "ip_local_port_range"},
		{"", "the tester ran out of ports or memory for sockets: lower the load", "ip_local_port_range"},
	} {
		run := healthy(func(r *record.Request) {
			*r = runtest.Failure(0, 1, record.KindClient, c.message)
			r.Error.Resource = c.resource
		})
		expectMessage(t, summarize(t, run).Warnings, "client_saturated: "+c.want)
	}
}

func TestSaturationNamesTheLimit(t *testing.T) {
	for want, reading := range map[string]record.TesterReading{
		"":                                  {CPU: new(0.5), LagMS: 0.1, Descriptors: 50, DescriptorLimit: 1024},
		"client_saturated: 98% of its CPU":  {CPU: new(0.98)},
		"client_saturated: 30.0 ms late":    {CPU: new(0.1), LagMS: 30},
		"client_saturated: 1024 file descr": {Descriptors: 1020, DescriptorLimit: 1024},
		"client_saturated: local ports":     {Ports: 28000, PortLimit: 28232},
	} {
		run := healthy(func(*record.Request) {})
		run.Samples = runtest.Each(4, func(i int) record.Sample { return record.Sample{AtMS: float64(100 + i), Tester: &reading} })
		expectMessage(t, summarize(t, run).Warnings, want)
	}
}

func TestServerTimeThatShowsAsOverheadIsNamed(t *testing.T) {
	for scrapedTTFT, want := range map[float64]string{22: "", 190: "server_time_in_overhead: About 170 ms of the mean TTFT overhead of 200", 900: ""} {
		run := healthy(func(r *record.Request) { retime(func(ms float64) float64 { return ms + 200 })(r); r.Expected = nil })
		for _, count := range []float64{0, 80} { // half are of other clients
			run.Samples = append(run.Samples, record.Sample{Server: &record.ServerReading{TTFT: &record.Total{Sum: count * scrapedTTFT, Count: count}}})
		}
		expectMessage(t, summarize(t, run).Warnings, want)
	}
}

func TestFewSamples(t *testing.T) {
	expectMessage(t, summarize(t, runtest.New(runtest.Success(0, 1))).Warnings, "few_samples: Only 1 request")
	run := healthy(func(*record.Request) {})
	run.Plan.SLOs = []string{"ttft.p95<1s", "itl.p99<1s", "ttft.p99<1s"}
	expectMessage(t, summarize(t, run).Warnings, "few_samples: ttft.p99<1s rests on 40")
}

func TestCancellationsThatNeverCameAreNamed(t *testing.T) {
	run := healthy(func(*record.Request) {})
	run.Plan.CancelRate = 0.1
	expectMessage(t, summarize(t, run).Warnings, "not_cancelled: 0 of 4")
	for i := range 4 {
		run.Requests[i].Outcome = record.Cancelled
	}
	expectMessage(t, summarize(t, run).Warnings, "")
}

func TestNotes(t *testing.T) {
	queued := summarize(t, healthy(func(r *record.Request) { r.Server.Source, r.Server.IncludesQueue = "llama.cpp", false }))
	expectMessage(t, queued.Notes, QueueInOverhead+": llama.cpp")
	halved := summarize(t, healthy(func(r *record.Request) { r.Baseline = int(r.StartMS)%2 == 1 }))
	expectMessage(t, halved.Notes, "baseline_shares_load: the half")
	run := runtest.New(runtest.Success(0, 1))
	expectMessage(t, summarize(t, run).Notes, "no_server_timings: --enable-per-request-metrics")
	run.Plan.API = "sglang"
	expectMessage(t, summarize(t, run).Notes, "no_server_timings: Start SGLang with --enable-metrics")
}

func TestFailuresOfTheBaselineAreNamed(t *testing.T) {
	run, direct := healthy(func(*record.Request) {}), runtest.Failure(0, 1, record.KindStatus, "401 Unauthorized")
	direct.Baseline = true
	run.Requests = append(run.Requests, direct)
	expectMessage(t, summarize(t, run).Warnings, "baseline_failed: 401 Unauthorized")
}

func shard(index int, late time.Duration) *runtest.Run {
	run := healthy(func(r *record.Request) { r.E2EMS += float64(index) })
	run.Plan.Shard, run.Plan.StartAt = plan.Shard{Index: index, Count: 3}, run.StartedAt
	run.StartedAt = run.StartedAt.Add(late)
	return run
}

func TestShardsMergeFromRecords(t *testing.T) {
	whole := summarize(t, shard(0, 0), shard(1, 0), shard(2, 0))
	expectMessage(t, whole.Warnings, "")
	figures{"requests.sent": 120, "e2e.p50": 651, "e2e.p99": 652, "duration_s": 1.627}.check(t, whole)

	short := summarize(t, shard(0, 0), shard(2, 0))
	expectMessage(t, short.Warnings, "missing_shard: 1/3")
	if whole.Partial || !short.Partial {
		t.Errorf("partial: %v with every shard, %v without one", whole.Partial, short.Partial)
	}

	late := summarize(t, shard(2, time.Second), shard(0, 0), shard(1, 0))
	expectMessage(t, late.Warnings, "late_shard: 2/3 by 1.0 s")
	figures{"duration_s": 2.627}.check(t, late)
}

func TestALoneShardIsWholeOnlyInItsOwnReport(t *testing.T) {
	own, err := Ended(shard(1, 0).Write(t))
	if err != nil {
		t.Fatal(err)
	}
	expectMessage(t, own.Summary.Notes, "one_shard: 1/3")
	expectMessage(t, own.Summary.Warnings, "")
	expectMessage(t, summarize(t, shard(1, 0)).Warnings, "missing_shard: 0/3, 2/3")
}

func TestAPauseBetweenTheRequestsOfShardsIsPartOfTheRun(t *testing.T) {
	runs := runtest.Each(3, func(i int) *runtest.Run {
		run := shard(i, 0)
		run.Requests = []record.Request{runtest.Success(float64(100+1000*i), 500)}
		return run
	})
	figures{"duration_s": 2.5, "load.sent_per_s": 1}.check(t, summarize(t, runs...))
}

func TestShardsThatDoNotMakeOnePlanAreNamed(t *testing.T) {
	expectMessage(t, summarize(t, shard(0, 0), shard(1, 0), shard(2, 0), shard(1, time.Millisecond)).Warnings, "repeated_shard: 1/3")
	other := shard(2, 0)
	other.Plan.Shard.Count = 4
	expectMessage(t, summarize(t, shard(0, 0), shard(1, 0), other).Warnings, "mixed_plans: shards")
	anHourOn := func(index int) *runtest.Run {
		run := shard(index, time.Hour)
		run.Plan.StartAt = run.StartedAt
		return run
	}
	expectMessage(t, summarize(t, shard(0, 0), shard(1, 0), anHourOn(2)).Warnings, "late_shard: 2/3 by 3600.0 s")
	expectMessage(t, summarize(t, shard(0, 0), shard(1, 0), shard(2, 0), anHourOn(0), anHourOn(1), anHourOn(2)).Warnings, "")
}

func TestIdleTimeBetweenMergedRunsIsLeftOut(t *testing.T) {
	earlier, later := healthy(func(*record.Request) {}), healthy(func(*record.Request) {})
	later.StartedAt, later.Plan.Concurrency = later.StartedAt.Add(time.Hour), 7
	s := summarize(t, later, earlier)
	figures{"duration_s": 3.25, "load.peak_concurrency": 26}.check(t, s)
	expectMessage(t, s.Warnings, "mixed_plans: concurrency")
}

func TestADefaultThatIsSpelledOutIsNoDifference(t *testing.T) {
	plain, spelled := runtest.New().Run, runtest.New().Run
	spelled.Plan.InputTokens, spelled.Plan.OutputTokens = new(128), new(64)
	if got := PlanDifferences(plain, spelled); len(got) != 1 || got[0] != (Difference{Key: "output_tokens", A: "128", B: "64"}) {
		t.Error(got)
	}
}

func TestARunIsNotMergedWithItself(t *testing.T) {
	folder := runtest.New().Write(t)
	if _, err := New(t.Context(), plan.Gates{}, folder, folder); err == nil {
		t.Error("no error")
	}
}

func TestFailuresAreGroupedAndBounded(t *testing.T) {
	s := summarize(t, runtest.New(runtest.Each(300, func(i int) record.Request {
		if i < 200 {
			return runtest.Failure(0, 1, record.KindConnection, fmt.Sprintf("read tcp 127.0.0.1:%d: reset", 40000+i))
		}
		return runtest.Failure(0, 1, record.KindServer, strings.Repeat("x", i))
	})...))
	if len(s.Failures) != 2+maxMessages || s.Failures[0].Count != 200 || s.Failures[1].Count != 100-maxMessages {
		t.Errorf("failures: %+v", s.Failures)
	}
}
