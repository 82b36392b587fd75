// Package check finds out whether a gateway is safe for LLM streams.
//
// It holds both ends of each request. It is the gateway's client, and through wire/takeover it also writes what the mock
// behind the gateway answers, one piece at a time. So it can withhold a token until the one before has come through,
// and judge by the order of events where a threshold of time would fail on a busy machine.
package check

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/inferpace/inferpace/internal/results/folders"
)

// Run tries every point on the gateway, and saves the report. It returns the report even if that could not be saved.
func Run(ctx context.Context, s Settings, progress io.Writer) (*Report, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	dir, err := folders.ForOutput(s.Out, "check")
	if err != nil {
		return nil, err
	}
	try := tryRunning
	if s.Gateway != "" {
		try = func(ctx context.Context, s Settings) (*Report, error) { return tryLaunched(ctx, s, dir, progress) }
	}
	if s.LongWait > 0 {
		fmt.Fprintf(progress, "%s will take %s\n", longWaitPoint, s.LongWait)
	}
	report, err := try(ctx, s)
	if report == nil {
		return nil, err
	}
	report.Dir = dir
	return report, cmp.Or(err, report.save())
}

// tryRunning checks the gateway at s.URL.
func tryRunning(ctx context.Context, s Settings) (*Report, error) {
	session, err := openSession(ctx, s)
	if err != nil {
		return nil, err
	}
	defer session.close()

	var checks []Check
	reached := true
	remaining := s.Timeout
	for _, p := range points() {
		var f finding
		switch {
		case slices.Contains(s.Skip, p.name):
			f = leftOut("left out by --skip")
		case p.name == longWaitPoint && s.LongWait == 0:
			f = leftOut("tried only with --long-wait, since it takes that long")
		case p.name == reachPoint:
			f = session.try(p, s.startLimit())
			reached = f.result == Pass
		case !reached:
			f = untried(fmt.Errorf("it rests on %s", reachPoint))
		case p.name == longWaitPoint:
			f = session.try(p, s.LongWait+s.Timeout/2)
		default:
			began := time.Now()
			f = session.try(p, min(remaining, s.Timeout*2/3))
			remaining -= time.Since(began)
		}
		checks = append(checks, p.conclude(f))
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return newReport(session, checks), nil
}
