package pacer

import (
	"net"
	"strconv"
	"syscall"
)

// Socket writes HTTP/1.1 chunks to a connection without blocking, beneath a handler that has
// flushed its headers and is waiting. That spares a goroutine switch for every token.
type Socket struct {
	conn    net.Conn
	raw     syscall.RawConn
	attempt func(fd uintptr) bool // bound once so that a write does not allocate
	chunk   []byte
	sent    int
}

// NewSocket returns nil where conn cannot be written to without blocking.
func NewSocket(conn net.Conn) *Socket {
	source, ok := conn.(syscall.Conn)
	if !ok || !canWriteDirectly {
		return nil
	}
	raw, err := source.SyscallConn()
	if err != nil {
		return nil
	}
	s := &Socket{conn: conn, raw: raw}
	s.attempt = func(fd uintptr) bool {
		s.sent = writeNow(fd, s.chunk)
		return true
	}
	return s
}

// TryChunk writes data as one chunk, and reports whether all of it went.
// If not, Finish must succeed before anything else is written to the connection.
func (s *Socket) TryChunk(data []byte) bool {
	if len(data) == 0 {
		return true // an empty chunk would end the body
	}
	s.chunk = strconv.AppendInt(s.chunk[:0], int64(len(data)), 16)
	s.chunk = append(s.chunk, "\r\n"...)
	s.chunk = append(s.chunk, data...)
	s.chunk = append(s.chunk, "\r\n"...)
	s.sent = 0
	// A failure shows as bytes left over, and Finish then meets its cause.
	_ = s.raw.Write(s.attempt)
	return s.Idle()
}

// Idle reports whether the last chunk has gone in full.
func (s *Socket) Idle() bool { return s.sent == len(s.chunk) }

// Finish writes what the last TryChunk left over, and may block.
func (s *Socket) Finish() error {
	n, err := s.conn.Write(s.chunk[s.sent:])
	s.sent += n
	return err
}
