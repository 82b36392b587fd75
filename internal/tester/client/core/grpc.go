package core

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/inferpace/inferpace/loadtest/record"
)

// gRPC is framed here, on the tester's own transport, because grpc-go's client would change what is measured:
// it retries, queues calls behind a server's limit on streams, and hides when bytes arrived.

const (
	grpcType = "application/grpc"
	// grpcPrefix is a message's flag for compression, and its length.
	grpcPrefix = 5
)

// GRPCCall makes a call to a method, such as "/package.Service/Method". The API's row must say GRPC.
func (c *Caller) GRPCCall(method string, request proto.Message) (*HTTPCall, error) {
	body, err := proto.MarshalOptions{}.MarshalAppend(make([]byte, grpcPrefix), request)
	if err != nil {
		return nil, err
	}
	binary.BigEndian.PutUint32(body[1:], uint32(len(body)-grpcPrefix))
	call := c.NewCall(http.MethodPost, c.URL(method), body)
	call.grpc = true
	call.Header.Set("Content-Type", grpcType)
	call.Header.Set("Te", "trailers")
	return call, nil
}

// AskGRPC makes a unary call that is not timed.
func (c *Caller) AskGRPC(ctx context.Context, method string, request, answer proto.Message) error {
	call, err := c.GRPCCall(method, request)
	if err != nil {
		return err
	}
	answered := false
	err = c.roundTrip(ctx, call, &link{}, func(res *response) error {
		answered = true
		return res.grpcMessages(func(data []byte) error { return proto.Unmarshal(data, answer) })
	})
	_, known := errors.AsType[*Failure](err)
	if !answered && !known && ctx.Err() == nil {
		return Fail(record.KindConnection, "the server does not answer in gRPC: give --url its gRPC port, 8001 on Triton (%v)", err)
	}
	return err
}

// grpcMessages hands over each message, which holds until the next, and then checks the call's status.
func (r *response) grpcMessages(handle func(data []byte) error) error {
	if kind := r.raw.Header.Get("Content-Type"); !strings.HasPrefix(kind, grpcType) {
		return Fail(record.KindMalformed, "the server answered with %q and not gRPC: give --url its gRPC port", kind)
	}
	var prefix [grpcPrefix]byte
	var data []byte
	for seen := false; ; seen = true {
		_, err := io.ReadFull(r, prefix[:])
		if errors.Is(err, io.EOF) {
			return r.grpcStatus(seen)
		}
		if err != nil {
			return err
		}
		length := int64(binary.BigEndian.Uint32(prefix[1:]))
		if length > int64(r.endpoint.MaxEventBytes) {
			return r.eventTooLarge()
		}
		if prefix[0] != 0 {
			return Fail(record.KindMalformed, "the server sent a compressed message, which was not asked for")
		}
		data = slices.Grow(data[:0], int(length))[:length]
		if _, err := io.ReadFull(r, data); err != nil {
			return err
		}
		if err := handle(data); err != nil {
			return err
		}
	}
}

// grpcStatus reads the trailers, or the headers of a call that ended with them.
// An error is a refusal unless messages came before it.
func (r *response) grpcStatus(afterMessages bool) error {
	field := func(name string) string { return cmp.Or(r.raw.Trailer.Get(name), r.raw.Header.Get(name)) }
	code, err := strconv.ParseUint(field("Grpc-Status"), 10, 32)
	if err != nil {
		return io.ErrUnexpectedEOF
	}
	if codes.Code(code) == codes.OK {
		return nil
	}
	message, err := url.PathUnescape(field("Grpc-Message"))
	if err != nil {
		message = field("Grpc-Message")
	}
	kind := record.KindStatus
	if afterMessages {
		kind = record.KindServer
	}
	return Fail(kind, "gRPC status %v: %s", codes.Code(code), message)
}
