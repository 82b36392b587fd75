// Package fault chooses which requests misbehave, and holds each way of doing so.
package fault

import (
	"cmp"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/mockserver/config"
)

// Set is the configured faults, with the state that choosing among them needs.
type Set struct {
	faults   []config.Fault
	limiters []*rate.Limiter
	seed     uint64
	requests atomic.Uint64
}

// NewSet starts counting requests from the first.
func NewSet(faults []config.Fault, seed uint64) *Set {
	s := &Set{faults: faults, limiters: make([]*rate.Limiter, len(faults)), seed: seed}
	for i, f := range faults {
		if f.Kind == config.FaultRateLimit {
			s.limiters[i] = rate.NewLimiter(rate.Limit(f.Rate), cmp.Or(f.Burst, 1))
		}
	}
	return s
}

// Next chooses the faults of the next request. The nth request gets the same ones in every run of a seed.
func (s *Set) Next(now time.Time) Plan {
	var plan Plan
	n := s.requests.Add(1)
	for i, f := range s.faults {
		if !s.hits(i, n) {
			continue
		}
		if f.Kind != config.FaultRateLimit {
			plan.Add(f)
		} else if plan.Refusal == nil {
			plan.Refusal = limit(s.limiters[i], now)
		}
	}
	return plan
}

func (s *Set) hits(i int, n uint64) bool {
	switch f := s.faults[i]; {
	case f.Every > 0:
		return n%uint64(f.Every) == 0
	case f.Probability != nil:
		return random.Rand(s.seed, "fault "+strconv.Itoa(i), n).Float64() < *f.Probability
	}
	return true
}

// limit refuses a request beyond the rate, and says when the next would pass.
func limit(limiter *rate.Limiter, now time.Time) *Failure {
	if limiter.AllowN(now, 1) {
		return nil
	}
	seconds := (1 - limiter.TokensAt(now)) / float64(limiter.Limit())
	return rateLimited(time.Duration(seconds * float64(time.Second)))
}

func rateLimited(retryAfter time.Duration) *Failure {
	return &Failure{Status: http.StatusTooManyRequests, Message: "Rate limit reached (injected fault)", RetryAfter: retryAfter}
}
