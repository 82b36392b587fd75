package generate

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inferpace/inferpace/mockserver/config"
)

func TestStreamFaults(t *testing.T) {
	for _, c := range []struct{ fault, want, outcome string }{
		{"none", `{"n":1};|{"n":2};|{"n":3};[DONE];`, "succeeded"},
		{"error, after=2, status=502", `{"n":1};|{"n":2};|{"error":502};`, "failed"},
		{"error, after=99", `{"n":1};|{"n":2};|{"error":500};`, "failed"},
		{"cut", `{"n":1};`, "failed"},
		{"malformed", `{"n":1};|{"n";|{"n":3};[DONE];`, "failed"},
		{"merge, size=2", `{"n":1};{"n":2};|{"n":3};[DONE];`, "succeeded"},
		{"comment", `: keep-alive;{"n":1};|: keep-alive;{"n":2};|: keep-alive;{"n":3};[DONE];`, "succeeded"},
		{"split, size=10", `{"n"|:1};|{"n"|:2};|{"n"|:3};data:| [DONE];`, "succeeded"},
	} {
		t.Run(c.fault, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newService(t, nil)
				w := post(t.Context(), streamHandler(s, StreamOptions{}), "/?tokens=3", "fault="+c.fault, "")
				equal(t, "writes", strings.NewReplacer("data: ", "", "\n\n", ";").Replace(strings.Join(w.writes, "|")), c.want)
				equal(t, c.outcome, metric(t, s, "inferpace_requests_total", c.outcome), 1)
			})
		})
	}
}

func TestAnErrorBeforeHeldHeadersGetsItsStatus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler := streamHandler(newService(t, nil), StreamOptions{HeadersWithFirstEvent: true})
		equal(t, "status", post(t.Context(), handler, "/?tokens=3", "fault=error, after=0", "").Code, http.StatusInternalServerError)
	})
}

// refusals starts n requests, and marks each that is refused with an x.
func refusals(s *Service, n int, gap time.Duration) string {
	var marks strings.Builder
	for range n {
		mark := "."
		if _, err := start(s, "", ask(1)); err != nil {
			mark = "x"
		}
		marks.WriteString(mark)
		time.Sleep(gap)
	}
	return marks.String()
}

func withFault(t *testing.T, spec string) *Service {
	t.Helper()
	var f config.Fault
	if err := f.UnmarshalText([]byte(spec)); err != nil {
		t.Fatal(err)
	}
	return newService(t, func(c *config.Config) { c.Faults = []config.Fault{f} })
}

func TestFaultsChooseTheirRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		equal(t, "every third", refusals(withFault(t, "status, every=3"), 7, 0), "..x..x.")
		equal(t, "never", refusals(withFault(t, "status, probability=0"), 3, 0), "...")
		equal(t, "rate limit", refusals(withFault(t, "rate_limit, rate=2, burst=2"), 9, 250*ms), "...x.x.x.")

		drawn := refusals(withFault(t, "status=429, probability=0.3"), 1000, 0)
		equal(t, "a second run", refusals(withFault(t, "status=429, probability=0.3"), 1000, 0), drawn)
		if hits := strings.Count(drawn, "x"); hits < 250 || hits > 350 {
			t.Errorf("a probability of 0.3 hit %d of 1000", hits)
		}
	})
}

func TestARefusalSaysWhenToRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := withFault(t, "rate_limit, rate=0.4")
		mustStart(t, s, "", ask(1))
		_, err := start(s, "", ask(1))
		header := http.Header{}
		AsError(err).SetHeaders(header)
		equal(t, "status", AsError(err).Status, http.StatusTooManyRequests)
		equal(t, "Retry-After", header.Get("Retry-After"), "3")
		mustStart(t, s, "fault=none", ask(1))
	})
}

func TestASlowStartRefusesUntilItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		equal(t, "refusals", refusals(newService(t, func(c *config.Config) { c.StartupDelay = 2 * time.Second }), 4, time.Second), "xx..")
	})
}
