package generate

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/mockserver/config"
)

func TestEventsComeWhenTheyAreDue(t *testing.T) {
	for _, c := range []struct {
		override string
		tokens   int
		want     string
	}{
		{"", 3, "1@10ms 1@20ms 1@30ms"},
		{"ttft=300ms", 3, "1@300ms 1@310ms 1@320ms"},
		{"tps=4", 2, "1@250ms 1@500ms"},
		{"ttft=0", 2, "1@0s 1@10ms"},
		{"tokens=2", 50, "1@10ms 1@20ms"},
		{"output_method=buffer, buffer_size=4", 10, "4@40ms 4@80ms 2@100ms"},
		{"output_method=buffer, buffer_size=4", 8, "4@40ms 4@80ms"},
		{"output_method=wait", 10, "10@100ms"},
		{"fault=stall, after=1, duration=1s", 3, "1@10ms 1@1.02s 1@1.03s"},
	} {
		t.Run(c.override, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				events, report := schedule(t, mustStart(t, newService(t, nil), c.override, ask(c.tokens)))
				equal(t, "events", events, c.want)
				equal(t, "server TTFT", report.Server.TTFTMS, report.Expected.TTFTMS)
				equal(t, "server e2e", report.Server.E2EMS, report.Expected.E2EMS)
			})
		})
	}
}

func TestAFastRateDoesNotDrift(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, report := schedule(t, mustStart(t, newService(t, nil), "tps=2000, ttft=0s", ask(2001)))
		equal(t, "first to last", report.Server.E2EMS-report.Server.TTFTMS, 1000)
	})
}

func TestAWholeReplyEndsItsTTFTWithTheLastToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		req := ask(10)
		req.Streamed, req.N = false, 2
		result, err := mustStart(t, newService(t, nil), "", req).Wait(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "tokens", result.Timings.Tokens, 20)
		equal(t, "expected", result.Timings.Expected, timings.Expected{TTFTMS: 100, E2EMS: 100})
		equal(t, "first token", result.Timings.Server.FirstTokenMS, 10)
		equal(t, "server TTFT", result.Timings.Server.TTFTMS, 100)
	})
}

func TestTimingsAndMetricsShowLateness(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t, nil)
		var report *timings.Report
		err := mustStart(t, s, "events=true", ask(3)).Each(t.Context(), func(d Delta) error {
			time.Sleep(100 * ms) // a write that blocks
			report = d.Timings
			return nil
		})
		equal(t, "error", err, nil)
		equal(t, "expected e2e", report.Expected.E2EMS, 30)
		equal(t, "server e2e", report.Server.E2EMS, 210)
		equal(t, "second event", report.Server.EventsMS[1], 110)
		equal(t, "lateness", metric(t, s, "inferpace_lateness_seconds", ""), 0.09+0.18)
		equal(t, "e2e metric", metric(t, s, "vllm:e2e_request_latency_seconds", ""), 0.21)
	})
}

func TestQueueTimeIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t, func(c *config.Config) { c.MaxNumSeqs = 1 })
		first, second := mustStart(t, s, "", ask(10)), mustStart(t, s, "", ask(1))
		equal(t, "waiting", metric(t, s, "vllm:num_requests_waiting", "model_name=mock"), 1)
		go schedule(t, first)
		_, report := schedule(t, second)
		equal(t, "expected", report.Expected, timings.Expected{QueueMS: 100, TTFTMS: 110, E2EMS: 110})
		equal(t, "measured queue", report.Server.QueueMS, 100)
	})
}

func TestADepartedClientFreesItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t, func(c *config.Config) { c.MaxNumSeqs = 1 })
		ctx, leave := context.WithTimeout(t.Context(), time.Second)
		defer leave()
		running, queued, third := mustStart(t, s, "", ask(6000)), mustStart(t, s, "", ask(6000)), mustStart(t, s, "", ask(1))
		go func() { _, _ = queued.Wait(ctx) }()
		equal(t, "kind", AsError(running.Each(ctx, func(Delta) error { return nil })).Kind, Gone)
		events, _ := schedule(t, third)
		equal(t, "events", events, "1@1.01s")
		equal(t, "cancelled", metric(t, s, "inferpace_requests_total", "cancelled"), 2)
		equal(t, "successes", metric(t, s, "vllm:request_success_total", ""), 1)
		equal(t, "running", metric(t, s, "vllm:num_requests_running", ""), 0)
		equal(t, "open", s.Open(), 0)
	})
}

func TestBackPressureRefusesWholeRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t, func(c *config.Config) { c.MaxNumSeqs, c.MaxQueue = 1, new(1) })
		req := ask(5)
		req.N = 4
		var jobs []*Job
		for range 10 {
			if job, err := start(s, "", req); err == nil {
				jobs = append(jobs, job)
			} else {
				equal(t, "refusal", AsError(err).Kind, QueueFull)
			}
		}
		equal(t, "admitted", len(jobs), 2)
		for _, job := range jobs {
			result, err := job.Wait(t.Context())
			equal(t, "error", err, nil)
			equal(t, "tokens", result.Timings.Tokens, 20)
		}
	})
}

func TestAQueueTimeoutRefuses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t, func(c *config.Config) { c.MaxNumSeqs, c.QueueTimeout = 1, time.Second })
		mustStart(t, s, "", ask(1000))
		job := mustStart(t, s, "", ask(1))
		_, err := job.Wait(t.Context())
		equal(t, "kind", AsError(err).Kind, QueueTimeout)
		equal(t, "waited", time.Since(job.Arrived), time.Second)
	})
}

func TestTextIsAFunctionOfSeedAndRequest(t *testing.T) {
	text := func(seed uint64, prompt string) string {
		s, req := newService(t, func(c *config.Config) { c.Seed = seed }), ask(40)
		req.Prompts[0].Text = prompt
		first, again := mustStart(t, s, "", req).Choices[0], mustStart(t, s, "tps=7", req).Choices[0]
		equal(t, "a second request's text", again.Text, first.Text)
		equal(t, "tokens in the text", len(s.Tokenizer().Encode(first.Text)), 40)
		return first.Text
	}
	if base := text(1, "a"); base != text(1, "a") || base == text(2, "a") || base == text(1, "b") {
		t.Error("the text must change with the seed and the prompt, and with nothing else")
	}
}

func TestPerformanceLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t, func(c *config.Config) { c.LogPerformanceMetrics = true })
		var log bytes.Buffer
		s.log = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelError}))
		schedule(t, mustStart(t, s, "id=r1", ask(128)))
		const want = "msg=performance id=r1 api=test model=mock tokens=128 expected_tokens_per_s=100 expected_e2e_ms=1280 " +
			"expected_ttft_ms=10 server_tokens_per_s=100 server_e2e_ms=1280 server_ttft_ms=10\n"
		if !strings.HasSuffix(log.String(), want) {
			t.Errorf("log = %q, want it to end in %q", log.String(), want)
		}
	})
}

func TestImageCacheHitRatioIsLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		s, err := New(t.Context(), config.Default(), slog.New(slog.NewTextHandler(&log, nil)))
		if err != nil {
			t.Fatal(err)
		}
		req := ask(1)
		for _, image := range []uint64{1, 1, 1, 2} {
			req.Prompts[0].Media = []uint64{image}
			schedule(t, mustStart(t, s, "", req))
		}
		time.Sleep(time.Minute)
		s.Close()
		equal(t, "lines", strings.Count(log.String(), "hits=2 queries=4 hit_ratio=0.5\n"), 1)
	})
}

func TestLoRAAdaptersInUseAreReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t, func(c *config.Config) { c.Name, c.LoRAs, c.MaxNumSeqs = "base", []string{"a", "b"}, 1 })
		var jobs []*Job
		for _, name := range []string{"a", "b"} {
			req := ask(5)
			req.Model = name
			jobs = append(jobs, mustStart(t, s, "", req))
		}
		metric(t, s, "vllm:lora_requests_info", "running_lora_adapters=a;waiting_lora_adapters=b;")
		schedule(t, jobs[0])
		schedule(t, jobs[1])
		metric(t, s, "vllm:lora_requests_info", "running_lora_adapters=;waiting_lora_adapters=;")
	})
}

func TestSpeculationIsCountedByPosition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t, func(c *config.Config) { c.Batching, c.SpeculativeTokens = true, 3 })
		schedule(t, mustStart(t, s, "", ask(200)))
		const name = "vllm:spec_decode_num_accepted_tokens"
		equal(t, "all positions", metric(t, s, name+"_per_pos_total", ""), metric(t, s, name+"_total", ""))
		if first, last := metric(t, s, name+"_per_pos_total", "position=0"), metric(t, s, name+"_per_pos_total", "position=2"); first <= last {
			t.Errorf("%v accepted at the first position, and %v at the last", first, last)
		}
		equal(t, "longest reply", metric(t, s, "vllm:request_max_num_generation_tokens", ""), 200)
		equal(t, "waiting", metric(t, s, "vllm:num_requests_waiting_by_reason", "capacity"), 0)
	})
}
