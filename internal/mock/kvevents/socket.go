package kvevents

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"
)

// mostPeers bounds the connections of one socket. Each router makes one.
const mostPeers = 256

// socket accepts peers, and serves each on a goroutine of its own.
type socket struct {
	listener   net.Listener
	socketType string
	serve      func(*conn)
	log        *slog.Logger

	stop    context.CancelFunc
	running sync.WaitGroup
}

func listen(listener net.Listener, socketType string, serve func(*conn), log *slog.Logger) *socket {
	ctx, stop := context.WithCancel(context.Background())
	s := &socket{listener: listener, socketType: socketType, serve: serve, log: log, stop: stop}
	s.running.Go(func() { s.accept(ctx) })
	return s
}

func (s *socket) accept(ctx context.Context) {
	places := make(chan struct{}, mostPeers)
	for {
		peer, err := s.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			s.log.Warn("a reader of KV events could not be accepted", "error", err)
			time.Sleep(100 * time.Millisecond) // the process may be out of files for a while
			continue
		}
		select {
		case places <- struct{}{}:
			s.running.Go(func() {
				s.attend(ctx, newConn(peer))
				<-places
			})
		default:
			s.log.Warn("a reader of KV events was refused: there are too many", "limit", mostPeers)
			_ = peer.Close()
		}
	}
}

func (s *socket) attend(ctx context.Context, c *conn) {
	defer c.Close()
	keep := context.AfterFunc(ctx, func() { _ = c.Close() })
	defer keep()
	err := c.handshake(s.socketType)
	if errors.Is(err, errNotZMTP) {
		s.log.Warn("a reader of KV events was refused", "peer", c.RemoteAddr().String(), "error", err)
	}
	if err == nil {
		s.serve(c)
	}
}

func (s *socket) close() {
	s.stop()
	_ = s.listener.Close() // it fails only if it was closed before
	s.running.Wait()
}
