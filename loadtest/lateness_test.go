package loadtest_test

import (
	"math"
	"net/http/httptest"
	"runtime"
	"testing"
	"time"

	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

// These tests time real timers and sockets. A busy machine makes some requests late, and a fault makes all of them late.
// So each delay is judged by the best request, and the run is repeated until every delay has been within its bound once.
// Only one request at a time waits on a timer: a late wake-up for one could be just in time for another, and hide the fault.

const (
	// onTimeMS is tens of times what an idle machine takes.
	onTimeMS = 5.0
	// The mock plans a reply's three tokens for these times.
	firstTokenMS, tokenGapMS = 20.0, 20.0
)

// delays is the least that was seen of each delay, by name.
type delays map[string]float64

func (d delays) note(t *testing.T, name string, ms float64) {
	t.Helper()
	// No load on the machine can make a thing happen early. The margin is for a step of the wall clock, which stamps follow.
	if ms < -1 {
		t.Errorf("%s: %.3f ms early", name, -ms)
	}
	if least, seen := d[name]; !seen || ms < least {
		d[name] = ms
	}
}

func (d delays) worst() float64 {
	worst := math.Inf(-1)
	for _, ms := range d {
		worst = max(worst, ms)
	}
	return worst
}

// requireOnTime runs a plan until measure has noted each of its delays within the bound.
func requireOnTime(t *testing.T, p plan.Plan, measure func(delays, record.Request)) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a precise timer")
	}
	best := delays{}
	giveUp := time.Now().Add(20 * time.Second)
	for len(best) == 0 || best.worst() > onTimeMS {
		if time.Now().After(giveUp) {
			t.Fatalf("the least delays in ms were %v, want each within %v", best, onTimeMS)
		}
		p.Out = t.TempDir()
		if s := mustRun(t, p); !s.Passed {
			t.Fatalf("failures: %v", s.Failures)
		}
		for _, r := range records(t, p.Out) {
			measure(best, r)
		}
	}
}

func TestSendsLeaveOnTime(t *testing.T) {
	for name, load := range map[string]func(*plan.Plan){
		"open loop":   func(p *plan.Plan) { p.Rate, p.Arrival, p.Requests = 20, "constant", 2 },
		"closed loop": func(p *plan.Plan) { p.Concurrency, p.Requests = 1, 8 },
		"think time":  func(p *plan.Plan) { p.Requests, p.Turns, p.ThinkTime = 1, 8, 10*time.Millisecond },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := smallPlan(t, startChat(t, atOnce))
			load(&p)
			requireOnTime(t, p, func(best delays, r record.Request) {
				if r.ScheduledMS == 0 {
					return // it waited for nothing
				}
				best.note(t, "send lag", r.StartMS-r.ScheduledMS)
				// The server answers at once, so this bounds the way from the start to the wire.
				best.note(t, "round trip", r.E2EMS)
			})
		})
	}
}

func TestTokensArriveOnTime(t *testing.T) {
	paced := func(c *config.Config) {
		c.TTFT = new(firstTokenMS * time.Millisecond)
		c.TPS = 1000 / tokenGapMS
		c.GRPCPort = new(0)
	}
	run := func(t *testing.T, api, url string) {
		t.Helper()
		p := smallPlan(t, url)
		p.API, p.Model = api, ""
		p.Concurrency, p.OutputTokens = 1, new(3)
		requireOnTime(t, p, func(best delays, r record.Request) {
			if len(r.EventsMS) != 3 {
				return // a busy mock may merge tokens
			}
			// The truth is the config, and not what the mock says that it planned.
			for i, name := range []string{"first token", "second token", "last token"} {
				best.note(t, name, r.EventsMS[i]-firstTokenMS-float64(i)*tokenGapMS)
			}
			const lastTokenMS = firstTokenMS + 2*tokenGapMS
			best.note(t, "end", r.E2EMS-lastTokenMS)
			best.note(t, "the server's first token", *r.Server.TTFTMS-firstTokenMS)
			best.note(t, "the server's end", *r.Server.E2EMS-lastTokenMS)
		})
	}
	onAPIs(t, mockAPIs(), func(t *testing.T, api string) {
		mock := mockserver.StartTest(t, paced)
		url := mock.URL()
		if api == "triton-grpc" {
			url = "http://" + mock.GRPCAddr()
		}
		run(t, api, url)
	})
	// As a handler, the mock waits on another timer and writes through net/http.
	t.Run("as a handler", func(t *testing.T) {
		t.Parallel()
		cfg := config.Default()
		paced(&cfg)
		mock, err := mockserver.New(cfg)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(mock.Close)
		server := httptest.NewServer(mock)
		t.Cleanup(server.Close)
		run(t, "openai-chat", server.URL)
	})
}
