package generate

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/inferpace/inferpace/internal/mock/budget"
	"github.com/inferpace/inferpace/mockserver/config"
)

const (
	// firstRoom is the most that a body is given before any of it has come.
	firstRoom = 64 << 10
	// heavyBytes of JSON take about a millisecond to decode and tokenize.
	heavyBytes = 8 << 10
)

// ReadBody applies the limits on a body alone, for a route that generates nothing.
func (s *Service) ReadBody(r *http.Request) ([]byte, error) {
	c := s.newCall(r.Header, "")
	defer c.account.Close() // the response keeps it open
	err := c.readBody(r)
	return c.Body, err
}

func (c *Call) readBody(r *http.Request) error {
	c.wire = wireOf(r)
	c.wire.account = c.account
	c.account.AddOwner()
	if err := c.receive(r.Body, r.ContentLength); err != nil {
		// Without this, net/http would wait for more of the body before it sent the refusal.
		c.wire.Header().Set("Connection", "close")
		return err
	}
	_ = c.wire.control.SetReadDeadline(time.Time{}) // Wrap set it, where the server has deadlines
	c.Arrived = c.wire.arrival()
	c.BeginDecoding()
	if err := c.Inflate(r.Header.Get("Content-Encoding")); err != nil {
		return err
	}
	return c.checkShape()
}

// BeginDecoding waits, if the body is large, for a turn at long work. Serve does so itself for HTTP.
func (c *Call) BeginDecoding() {
	if len(c.Body) > heavyBytes {
		c.account.TakeTurn()
	}
}

// Inflate replaces a body in the encoding gzip or deflate with its contents, which the same limits bound.
// Serve does so itself for HTTP.
func (c *Call) Inflate(encoding string) (err error) {
	var contents io.Reader
	switch strings.ToLower(encoding) {
	case "gzip", "x-gzip":
		contents, err = gzip.NewReader(bytes.NewReader(c.Body))
	case "deflate":
		contents, err = zlib.NewReader(bytes.NewReader(c.Body))
	case "br", "zstd":
		return Errorf(Invalid, "The encoding %s is not supported: send gzip, deflate or none.", encoding)
	default:
		return nil
	}
	if err != nil {
		return Errorf(Invalid, "The request body could not be decompressed: %v", err)
	}
	c.account.TakeTurn()
	return c.receive(contents, -1)
}

// checkShape applies the limits on JSON.
func (c *Call) checkShape() error {
	limits := c.service.config.Load().Limits
	depth, values := shapeOf(c.Body)
	switch {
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

// receive reads the body, whose announced size is -1 if it is unknown. It reserves room before it takes any.
func (c *Call) receive(from io.Reader, announced int64) error {
	limit := c.service.config.Load().MaxBodyBytes
	if announced > limit {
		return bodyTooLarge(limit)
	}
	var body []byte
	for {
		if len(body) == cap(body) {
			room := min(nextRoom(int64(len(body)), announced), limit)
			if err := c.account.ReserveBody(room); err != nil {
				return busy(err)
			}
			body = append(make([]byte, 0, room+1), body...) // the spare byte finds the end
		}
		n, err := from.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		switch {
		case int64(len(body)) > limit:
			return bodyTooLarge(limit)
		case errors.Is(err, io.EOF):
			c.Body = body
			return nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return Errorf(Invalid, "The request body did not arrive in time (--stall-timeout).")
		case err != nil:
			return Errorf(Invalid, "The request body could not be read: %v", err)
		}
	}
}

func bodyTooLarge(limit int64) error {
	return Errorf(TooLarge, "The request body is larger than the limit of %d bytes (--max-body-bytes).", limit)
}

// nextRoom gives a body all the room that it announces only once it has sent a part, since announcing costs a client nothing.
func nextRoom(received, announced int64) int64 {
	switch {
	case announced < received && received < budget.SmallBody:
		return min(max(2*received, bytes.MinRead), budget.SmallBody)
	case announced < received:
		return 2 * received
	case received < firstRoom:
		return min(announced, firstRoom)
	case received < budget.SmallBody:
		return min(announced, budget.SmallBody)
	}
	return announced
}

// shapeOf measures the JSON object or list that body starts with, which raw tensors may follow.
// Counting the commas between values is near enough for a limit.
func shapeOf(body []byte) (deepest, values int) {
	body = bytes.TrimLeft(body, " \t\r\n")
	if len(body) == 0 || body[0] != '{' && body[0] != '[' {
		return 0, 0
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
			depth--
			if depth == 0 {
				return deepest, values
			}
		}
	}
	return deepest, values
}
