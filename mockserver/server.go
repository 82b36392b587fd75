// Package mockserver is a mock inference server. It speaks the OpenAI, vLLM, Triton, SGLang and Cog APIs,
// streams tokens on an exact schedule, and tells each client what it planned and what it measured.
//
// In a test:
//
//	mock := mockserver.StartTest(t, func(c *config.Config) { c.TPS = 100 })
//	client := newClient(mock.URL())
//
// This package assembles the mock and listens. Its workings are under internal/mock: api has a package for each API,
// generate takes a request from arrival to its last token, and engine decides when each token is due.
package mockserver

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"
	"os"

	"github.com/inferpace/inferpace/internal/mock/api/tritonapi"
	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/mock/logqueue"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/mockserver/config"
)

// Server is the mock. It is an http.Handler, and is most precise on the ports that Listen opens.
type Server struct {
	service *generate.Service
	handler http.Handler
	triton  *tritonapi.API
	log     *slog.Logger
	logs    *logqueue.Queue // nil with a logger of the caller's
	ports   ports
}

// An Option changes what a Config cannot hold.
type Option func(*Server)

// WithLogger sends the server's logs to log, in place of standard error. Its level and format are then the logger's.
func WithLogger(log *slog.Logger) Option { return func(s *Server) { s.log = log } }

// New returns a mock that listens nowhere yet. Close it when done.
func New(cfg config.Config, options ...Option) (*Server, error) {
	s := &Server{}
	for _, option := range options {
		option(s)
	}
	if s.log == nil {
		s.logs = logqueue.New(os.Stderr, func(lines int) { s.log.Warn("the log's reader is too slow", "lines_dropped", lines) })
		s.log = newLogger(s.logs, cfg.Logging)
	}
	var err error
	s.service, err = generate.New(context.Background(), settings.Clone(cfg), s.log)
	if err != nil {
		s.logs.Close()
		return nil, err
	}
	s.handler = s.service.Wrap(s.routes())
	return s, nil
}

func newLogger(out io.Writer, cfg config.Logging) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(cfg.LogLevel)) // Validate reports a bad one
	options := &slog.HandlerOptions{Level: level}
	if cfg.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}

// ServeHTTP serves every HTTP API and /metrics.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.handler.ServeHTTP(w, r) }

// Config returns a copy of the settings in force.
func (s *Server) Config() config.Config { return settings.Clone(s.service.Config()) }

// Update changes timing, output methods, replies or faults while traffic flows.
// A change that is invalid, or that touches any other setting, is refused whole.
func (s *Server) Update(change func(*config.Config)) error {
	return s.service.Update(func(c *config.Config) error {
		change(c)
		return nil
	})
}

// Shutdown stops taking requests, and lets open ones finish until ctx ends. Then it closes the server.
func (s *Server) Shutdown(ctx context.Context) error {
	s.service.Drain()
	if open := s.service.Open(); open > 0 {
		s.log.Info("draining", "requests", open)
	}
	err := cmp.Or(s.ports.drain(ctx), s.service.WaitIdle(ctx))
	if open := s.service.Open(); open > 0 {
		s.log.Warn("the drain's deadline cut requests short", "requests", open)
	}
	s.Close()
	return err
}

// Close ends every request at once.
func (s *Server) Close() {
	s.ports.close()
	s.service.Close()
	s.logs.Close()
}
