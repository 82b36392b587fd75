package send

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/bench"
	"github.com/inferpace/inferpace/internal/tester/profile"
	"github.com/inferpace/inferpace/loadtest/plan"
)

// Order is one use of send: what to send, and to which server.
type Order struct {
	Options  Options
	Profile  profile.Options
	Endpoint plan.Endpoint
	// Backend is the server to start and stop, within Timeouts. It is nil if Endpoint names a running one.
	Backend  *bench.Launch
	Timeouts plan.Launch
}

// Run sends the order's batch, prints the outcome to out, and tells notes what else the user should know.
// It returns an error if any request failed.
func (o Order) Run(ctx context.Context, stdin io.Reader, out, notes io.Writer) error {
	p, err := o.plan()
	if err != nil {
		return err
	}
	job, err := New(ctx, o.Options, stdin)
	if err != nil {
		return err
	}
	profiler, err := bench.NewProfiler(o.Profile, p.API, job.Load(), o.Backend)
	if err != nil {
		return err
	}
	if o.Backend == nil {
		return job.Run(ctx, Server{Endpoint: p.Endpoint, Profiler: profiler, Cold: o.Profile.Enabled()}, out, notes)
	}

	// There is no run folder to keep the server's log in. A failure quotes its end.
	logs, err := os.MkdirTemp("", "inferpace-send-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(logs)
	server, err := o.Backend.Start(ctx, p, logs, notes)
	if err != nil {
		return err
	}
	err = job.Run(ctx, Server{Endpoint: server.Aim(p).Endpoint, Profiler: profiler, Cold: true}, out, notes)
	return errors.Join(err, server.Err(), server.Stop())
}

// plan states the order as a load test's plan, so that it is checked, and its backend started, in the same way.
func (o Order) plan() (plan.Plan, error) {
	p := plan.Default()
	p.Endpoint = o.Endpoint
	p.Launch = o.Timeouts
	p.Tokenizer = o.Options.Tokenizer
	p.Images = o.Options.Images + len(o.Options.Image)
	if len(p.URLs) > 1 {
		return p, settings.Invalid("url", "is given %d times, and send calls one server", len(p.URLs))
	}
	if o.Backend == nil {
		if err := bench.CheckWithoutBackend(p); err != nil {
			return p, err
		}
	}
	p = o.Backend.Fit(p)
	return p, p.Validate()
}
