package grpcserver

import (
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// prefixBytes come before each message: one that says whether it is compressed, and four of its size.
const prefixBytes = 5

// Call is one call of a method, with any number of messages each way. One goroutine receives, and any may send.
type Call struct {
	request      *http.Request
	response     http.ResponseWriter
	control      *http.ResponseController
	stallTimeout time.Duration
	ctx          context.Context
	abort        context.CancelCauseFunc

	// senders counts the goroutines in Send. The one that holds sending owns the fields after it.
	senders     atomic.Int32
	sending     sync.Mutex
	headersSent bool
	writeStall  *time.Timer
	// dropped is closed once writeStall has broken the stream.
	dropped chan struct{}
}

func newCall(w http.ResponseWriter, r *http.Request, stallTimeout time.Duration) *Call {
	c := &Call{request: r, response: w, control: http.NewResponseController(w), stallTimeout: stallTimeout, dropped: make(chan struct{})}
	c.ctx, c.abort = context.WithCancelCause(r.Context())
	return c
}

// Context ends when the client leaves, its deadline passes, or the call is aborted.
func (c *Call) Context() context.Context { return c.ctx }

// Header returns the call's metadata.
func (c *Call) Header() http.Header { return c.request.Header }

// Abort interrupts receiving, and makes err the call's status.
func (c *Call) Abort(err error) {
	c.abort(err)
	_ = c.request.Body.Close() // on HTTP/2 it never fails
}

func (c *Call) encoding() string { return c.Header().Get("Grpc-Encoding") }

// Message is one of the client's messages, of which only the prefix has been read.
type Message struct {
	Size int64
	// Encoding is empty unless the message is compressed.
	Encoding string

	body  io.LimitedReader
	stall *time.Timer
}

// Next waits for a message to begin, and returns io.EOF after the last. Read the message to its end, or end the call.
func (c *Call) Next() (*Message, error) {
	var prefix [prefixBytes]byte
	if _, err := io.ReadFull(c.request.Body, prefix[:]); err != nil {
		return nil, err
	}
	m := &Message{Size: int64(binary.BigEndian.Uint32(prefix[1:]))}
	m.body = io.LimitedReader{R: c.request.Body, N: m.Size}
	if prefix[0] != 0 {
		m.Encoding = c.encoding()
	}
	m.stall = time.AfterFunc(c.stallTimeout, func() {
		c.Abort(status.Error(codes.DeadlineExceeded, "the client stopped sending (--stall-timeout)"))
	})
	return m, nil
}

func (m *Message) Read(to []byte) (int, error) {
	n, err := m.body.Read(to)
	if errors.Is(err, io.EOF) && m.body.N > 0 {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// Close says that no more of the message is awaited.
func (m *Message) Close() { m.stall.Stop() }

// Receive decodes the next message, which may have up to limit bytes. It is for methods whose messages are small.
func (c *Call) Receive(into proto.Message, limit int64) error {
	m, err := c.Next()
	if err != nil {
		return status.Errorf(codes.Internal, "the request could not be read: %v", err)
	}
	defer m.Close()
	var contents io.Reader = m
	if m.Encoding == "gzip" {
		contents, err = gzip.NewReader(m)
		if err != nil {
			return status.Errorf(codes.Internal, "the request could not be decompressed: %v", err)
		}
	}
	data, err := io.ReadAll(io.LimitReader(contents, limit+1))
	if int64(len(data)) > limit {
		return status.Errorf(codes.ResourceExhausted, "the request is larger than the limit of %d bytes", limit)
	}
	if err == nil {
		err = proto.Unmarshal(data, into)
	}
	if err != nil {
		return status.Errorf(codes.Internal, "the request could not be decoded: %v", err)
	}
	return nil
}

// Send writes a message. If the client makes no room for it within the stall timeout, the stream is broken.
func (c *Call) Send(message proto.Message) error {
	frame := make([]byte, prefixBytes, prefixBytes+proto.Size(message))
	frame, err := proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(frame, message)
	if err != nil {
		return status.Errorf(codes.Internal, "the response could not be encoded: %v", err)
	}
	binary.BigEndian.PutUint32(frame[1:], uint32(len(frame)-prefixBytes))

	c.senders.Add(1)
	c.sending.Lock()
	defer c.sending.Unlock()
	othersWait := c.senders.Add(-1) > 0
	if c.ctx.Err() != nil {
		return context.Cause(c.ctx)
	}
	c.watchWrite()
	defer c.endWatch()
	c.headersSent = true
	if _, err := c.response.Write(frame); err != nil {
		return err
	}
	if othersWait {
		return nil // The last of them flushes, so that messages which are due together share a write.
	}
	return c.control.Flush()
}

// watchWrite uses a timer of its own, because setting a deadline on HTTP/2 costs a hand-off between goroutines.
func (c *Call) watchWrite() {
	if c.writeStall != nil {
		c.writeStall.Reset(c.stallTimeout)
		return
	}
	c.writeStall = time.AfterFunc(c.stallTimeout, func() {
		defer close(c.dropped)
		c.Abort(status.Error(codes.DeadlineExceeded, "the client stopped reading (--stall-timeout)"))
		_ = c.control.SetWriteDeadline(time.Now().Add(-time.Second)) // HTTP/2 always has deadlines
	})
}

// endWatch waits for a timer that has fired, since the response must not be touched after its handler has returned.
func (c *Call) endWatch() {
	if !c.writeStall.Stop() {
		<-c.dropped
	}
}
