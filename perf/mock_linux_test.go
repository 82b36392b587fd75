package perf

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

func probeOnce(s *server, p probePlan) probeResult {
	defer s.stop()
	return p.run(s)
}

// BenchmarkMockBesideFloor shows the mock's precision under a light load.
func BenchmarkMockBesideFloor(b *testing.B) {
	reportMedians(b, func() figures { return besideFloor(24) })
}

// besideFloor probes the floor and the mock in turn.
func besideFloor(streams int) figures {
	floor, mock := probeOnce(startFloor(), floorPlan(streams)), probeOnce(startMock(floorSchedule), floorPlan(streams))
	return figures{
		"rate-error-%": mock.RateErrorPercent, "earliest-ms": mock.EarliestMS,
		"late-p50-ms": mock.LateP50MS, "floor-late-p50-ms": floor.LateP50MS,
		"late-p99-ms": mock.LateP99MS, "floor-late-p99-ms": floor.LateP99MS,
		"cpu-µs/token": mock.cpuPerToken.Seconds() * 1e6, "floor-cpu-µs/token": floor.cpuPerToken.Seconds() * 1e6,
	}
}

// BenchmarkSlowStreams holds many streams of 2 tokens/s open at once. Memory is the whole process's.
func BenchmarkSlowStreams(b *testing.B) {
	for _, streams := range []int{1_000, 10_000} {
		b.Run(fmt.Sprint(streams, "_streams"), func(b *testing.B) {
			reportMedians(b, func() figures {
				mock := startMock("--tps 2")
				defer mock.stop()
				idle, gap := mock.peakKiB(), 500*time.Millisecond
				got := probePlan{Streams: streams, Tokens: 20, TTFT: gap, Gap: gap, Ramp: 5003 * time.Millisecond}.run(mock)
				return figures{
					"late-p50-ms": got.LateP50MS, "late-p99-ms": got.LateP99MS,
					"KiB/stream": (mock.peakKiB() - idle) / float64(streams), "peak-MiB": mock.peakKiB() / 1024,
				}
			})
		})
	}
}

// BenchmarkBesideLongPrompts probes 24 streams while another client sends long prompts with a schema, back to back.
func BenchmarkBesideLongPrompts(b *testing.B) {
	for _, words := range []int{10_000, 100_000} {
		body := `{"max_tokens":64,"inferpace":{"ttft":"0s","tps":1e6},"messages":[{"role":"user","content":"` + strings.Repeat(" harbour", words) +
			`"}],"response_format":{"type":"json_schema","json_schema":{"name":"x","schema":{"type":"array","minItems":8}}}}`
		b.Run(fmt.Sprint(words, "_words"), func(b *testing.B) {
			reportMedians(b, func() figures {
				mock := startMock(floorSchedule + " --log-performance-metrics")
				defer mock.stop()
				ctx, stop := context.WithCancel(b.Context())
				each := make(chan time.Duration)
				go func() { each <- postUntil(ctx, mock.url+"/v1/chat/completions", body) }()
				got := floorPlan(24).run(mock)
				stop()
				return figures{"late-p50-ms": got.LateP50MS, "late-p99-ms": got.LateP99MS, "ms/prompt": (<-each).Seconds() * 1e3}
			})
		})
	}
}

// postUntil returns the mean time of a request.
func postUntil(ctx context.Context, url, body string) time.Duration {
	began, sent := time.Now(), time.Duration(0)
	for ; ctx.Err() == nil; sent++ {
		response, err := http.Post(url, "application/json", strings.NewReader(body))
		check(err)
		answer := must(io.ReadAll(response.Body))
		response.Body.Close()
		if response.StatusCode != http.StatusOK {
			panic(string(answer))
		}
	}
	return time.Since(began) / sent
}

// BenchmarkWaves reads the server's clock and the overhead in waves of 24 requests of 128 tokens.
func BenchmarkWaves(b *testing.B) {
	reportMedians(b, func() figures {
		mock := startMock("--tps 100")
		defer mock.stop()
		run := bench(mock, "--batch 24 --requests 72")
		return figures{"server-tokens/s": run.Server.TokensPerS.P50, "overhead-e2e-p50-ms": run.Overhead.E2EMS.P50}
	})
}

// BenchmarkBatching sets the write times of 256 batched streams against the engine's own schedule.
func BenchmarkBatching(b *testing.B) {
	reportMedians(b, func() figures {
		mock := startMock("--preset llama-3.1-8b")
		defer mock.stop()
		run := bench(mock, "--concurrency 256 --requests 768 --output-tokens 200 --output-spread 0.3")
		got := eventLateness(mock)
		got["late-ttft-p50-ms"], got["late-e2e-p50-ms"] = run.Lateness.TTFTMS.P50, run.Lateness.E2EMS.P50
		return got
	})
}

func BenchmarkStartup(b *testing.B) {
	reportMedians(b, func() figures {
		mock := startMock("")
		defer mock.stop()
		return figures{"ready-ms": mock.startup.Seconds() * 1e3, "binary-MB": float64(must(os.Stat(binary())).Size()) / 1e6}
	})
}
