package generate

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/inferpace/inferpace/internal/clock/pacer"
	"github.com/inferpace/inferpace/internal/clock/stamp"
	"github.com/inferpace/inferpace/internal/mock/budget"
	"github.com/inferpace/inferpace/internal/mock/fault"
)

type (
	connKey struct{}
	wireKey struct{}
)

// link is a connection of the mock's own listener.
type link struct {
	*stamp.Conn
	// idleSince keeps a pipelined request from arriving before the one ahead of it has ended.
	idleSince atomic.Pointer[time.Time]
}

// WithConn is an http.Server's ConnContext. It gives requests their true arrival times, and the writers their sockets.
func WithConn(ctx context.Context, conn *stamp.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, &link{Conn: conn})
}

// wire is a response's way out. It gives up on a reader that has stalled, and is where faults break bytes.
type wire struct {
	http.ResponseWriter
	control *http.ResponseController
	link    *link // nil on a foreign server
	stall   time.Duration
	// spoiled, if set, takes a whole reply in place of the ResponseWriter.
	spoiled fault.Sink
	reset   bool
	// account is set once the body is being read, and stays open until the response has been written.
	account *budget.Account
}

// Wrap gives each of next's responses a wire, and each request's body a deadline, whether or not its route reads it.
func (s *Service) Wrap(next http.Handler) http.Handler {
	stall := s.Config().StallTimeout
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		out := &wire{ResponseWriter: w, control: http.NewResponseController(w), stall: stall}
		out.link, _ = r.Context().Value(connKey{}).(*link)
		if r.ContentLength != 0 {
			_ = out.control.SetReadDeadline(time.Now().Add(stall)) // a foreign server may have no deadlines
		}
		defer out.end(r)
		next.ServeHTTP(out, r.WithContext(context.WithValue(r.Context(), wireKey{}, out)))
	})
}

func wireOf(r *http.Request) *wire {
	out, _ := r.Context().Value(wireKey{}).(*wire)
	return out
}

func (w *wire) end(r *http.Request) {
	if w.account != nil {
		w.account.EndDecoding()
		w.account.Close()
	}
	ownsConn := w.link != nil && r.ProtoMajor == 1
	if w.reset {
		if ownsConn {
			w.link.Reset()
		}
		panic(http.ErrAbortHandler)
	}
	if ownsConn {
		w.link.idleSince.Store(new(time.Now()))
	}
	// net/http has yet to flush the end of the response, and lifts the deadline after that.
	_ = w.control.SetWriteDeadline(time.Now().Add(w.stall))
}

// arrival is when the request's last byte came. The upload is thus the network's time, not the server's.
func (w *wire) arrival() time.Time {
	if w.link == nil {
		return time.Now()
	}
	arrived := w.link.LastRead()
	if idle := w.link.idleSince.Load(); idle != nil && idle.After(arrived) {
		return *idle
	}
	return arrived
}

// socket is nil unless the response is chunked HTTP/1.1 in the clear, on the mock's own listener.
func (w *wire) socket(r *http.Request) *pacer.Socket {
	if w.link == nil || r.TLS != nil || r.ProtoMajor != 1 || r.ProtoMinor != 1 {
		return nil
	}
	return pacer.NewSocket(w.link.Conn)
}

func (w *wire) spoil(faults *fault.Plan) { w.spoiled = faults.Wrap(w.send) }

func (w *wire) Write(data []byte) (int, error) {
	if w.account != nil {
		// A write can block, so it holds no turn. It is too late to refuse the response, but it counts against later calls.
		w.account.EndDecoding()
		_ = w.account.Reserve(int64(len(data)))
		defer w.account.Release(int64(len(data)))
	}
	send := w.spoiled
	if send == nil {
		send = w.send
	}
	if err := w.note(send(fault.Piece{Data: data, Last: true, Whole: true})); err != nil {
		return 0, err
	}
	return len(data), nil
}

// note remembers that a fault wants the connection reset, which is done when the handler has returned.
func (w *wire) note(err error) error {
	w.reset = w.reset || errors.Is(err, fault.ErrReset)
	return err
}

// send leaves the last piece unflushed, so that it shares a packet with the end of the body.
func (w *wire) send(p fault.Piece) error {
	const portion = 256 << 10 // a reader that takes this much in each stall timeout has not stalled
	for data := p.Data; ; {
		n := min(len(data), portion)
		err := w.withDeadline(func() error {
			if _, err := w.ResponseWriter.Write(data[:n]); err != nil || p.Last {
				return err
			}
			if err := w.control.Flush(); !errors.Is(err, http.ErrNotSupported) {
				return err
			}
			return nil
		})
		data = data[n:]
		if err != nil || len(data) == 0 {
			return err
		}
	}
}

// withDeadline bounds a write that can block. A foreign ResponseWriter may have no deadlines, and then has no bound.
func (w *wire) withDeadline(write func() error) error {
	_ = w.control.SetWriteDeadline(time.Now().Add(w.stall))
	err := write()
	if err == nil {
		_ = w.control.SetWriteDeadline(time.Time{})
	}
	return err
}

// Unwrap lets an http.ResponseController reach the server's own writer.
func (w *wire) Unwrap() http.ResponseWriter { return w.ResponseWriter }
