package tritonapi

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/wire/kserve"
)

// transport is gRPC's own stream, below RecvMsg. That takes in a whole message before a handler
// can learn its size, and so leaves the bytes in flight without a bound.
type transport interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
	RecvCompress() string
	WriteStatus(*status.Status) error
}

// message is a request that has been read, and not yet decoded.
type message struct {
	call   *generate.Call
	header http.Header
	// encoding is empty unless the message is compressed.
	encoding string
}

// readMessage gives io.EOF after the last. Any other error must end the gRPC call.
func (a *API) readMessage(ctx context.Context) (m message, err error) {
	from, ok := grpc.ServerTransportStreamFromContext(ctx).(transport)
	if !ok {
		return m, status.Error(codes.Unimplemented, "the mock cannot read the streams of gRPC-Go "+grpc.Version)
	}
	var prefix [5]byte // whether it is compressed, and its size
	if err := from.ReadMessageHeader(prefix[:]); err != nil {
		return m, err
	}
	if prefix[0] != 0 {
		m.encoding = from.RecvCompress()
	}
	stall := time.AfterFunc(a.svc.Config().StallTimeout, func() {
		_ = from.WriteStatus(status.New(codes.DeadlineExceeded, "the client stopped sending (--stall-timeout)")) // the call may be over
	})
	defer stall.Stop()
	size := int64(binary.BigEndian.Uint32(prefix[1:]))
	m.header = headerOf(ctx)
	m.call, err = a.svc.Receive(&payload{from, size}, size, m.header, "triton-grpc")
	return m, err
}

// payload reads one message's bytes.
type payload struct {
	from transport
	left int64
}

func (p *payload) Read(to []byte) (int, error) {
	const portion = 1 << 20 // gRPC holds what is asked for until all of it has come
	if p.left == 0 {
		return 0, io.EOF
	}
	data, err := p.from.Read(int(min(p.left, int64(len(to)), portion)))
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	defer data.Free()
	p.left -= int64(data.Len())
	return data.CopyTo(to), err
}

// decode counts a request's values before they take memory. It returns a request even with an error.
func (a *API) decode(m message) (*kserve.InferRequest, error) {
	request, limits := &kserve.InferRequest{}, a.svc.Config().Limits
	m.call.BeginDecoding()
	if err := m.call.Inflate(m.encoding); err != nil {
		return request, err
	}
	data := m.call.Body
	if len(data) > limits.MaxValues && kserve.CountValues(data, request.ProtoReflect().Descriptor()) > limits.MaxValues {
		return request, generate.TooManyValues(limits)
	}
	if err := proto.Unmarshal(data, request); err != nil {
		return request, badRequest(err)
	}
	return request, nil
}
