package core

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// preconnectAtOnce stays below the backlog of connections that most servers allow.
	preconnectAtOnce = 64
	// preconnectTimeout keeps the first connections from going stale while the last are made.
	preconnectTimeout = idleTimeout / 2
)

// Preconnect opens connections until n wait for a call, and sends nothing on them.
//
// HTTP/2 needs none. Nor does a server that closed its last connection get any:
// such a server may serve one at a time, and would wait on one that stays silent.
func (c *Caller) Preconnect(ctx context.Context, n int) error {
	if c.speaksHTTP2() || c.noReuse.Load() || !c.connections.keptAlive.Load() {
		return nil
	}
	open := c.addSpare
	if c.direct != nil {
		open = c.direct.Add
		n -= c.direct.Idle()
	}
	ctx, stop := context.WithTimeout(ctx, preconnectTimeout)
	defer stop()
	dials, ctx := errgroup.WithContext(ctx)
	dials.SetLimit(preconnectAtOnce)
	for i := 0; i < n && ctx.Err() == nil; i++ {
		dials.Go(func() error { return open(ctx) })
	}
	if err := dials.Wait(); err != nil {
		return c.Safe(connectFailure(err, false))
	}
	return nil
}

// addSpare opens a connection for the standard transport's next dial: to the proxy, if there is one.
func (c *Caller) addSpare(ctx context.Context) error {
	first := c.Base
	proxy, err := c.transport.Proxy(&http.Request{URL: c.Base})
	if err != nil {
		return err
	}
	if proxy != nil {
		first = proxy
	}
	open := c.dialPlain
	if first.Scheme == "https" {
		open = c.dialTLS
	}
	address := addressOf(first)
	conn, err := open(ctx, "tcp", address)
	if err != nil {
		return err
	}
	c.connections.spares.add(spare{conn: conn, address: address, opened: time.Now()})
	return nil
}

// dialTLS shakes hands as the transport would, so that a spare can have that behind it too.
func (c *Caller) dialTLS(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := c.dialPlain(ctx, network, address)
	if err != nil {
		return nil, err
	}
	config := c.transport.TLSClientConfig.Clone()
	config.ServerName, _, _ = net.SplitHostPort(address) // the dial has vouched for it
	secure := tls.Client(conn, config)
	limited, stop := context.WithTimeout(ctx, c.transport.TLSHandshakeTimeout)
	defer stop()
	err = secure.HandshakeContext(limited)
	if err == nil {
		return secure, nil
	}
	conn.Close()
	if trace := httptrace.ContextClientTrace(ctx); trace != nil && trace.TLSHandshakeDone != nil {
		trace.TLSHandshakeDone(tls.ConnectionState{}, err)
	}
	return nil, err
}

// spares are connections that the standard transport has yet to ask for. It has no way to be given one.
type spares struct {
	mu   sync.Mutex
	list []spare
}

type spare struct {
	conn    net.Conn
	address string
	opened  time.Time
}

func (s *spares) add(one spare) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.list = append(s.list, one)
}

// before returns a DialFunc that takes a spare while there is one.
func (s *spares) before(dial DialFunc) DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if conn := s.take(address); conn != nil {
			return conn, nil
		}
		return dial(ctx, network, address)
	}
}

func (s *spares) take(address string) net.Conn {
	s.closeOlderThan(idleTimeout)
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.list) == 0 || s.list[0].address != address {
		return nil
	}
	conn := s.list[0].conn
	s.list = s.list[1:]
	return conn
}

func (s *spares) closeOlderThan(age time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.list = slices.DeleteFunc(s.list, func(one spare) bool {
		stale := time.Since(one.opened) >= age
		if stale {
			one.conn.Close()
		}
		return stale
	})
}
