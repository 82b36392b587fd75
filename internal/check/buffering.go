package check

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"
)

const (
	steppedTokens = 5
	// tokenPatience is how long a token may take before other requests are sent to overtake it.
	tokenPatience = time.Second
)

// tryBuffering also asks for gzip, as most clients do by default.
func tryBuffering(ctx context.Context, s *session) finding {
	plain := s.stepTokens(ctx, false).in("without Accept-Encoding")
	if plain.result == Fail {
		return plain
	}
	return worst(plain, s.stepTokens(ctx, true).in("with Accept-Encoding: gzip"))
}

// stepTokens has the backend send a token only once the one before has reached the client. A gateway that
// waits for more bytes, or for the end, thus waits for ever. One that flushes on a timer makes every token late.
func (s *session) stepTokens(ctx context.Context, acceptsGzip bool) finding {
	var allowed, written atomic.Int64
	x := s.begin(ctx, scene{acceptsGzip: acceptsGzip, script: says("Hello"), play: func(a *attempt) {
		a.open()
		for n := range int64(steppedTokens) {
			if until(ctx, func() bool { return allowed.Load() > n }) != nil {
				return
			}
			// Each token holds one x, so that they can be counted whatever else the gateway does to the text.
			a.write(a.token("x" + strings.Repeat("o", int(n))))
			written.Store(n + 1)
		}
	}})

	late, quickest := 0, time.Hour
	for n := 1; n <= steppedTokens; n++ {
		allowed.Store(int64(n))
		if err := until(ctx, func() bool { return written.Load() >= int64(n) || x.ended() }); err != nil {
			return untried(err)
		}
		sentAt := time.Now()
		arrived := func() bool { return strings.Count(x.received().text, "x") >= n || x.ended() }
		came, err := s.happens(ctx, moment, arrived)
		if err == nil && !came {
			late++
			came, err = s.happens(ctx, tokenPatience, arrived)
		}
		switch {
		case err != nil:
			return untried(err)
		case errors.Is(x.spoiled(), errNotStreamed):
			return failed("%v", errNotStreamed)
		case x.ended():
			return untried(x.endedEarly())
		case !came:
			return failed("token %d had not arrived after %s, though %d later requests had come back whole", n, since(sentAt), 2*overtakers)
		}
		quickest = min(quickest, since(sentAt))
	}
	// The first token may meet a timer just as it fires.
	if late >= steppedTokens-1 {
		return failed("%d of %d tokens were overtaken by later requests, and the quickest took %s", late, steppedTokens, quickest)
	}
	return passed("none was held back, with or without Accept-Encoding")
}

func since(t time.Time) time.Duration { return time.Since(t).Round(time.Millisecond) }
