// Package grpcserver answers gRPC calls on net/http's HTTP/2 server.
//
// gRPC-Go's own server takes in a whole message before a handler can learn its size, so nothing public in it can
// bound the bytes that many callers have in flight. Here a handler is told a message's size, and reads it itself.
// The protocol is https://github.com/grpc/grpc/blob/master/doc/PROTOCOL-HTTP2.md.
package grpcserver

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const contentType = "application/grpc"

// Method answers one call. Its error is the call's status. It must not use the call after it has returned.
type Method func(*Call) error

// Handler serves gRPC methods.
type Handler struct {
	// Methods is keyed by path: /package.Service/Method.
	Methods map[string]Method
	// StallTimeout is how long a client may take to send a message that it has begun, or to make room for one.
	StallTimeout time.Duration
}

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.ProtoMajor != 2:
		greetInHTTP2(w)
		return
	case r.Method != http.MethodPost:
		http.Error(w, "gRPC takes only POST", http.StatusMethodNotAllowed)
		return
	case !strings.HasPrefix(r.Header.Get("Content-Type"), contentType):
		http.Error(w, "the content type must be "+contentType, http.StatusUnsupportedMediaType)
		return
	}
	w.Header().Set("Content-Type", contentType)
	w.Header()["Content-Length"] = nil // or net/http would add one
	call := newCall(w, r, h.StallTimeout)
	defer call.Abort(nil)
	err := h.run(call, r.URL.Path)
	if call.ctx.Err() != nil {
		err = context.Cause(call.ctx)
	}
	call.writeStatus(err)
}

func (h Handler) run(call *Call, path string) error {
	method := h.Methods[path]
	if method == nil {
		return status.Errorf(codes.Unimplemented, "unknown method %.200s", path)
	}
	if encoding := call.encoding(); encoding != "" && encoding != "identity" && encoding != "gzip" {
		call.response.Header().Set("Grpc-Accept-Encoding", "gzip")
		return status.Errorf(codes.Unimplemented, "the encoding %.40q is not supported", encoding)
	}
	if text := call.Header().Get("Grpc-Timeout"); text != "" {
		timeout, err := parseTimeout(text)
		if err != nil {
			return err
		}
		deadline := time.AfterFunc(timeout, func() { call.Abort(context.DeadlineExceeded) })
		defer deadline.Stop()
	}
	return method(call)
}

// greetInHTTP2 gives an HTTP/1 client what a real gRPC server does, an empty SETTINGS frame, by which it can tell the port.
func greetInHTTP2(w http.ResponseWriter) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		w.WriteHeader(http.StatusHTTPVersionNotSupported)
		return
	}
	defer conn.Close()
	_, _ = conn.Write([]byte{0, 0, 0, 4, 0, 0, 0, 0, 0}) // the client may have left
}

var timeoutUnits = map[byte]time.Duration{
	'H': time.Hour, 'M': time.Minute, 'S': time.Second, 'm': time.Millisecond, 'u': time.Microsecond, 'n': time.Nanosecond,
}

// parseTimeout reads a number that is followed by the letter of its unit.
func parseTimeout(text string) (time.Duration, error) {
	last := len(text) - 1
	unit := timeoutUnits[text[last]]
	count, err := strconv.ParseUint(text[:last], 10, 32)
	if err != nil || unit == 0 {
		return 0, status.Errorf(codes.Internal, "malformed grpc-timeout %.40q", text)
	}
	return min(time.Duration(count), math.MaxInt64/unit) * unit, nil
}

// writeStatus ends the call. The status goes in the trailers, or in the headers if no message was sent.
func (c *Call) writeStatus(err error) {
	result, isStatus := status.FromError(err)
	if !isStatus {
		result = status.FromContextError(err)
	}
	prefix := ""
	if c.headersSent {
		prefix = http.TrailerPrefix
	}
	header := c.response.Header()
	header.Set(prefix+"Grpc-Status", strconv.Itoa(int(result.Code())))
	if result.Message() != "" {
		header.Set(prefix+"Grpc-Message", percentEncode(result.Message()))
	}
	// net/http writes the rest after the handler has returned.
	_ = c.control.SetWriteDeadline(time.Now().Add(c.stallTimeout)) // HTTP/2 always has deadlines
}

// percentEncode escapes all but printable ASCII, as a status message must be.
func percentEncode(message string) string {
	var encoded strings.Builder
	for _, b := range []byte(strings.ToValidUTF8(message, "\uFFFD")) {
		if b < ' ' || b > '~' || b == '%' {
			fmt.Fprintf(&encoded, "%%%02X", b)
		} else {
			encoded.WriteByte(b)
		}
	}
	return encoded.String()
}
