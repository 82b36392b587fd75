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
	chunks  []byte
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
		s.wrote(writeNow(fd, s.chunks[s.sent:]))
		return true
	}
	return s
}

// Add appends data, as one chunk, to what the next Try writes.
func (s *Socket) Add(data []byte) {
	if len(data) == 0 {
		return // an empty chunk would end the body
	}
	s.chunks = strconv.AppendInt(s.chunks, int64(len(data)), 16)
	s.chunks = append(s.chunks, "\r\n"...)
	s.chunks = append(s.chunks, data...)
	s.chunks = append(s.chunks, "\r\n"...)
}

// Unsent is how many of the bytes that were added have yet to go.
func (s *Socket) Unsent() int { return len(s.chunks) - s.sent }

// Try writes the chunks in one call, and reports whether all of them went.
// If not, Finish must succeed before anything else is written to the connection.
func (s *Socket) Try() bool {
	if s.Unsent() > 0 {
		// A failure shows as bytes left over, and Finish then meets its cause.
		_ = s.raw.Write(s.attempt)
	}
	return s.Unsent() == 0
}

// Finish writes what Try left over, and may block.
func (s *Socket) Finish() error {
	n, err := s.conn.Write(s.chunks[s.sent:])
	s.wrote(n)
	return err
}

func (s *Socket) wrote(bytes int) {
	s.sent += bytes
	if s.Unsent() == 0 {
		s.chunks, s.sent = s.chunks[:0], 0
	}
}
