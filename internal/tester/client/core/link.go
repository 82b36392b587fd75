package core

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http/httptrace"
	"sync"
	"syscall"
	"time"

	"github.com/inferpace/inferpace/internal/clock/stamp"
	"github.com/inferpace/inferpace/loadtest/record"
)

// link is one request's view of its connection, from which arrival times come.
//
// On HTTP/1.1 the socket is read only when the body's reader runs dry, with or without TLS, so the last read
// is the one that brought the bytes in hand, or the rest of their HTTP chunk.
// On HTTP/2 it may be a later read, for another stream:
// that time still lies between the true arrival and the present, and so is never worse than the clock.
type link struct {
	mu        sync.Mutex // the transport calls in from its own goroutines
	conn      *stamp.Conn
	connected time.Time
	reused    bool
	// tlsFailed says that the two sides could not agree on a TLS session.
	tlsFailed bool
	// released is the last read before the connection went back to the pool, where another request may take it.
	released time.Time
}

func (l *link) trace() *httptrace.ClientTrace {
	return &httptrace.ClientTrace{GotConn: l.take, PutIdleConn: l.release, TLSHandshakeDone: l.noteHandshake}
}

// noteHandshake does not blame TLS for a connection that was dropped, as a forwarded port's is while its server starts.
func (l *link) noteHandshake(_ tls.ConnectionState, err error) {
	_, broken := errors.AsType[syscall.Errno](err)
	dropped := broken || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tlsFailed = err != nil && !dropped
}

func (l *link) take(info httptrace.GotConnInfo) {
	conn := info.Conn
	for { // twice, through a proxy that has its own TLS
		secure, ok := conn.(*tls.Conn)
		if !ok {
			break
		}
		conn = secure.NetConn()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conn, _ = conn.(*stamp.Conn)
	l.connected, l.reused = time.Now(), info.Reused
}

// blame words an error that came in place of a response.
func (l *link) blame(err error, http2 bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.connected.IsZero():
		return connectFailure(err, l.tlsFailed)
	case http2 && !l.reused && !errors.Is(err, context.Canceled):
		return Fail(record.KindConnection, "%v (if the server does not speak HTTP/2, drop --http2)", err)
	case l.reused && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)):
		return Fail(record.KindConnection, "the server closed a kept-alive connection without answering; "+
			"if it does so after each reply, use --header 'Connection: close'")
	}
	return err
}

func (l *link) release(error) {
	at := l.lastRead()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.released = at
}

func (l *link) connectedAt() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.connected
}

// lastRead is when the bytes that were last read of the response arrived.
func (l *link) lastRead() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case !l.released.IsZero():
		return l.released
	case l.conn == nil:
		return time.Now()
	}
	return l.conn.LastRead()
}
