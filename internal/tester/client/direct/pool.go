// Package direct is the tester's fast path: plain HTTP/1.1 to one server, with no proxy.
//
// On net/http's transport, every event wakes a thread and then a goroutine. Here a few readers poll all the sockets,
// and each runs the code that reads a response as a coroutine, so that code still pulls from an io.Reader.
// Requests are written, and responses parsed, by net/http. Nothing is ever retried.
package direct

import (
	"context"
	"net"
	"slices"
	"sync"
	"time"
)

// Pool holds the connections to one server. It is safe for concurrent use.
type Pool struct {
	dial        func(context.Context) (net.Conn, error)
	idleTimeout time.Duration
	readers     readers

	mu sync.Mutex
	// idle is in order of last use.
	idle []*Conn
}

// NewPool returns a pool that uses no connection that has been idle for idleTimeout.
func NewPool(dial func(context.Context) (net.Conn, error), idleTimeout time.Duration) *Pool {
	return &Pool{dial: dial, idleTimeout: idleTimeout}
}

// Get returns an idle connection, or else a new one. The caller must call its RoundTrip, once.
func (p *Pool) Get(ctx context.Context) (*Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if c := p.takeIdle(); c != nil {
		return c, nil
	}
	return p.open(ctx)
}

// Add opens a connection for a later Get.
func (p *Pool) Add(ctx context.Context) error {
	c, err := p.open(ctx)
	if err != nil {
		return err
	}
	p.put(c)
	return nil
}

// Idle is how many connections wait for a call, and can do so for some time yet.
func (p *Pool) Idle() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeIdleFor(p.idleTimeout / 2)
	p.idle = slices.DeleteFunc(p.idle, func(c *Conn) bool { return c.wire.closed() })
	return len(p.idle)
}

// Close drops the connections, and stops the readers. The pool can be used again.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closeIdleFor(0)
	p.mu.Unlock()
	p.readers.stop()
}

func (p *Pool) open(ctx context.Context) (*Conn, error) {
	conn, err := p.dial(ctx)
	if err != nil {
		return nil, err
	}
	w, err := p.readers.adopt(conn)
	if err != nil {
		return nil, err
	}
	return newConn(p, w), nil
}

func (p *Pool) takeIdle() *Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeIdleFor(p.idleTimeout)
	for len(p.idle) > 0 {
		last := len(p.idle) - 1
		c := p.idle[last]
		p.idle = slices.Delete(p.idle, last, last+1)
		if !c.wire.closed() {
			return c
		}
	}
	return nil
}

func (p *Pool) put(c *Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.idleSince = time.Now()
	p.idle = append(p.idle, c)
}

// closeIdleFor closes the connections that have been idle for at least that long.
func (p *Pool) closeIdleFor(limit time.Duration) {
	for len(p.idle) > 0 && time.Since(p.idle[0].idleSince) >= limit {
		p.idle[0].wire.close(net.ErrClosed)
		p.idle[0] = nil
		p.idle = p.idle[1:]
	}
}
