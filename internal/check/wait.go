package check

import (
	"context"
	"fmt"
	"time"
)

const (
	// moment is long enough for bytes to cross a gateway on an idle machine.
	moment = 50 * time.Millisecond
	// overtakers is how many whole requests must pass something by, before the gateway is held to be sitting on it.
	overtakers = 3
)

// until waits for a condition. It looks less often the longer that takes.
func until(ctx context.Context, holds func() bool) error {
	for began := time.Now(); !holds(); {
		pause := min(time.Millisecond+time.Since(began)/8, moment)
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// happens says whether a condition comes true. Time alone never makes the answer no, since a busy machine can stall anything.
// Once patience has run out, other requests are sent through the gateway, one after another: if they all
// come back whole and the condition is still false, then the gateway was running, and had its chance.
func (s *session) happens(ctx context.Context, patience time.Duration, holds func() bool) (bool, error) {
	deadline := time.Now().Add(patience)
	if err := until(ctx, func() bool { return holds() || time.Now().After(deadline) }); err != nil {
		return false, err
	}
	for range overtakers {
		if holds() {
			return true, nil
		}
		other := s.begin(ctx, scene{script: says("Hello")})
		if err := until(ctx, func() bool { return holds() || other.ended() }); err != nil {
			return false, fmt.Errorf("the gateway had answered no other request when %w", err)
		}
		if r := other.received(); !holds() && r.isError() {
			return false, fmt.Errorf("the gateway failed another request meanwhile: %s", s.ending(r))
		}
	}
	return holds(), nil
}
