package generate

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/inferpace/inferpace/mockserver/config"
)

const (
	// firstRoom is the most that a body is given before any of it has come.
	firstRoom = 64 << 10
	// smallBody is the most that a body can take without counting towards MaxPendingBytes.
	smallBody = 1 << 20
)

// ReadBody applies the limits on a body alone, for a route that generates nothing.
func (s *Service) ReadBody(r *http.Request) ([]byte, error) {
	c := s.newCall(r.Header, "")
	err := c.readBody(r)
	return c.Body, err
}

func (c *Call) readBody(r *http.Request) error {
	c.wire = wireOf(r)
	c.wire.call = c
	if err := c.receive(r.Body, r.ContentLength); err != nil {
		// Without this, net/http would wait for more of the body before it sent the refusal.
		c.wire.Header().Set("Connection", "close")
		return err
	}
	_ = c.wire.control.SetReadDeadline(time.Time{}) // Wrap set it, where the server has deadlines
	c.Arrived = c.wire.arrival()
	c.BeginDecoding()
	return c.CheckShape()
}

// BeginDecoding waits, if the body is large, for a turn at long work. Accept does so itself.
func (c *Call) BeginDecoding() {
	if len(c.Body) > heavyBytes {
		c.share.takeTurn()
	}
}

// Inflate replaces a body in the encoding gzip or deflate with its contents, which the same limits bound.
func (c *Call) Inflate(encoding string) (err error) {
	var contents io.Reader
	switch encoding {
	case "gzip":
		contents, err = gzip.NewReader(bytes.NewReader(c.Body))
	case "deflate":
		contents, err = zlib.NewReader(bytes.NewReader(c.Body))
	default:
		return nil
	}
	if err != nil {
		return Errorf(Invalid, "The request body could not be decompressed: %v", err)
	}
	c.share.takeTurn()
	return c.receive(contents, -1)
}

// CheckShape applies the limits on JSON. Accept does so itself, but cannot for a body that is compressed.
func (c *Call) CheckShape() error {
	limits := c.service.config.Load().Limits
	switch depth, values := shapeOf(c.Body); {
	case depth > limits.MaxNesting:
		return Errorf(Invalid, "The request is nested deeper than the limit of %d levels (--max-nesting).", limits.MaxNesting)
	case values > limits.MaxValues:
		return TooManyValues(limits)
	}
	return nil
}

// TooManyValues refuses a request that would take too much memory once decoded, where a value of two bytes can take a hundred.
func TooManyValues(limits config.Limits) error {
	return Errorf(Invalid, "The request holds more than the limit of %d values (--max-values).", limits.MaxValues)
}

// receive sets the body, whose announced size is -1 if it is unknown.
func (c *Call) receive(from io.Reader, announced int64) (err error) {
	limit := c.service.config.Load().MaxBodyBytes
	for body := []byte(nil); ; {
		switch {
		case max(announced, int64(len(body))) > limit:
			return Errorf(TooLarge, "The request body is larger than the limit of %d bytes (--max-body-bytes).", limit)
		case errors.Is(err, io.EOF):
			c.Body = body
			return nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return Errorf(Invalid, "The request body did not arrive in time (--stall-timeout).")
		case err != nil:
			return Errorf(Invalid, "The request body could not be read: %v", err)
		case len(body) == cap(body):
			room := min(nextRoom(int64(len(body)), announced), limit)
			if err := c.share.holdBody(room); err != nil {
				return err
			}
			body = append(make([]byte, 0, room+1), body...) // the spare byte finds the end
		}
		var n int
		n, err = from.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
	}
}

// nextRoom gives a body all the room that it announces only once it has sent a part, since announcing costs a client nothing.
func nextRoom(received, announced int64) int64 {
	switch {
	case announced < received && received < smallBody:
		return min(max(2*received, bytes.MinRead), smallBody)
	case announced < received:
		return 2 * received
	case received < firstRoom:
		return min(announced, firstRoom)
	case received < smallBody:
		return min(announced, smallBody)
	}
	return announced
}

// shapeOf measures the JSON object or list that body starts with, which raw tensors may follow.
// Counting the commas between values is near enough for a limit.
func shapeOf(body []byte) (deepest, values int) {
	if body = bytes.TrimLeft(body, " \t\r\n"); len(body) == 0 || body[0] != '{' && body[0] != '[' {
		return 0, 0 // such as a compressed body
	}
	depth, inString := 0, false
	for i := 0; i < len(body); i++ {
		switch b := body[i]; {
		case b == '"':
			inString = !inString
		case inString:
			if b == '\\' {
				i++
			}
		case b == ',':
			values++
		case b == '{' || b == '[':
			depth++
			deepest, values = max(deepest, depth), values+1
		case b == '}' || b == ']':
			if depth--; depth == 0 {
				return deepest, values
			}
		}
	}
	return deepest, values
}
