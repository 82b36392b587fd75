package calibrate

import (
	"bufio"
	"encoding/json"
	"io"
	"time"

	"github.com/inferpace/inferpace/internal/results/analysis"
	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// served is a request that the mock answered in full, as its performance log has it.
type served struct {
	ID     string    `json:"id"`
	End    time.Time `json:"time"`
	Tokens int       `json:"tokens"`
	TTFTMS float64   `json:"server_ttft_ms"`
	E2EMS  float64   `json:"server_e2e_ms"`
	// Choices is 0 for a request with one. Tokens is the sum over all of them.
	Choices int `json:"choices"`
	// PlannedMS is the e2e that the mock was aiming for.
	PlannedMS float64 `json:"expected_e2e_ms"`
}

// mockLog is all that the mock did. Its requests are in the order in which they ended.
type mockLog struct {
	requests            []served
	unfinished, dropped int
}

// loggingFlags make the mock log every request, however it ended.
// They also make it send each token as an event of its own, since the log counts tokens and not events.
func loggingFlags() []string {
	return []string{"--log-performance-metrics", "--log-format=json", "--log-level=debug", "--output-method=yield", "--speculative-tokens=0"}
}

func readLog(r io.Reader) (log mockLog, err error) {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, 1<<30)
	for lines.Scan() {
		var line struct {
			served
			// Outcome is logged for a request that did not succeed, and Tokens for one that did.
			Outcome string `json:"outcome"`
			Dropped int    `json:"lines_dropped"`
		}
		if err := json.Unmarshal(lines.Bytes(), &line); err != nil {
			continue // the mock's standard output is there too
		}
		log.dropped += line.Dropped
		switch {
		case line.Tokens > 0:
			log.requests = append(log.requests, line.served)
		case line.Outcome != "":
			log.unfinished++
		}
	}
	return log, lines.Err()
}

// A measure is one request's value of a figure, with its weight. A weight of zero leaves the request out.
type measure func(served) (value float64, weight int)

func ttft(s served) (float64, int) { return s.TTFTMS, 1 }

func e2e(s served) (float64, int) { return s.E2EMS, 1 }

func lateness(s served) (float64, int) { return s.E2EMS - s.PlannedMS, 1 }

func tpot(s served) (float64, int) {
	if s.E2EMS == s.TTFTMS || s.Tokens < 2 || s.Choices > 1 {
		return 0, 0
	}
	return (s.E2EMS - s.TTFTMS) / float64(s.Tokens-1), 1
}

// meanGap is the TPOT, weighted by its gaps. It has the mean of all gaps pooled, but not their percentiles.
func meanGap(s served) (float64, int) {
	value, weight := tpot(s)
	return value, weight * (s.Tokens - 1)
}

// distribution counts each request that has a weight once, however large that weight is.
func distribution(requests []served, of measure) analysis.Distribution {
	values, _ := weigh(requests, of)
	return analysis.Exact(values)
}

// Truth is what the mock measured itself doing, over a set of requests.
type Truth struct {
	Requests     int `json:"requests"`
	OutputTokens int `json:"output_tokens"`
	// OutputTokensPerS runs from the first arrival to the last end.
	OutputTokensPerS *float64        `json:"output_tokens_per_s"`
	TTFTMS           *summary.Figure `json:"ttft_ms"`
	TPOTMS           *summary.Figure `json:"tpot_ms"`
	E2EMS            *summary.Figure `json:"e2e_ms"`
}

func truthOf(requests []served) Truth {
	t := Truth{
		Requests: len(requests),
		TTFTMS:   distribution(requests, ttft).Figure(),
		TPOTMS:   distribution(requests, tpot).Figure(),
		E2EMS:    distribution(requests, e2e).Figure(),
	}
	var span time.Duration
	for _, s := range requests {
		t.OutputTokens += s.Tokens
		lastEnd := requests[len(requests)-1].End
		arrival := s.End.Add(-timings.Duration(s.E2EMS))
		span = max(span, lastEnd.Sub(arrival))
	}
	if span > 0 {
		t.OutputTokensPerS = new(float64(t.OutputTokens) / span.Seconds())
	}
	return t
}
