package kvevents

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// This file is the listening side of ZeroMQ's wire protocol, ZMTP 3.0 (RFC 23), without security.
// Go's one pure library writes to all subscribers from one goroutine, so that one that stalls would hold up the rest.

// The flags of a frame.
const (
	flagMore    = 1
	flagLong    = 2
	flagCommand = 4
)

// A peer sends only its handshake, subscriptions and requests for a replay, which are all small.
const (
	largestFrame  = 8 << 10
	mostFrames    = 8
	handshakeTime = 10 * time.Second
)

var (
	errNotZMTP  = errors.New("the peer does not speak ZMTP 3 without security")
	errTooLarge = errors.New("the peer's message is too large")
)

// conn is a connection to one peer. One goroutine may receive while others send.
type conn struct {
	net.Conn
	in      *bufio.Reader
	sending sync.Mutex
}

func newConn(peer net.Conn) *conn { return &conn{Conn: peer, in: bufio.NewReader(peer)} }

// handshake exchanges greetings, and says which type of socket this is.
func (c *conn) handshake(socketType string) error {
	const signatureEnd, majorVersion, mechanism = 9, 10, 12
	if err := c.SetDeadline(time.Now().Add(handshakeTime)); err != nil {
		return err
	}
	ours := [64]byte{0: 0xff, signatureEnd: 0x7f, majorVersion: 3}
	copy(ours[mechanism:], "NULL")
	if _, err := c.Write(ours[:]); err != nil {
		return err
	}
	var theirs [64]byte
	if _, err := io.ReadFull(c.in, theirs[:]); err != nil {
		return err
	}
	if theirs[0] != 0xff || theirs[majorVersion] < 3 || !bytes.HasPrefix(theirs[mechanism:], []byte("NULL\x00")) {
		return errNotZMTP
	}
	ready := binary.BigEndian.AppendUint32([]byte("\x05READY\x0bSocket-Type"), uint32(len(socketType)))
	if err := c.command(append(ready, socketType...)); err != nil {
		return err
	}
	flags, body, err := c.readFrame()
	if err != nil {
		return err
	}
	if flags&flagCommand == 0 || !bytes.HasPrefix(body, []byte("\x05READY")) {
		return errNotZMTP
	}
	return c.SetDeadline(time.Time{})
}

// receive returns the frames of the next message. It answers heartbeats on the way.
func (c *conn) receive() (frames [][]byte, err error) {
	for len(frames) < mostFrames {
		flags, body, err := c.readFrame()
		if err != nil {
			return nil, err
		}
		if flags&flagCommand != 0 {
			if err := c.answer(body); err != nil {
				return nil, err
			}
			continue
		}
		frames = append(frames, body)
		if flags&flagMore == 0 {
			return frames, nil
		}
	}
	return nil, errTooLarge
}

func (c *conn) answer(command []byte) error {
	const timeToLive = 2 // bytes, before the context that the answer repeats
	rest, isPing := bytes.CutPrefix(command, []byte("\x04PING"))
	if !isPing || len(rest) < timeToLive {
		return nil
	}
	return c.command(append([]byte("\x04PONG"), rest[timeToLive:]...))
}

func (c *conn) readFrame() (flags byte, body []byte, err error) {
	flags, err = c.in.ReadByte()
	if err != nil {
		return 0, nil, err
	}
	var size [8]byte
	onWire := size[7:]
	if flags&flagLong != 0 {
		onWire = size[:]
	}
	if _, err := io.ReadFull(c.in, onWire); err != nil {
		return 0, nil, err
	}
	length := binary.BigEndian.Uint64(size[:])
	if length > largestFrame {
		return 0, nil, errTooLarge
	}
	body = make([]byte, length)
	_, err = io.ReadFull(c.in, body)
	return flags, body, err
}

// send writes one message.
func (c *conn) send(frames ...[]byte) error {
	var message net.Buffers
	for i, frame := range frames {
		flags := byte(flagMore)
		if i == len(frames)-1 {
			flags = 0
		}
		message = append(message, frameHeader(flags, len(frame)), frame)
	}
	return c.write(message)
}

func (c *conn) command(body []byte) error {
	return c.write(net.Buffers{frameHeader(flagCommand, len(body)), body})
}

func (c *conn) write(message net.Buffers) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	_, err := message.WriteTo(c.Conn)
	return err
}

func frameHeader(flags byte, length int) []byte {
	if length <= math.MaxUint8 {
		return []byte{flags, byte(length)}
	}
	return binary.BigEndian.AppendUint64([]byte{flags | flagLong}, uint64(length))
}

// subscriptions counts those of one peer that match the publisher's one topic.
type subscriptions struct{ matching atomic.Int64 }

// change applies a subscriber's message: 1 to subscribe or 0 to cancel, and then the topic's prefix.
func (s *subscriptions) change(message []byte, topic string) {
	if len(message) == 0 || !strings.HasPrefix(topic, string(message[1:])) {
		return
	}
	switch {
	case message[0] == 1:
		s.matching.Add(1)
	case message[0] == 0 && s.any():
		s.matching.Add(-1)
	}
}

func (s *subscriptions) any() bool { return s.matching.Load() > 0 }
