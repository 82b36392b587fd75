package bench

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/client"
	"github.com/inferpace/inferpace/internal/tester/launch"
	"github.com/inferpace/inferpace/internal/tester/schedule"
	"github.com/inferpace/inferpace/loadtest/backend"
	"github.com/inferpace/inferpace/loadtest/plan"
)

const serverLogFile = "server.log"

// Launch is a backend to start.
type Launch struct {
	Backend backend.Backend
	// Args are the user's arguments for the server, and ExtraArgs and Env the tester's own.
	Args, ExtraArgs []string
	Env             map[string]string
	// APIChosen says that the plan's API is the user's choice even if it is the default, so the backend may not pick its own.
	APIChosen bool
}

// Server is a backend that is running.
type Server struct {
	*launch.Server
	log *os.File
	// slots is the default concurrency on a server that refuses any more.
	slots int
}

// Fit gives a plan the backend's own defaults, so that it can be checked before anything starts. A nil Launch has none.
func (l *Launch) Fit(p plan.Plan) plan.Plan {
	if l == nil {
		return p
	}
	api, slots := launch.Defaults(l.Backend, p.Model)
	if !l.choosesAPI(p) {
		p.API = cmp.Or(api, p.API)
	}
	if schedule.Unset(p) {
		p.Concurrency = slots
	}
	return p
}

// choosesAPI says that the user chose the plan's API, so that the backend's default does not apply.
func (l Launch) choosesAPI(p plan.Plan) bool { return l.APIChosen || p.API != plan.Default().API }

// Start starts the backend for a plan, with its log in dir.
func (l Launch) Start(ctx context.Context, p plan.Plan, dir string, progress io.Writer) (*Server, error) {
	secrets, err := client.Check(p.Endpoint)
	if err != nil {
		return nil, err
	}
	opts := launch.Options{
		Model: p.Model, Args: l.Args, ExtraArgs: l.ExtraArgs, Env: l.Env, Secrets: secrets,
		Progress: progress, StartTimeout: p.StartTimeout, StopTimeout: p.StopTimeout,
	}
	if len(p.URLs) > 1 {
		return nil, settings.Invalid("url", "is given %d times, and a backend is one server: drop the backend or the URLs", len(p.URLs))
	}
	if len(p.URLs) == 1 {
		opts.URL = p.URLs[0]
	}
	if l.choosesAPI(p) {
		opts.API = p.API
	}
	if l.Backend.Name() == "mock" && p.Tokenizer != "" {
		opts.ExtraArgs = slices.Concat(l.ExtraArgs, []string{"--tokenizer", p.Tokenizer})
	}
	log, err := os.Create(filepath.Join(dir, serverLogFile))
	if err != nil {
		return nil, err
	}
	opts.Log = log
	server, err := launch.Start(ctx, l.Backend, opts)
	if err != nil {
		info, _ := log.Stat()
		log.Close()
		if info != nil && info.Size() == 0 {
			os.Remove(log.Name())
		}
		return nil, err
	}
	_, slots := launch.Defaults(l.Backend, p.Model)
	return &Server{Server: server, log: log, slots: slots}, nil
}

// Stop ends the server, and all that it started.
func (s *Server) Stop() error { return errors.Join(s.Server.Stop(), s.log.Close()) }

// Aim points a plan at the server.
func (s *Server) Aim(p plan.Plan) plan.Plan {
	p.URLs = []string{s.URL}
	p.API = s.API
	p.Model = s.Model
	p.APIKey = cmp.Or(p.APIKey, s.APIKey)
	p.OtherSecrets = slices.Concat(p.OtherSecrets, s.Secrets)
	return p
}
