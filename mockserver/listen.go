package mockserver

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"syscall"

	"github.com/inferpace/inferpace/internal/mock/api/admin"
	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/mock/kvevents"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/mockserver/config"
)

const largestHeader = 128 << 10

// ports is the servers that Listen started.
type ports struct {
	url, adminURL, grpcAddr string
	adminPort               int
	outage                  outage

	http       []*http.Server
	publishers []*kvevents.Publisher
	serving    sync.WaitGroup
}

// Listen opens the configured ports and serves them in the background, until Shutdown or Close.
func (s *Server) Listen() error {
	if s.ports.url != "" {
		return errors.New("the mock is listening already")
	}
	cfg := s.service.Config()
	secure, err := loadTLS(cfg.Listen)
	if err != nil {
		return err
	}
	adminHost := "127.0.0.1"
	if cfg.AdminKey != "" {
		adminHost = cfg.Host
	}
	addresses := []address{{"port", cfg.Host, &cfg.Port}, {"grpc_port", cfg.Host, cfg.GRPCPort}, {"admin_port", adminHost, cfg.AdminPort}}
	sockets, err := listenAll(append(addresses, kvEventAddresses(cfg)...)...)
	if err != nil {
		return err
	}
	s.service.UseSystemTimers()
	httpSocket, grpcSocket, adminSocket := sockets[0], sockets[1], sockets[2]
	s.publishKVEvents(sockets[len(addresses):], httpSocket)
	if adminSocket != nil {
		s.ports.adminPort = portNumber(adminSocket)
	}
	plain := secure == nil
	s.ports.url = s.serveHTTP(s.servingPort(httpSocket, plain), s, secure)
	if grpcSocket != nil {
		s.serveHTTP(s.servingPort(grpcSocket, false), s.door(false).Before(s.triton.GRPC()), secure)
		s.ports.grpcAddr = reachable(grpcSocket)
	}
	if adminSocket != nil {
		handler := s.service.Wrap(admin.Handler(s.service, s.drills))
		s.ports.adminURL = s.serveHTTP(limitConnections(adminSocket, cfg.MaxConnections, plain), handler, secure)
	}
	return nil
}

// servingPort is a port of the APIs, which a drill can close.
func (s *Server) servingPort(socket net.Listener, plain bool) net.Listener {
	cfg := s.service.Config()
	switched := s.ports.outage.cover(socket, cfg.Host)
	limited := limitConnections(switched, cfg.MaxConnections, plain)
	limited.closing = switched.forget
	return limited
}

func portNumber(socket net.Listener) int {
	at, _ := socket.Addr().(*net.TCPAddr)
	return at.Port
}

// URL is the base URL of the HTTP APIs, once the server listens.
func (s *Server) URL() string { return s.ports.url }

// GRPCAddr is the host and port of Triton's gRPC API, if it is on.
func (s *Server) GRPCAddr() string { return s.ports.grpcAddr }

// AdminURL is the base URL of the admin API, if it is on.
func (s *Server) AdminURL() string { return s.ports.adminURL }

func loadTLS(cfg config.Listen) (*tls.Config, error) {
	if cfg.TLSCert == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(cfg.TLSCert, cfg.TLSKey)
	if err != nil {
		return nil, settings.Invalid("tls_cert", "cannot be loaded with its key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}}, nil
}

type address struct {
	key, host string
	port      *int // nil is off
}

// listenAll opens every address or none.
func listenAll(addresses ...address) ([]net.Listener, error) {
	sockets := make([]net.Listener, len(addresses))
	for i, a := range addresses {
		if a.port == nil {
			continue
		}
		var err error
		sockets[i], err = a.listen()
		if err != nil {
			for _, socket := range sockets[:i] {
				if socket != nil {
					_ = socket.Close()
				}
			}
			return nil, err
		}
	}
	return sockets, nil
}

func (a address) listen() (net.Listener, error) {
	// Multipath TCP, which Go would try first, gives no receive timestamps.
	var options net.ListenConfig
	options.SetMultipathTCP(false)
	socket, err := options.Listen(context.Background(), "tcp", net.JoinHostPort(a.host, strconv.Itoa(*a.port)))
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, settings.Invalid(a.key, "%d is in use on %s; choose another, or 0 for any free port", *a.port, a.host)
	case errors.Is(err, syscall.EACCES):
		return nil, settings.Invalid(a.key, "%d needs more privileges; choose one above 1023", *a.port)
	case err != nil:
		return nil, settings.Invalid("host", "must be an address of this machine: %w", err)
	}
	return socket, nil
}

func (s *Server) serveHTTP(socket net.Listener, handler http.Handler, secure *tls.Config) (url string) {
	cfg := s.service.Config()
	server := &http.Server{
		Handler:           handler,
		TLSConfig:         secure.Clone(),
		Protocols:         &http.Protocols{},
		HTTP2:             &http.HTTP2Config{MaxConcurrentStreams: cfg.MaxConnections, WriteByteTimeout: cfg.StallTimeout},
		ReadHeaderTimeout: cfg.HeaderTimeout,
		IdleTimeout:       cfg.IdleTimeout,
		MaxHeaderBytes:    largestHeader,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			if stamped := stampedConn(conn); stamped != nil {
				return generate.WithConn(ctx, stamped)
			}
			return ctx
		},
	}
	closeUnusedOnShutdown(server)
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	s.ports.http = append(s.ports.http, server)
	if secure == nil {
		s.serve(func() error { return server.Serve(socket) })
		return "http://" + reachable(socket)
	}
	s.serve(func() error { return server.ServeTLS(socket, "", "") })
	return "https://" + reachable(socket)
}

func (s *Server) serve(run func() error) {
	s.ports.serving.Go(func() {
		if err := run(); err != nil && !errors.Is(err, http.ErrServerClosed) {
			s.log.Error("a listener failed", "error", err)
		}
	})
}

// reachable spells a listener's address so that a client on this machine can dial it.
func reachable(socket net.Listener) string {
	if address, ok := socket.Addr().(*net.TCPAddr); ok && address.IP.IsUnspecified() {
		return fmt.Sprintf("127.0.0.1:%d", address.Port)
	}
	return socket.Addr().String()
}

// drain closes the listeners and waits for open requests, until ctx ends.
func (p *ports) drain(ctx context.Context) error {
	var draining sync.WaitGroup
	for _, server := range p.http {
		draining.Go(func() { _ = server.Shutdown(ctx) }) // its error is the context's
	}
	draining.Wait()
	return ctx.Err()
}

func (p *ports) close() {
	for _, server := range p.http {
		_ = server.Close() // a listener that fails to close is of no more use anyway
	}
	for _, publisher := range p.publishers {
		publisher.Close()
	}
	p.serving.Wait()
}
