// Package stamp tells when a connection's bytes arrived, as opposed to when a goroutine got round to them.
package stamp

import (
	"errors"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

// Conn is a connection that remembers the arrival time of the bytes that it read last.
type Conn struct {
	net.Conn
	kernel *kernelReader // nil where the kernel gives no timestamps
	epoch  time.Time
	last   atomic.Int64 // nanoseconds since epoch
}

// Wrap starts stamping conn's reads. As on any stream, only one goroutine may read at a time.
func Wrap(conn net.Conn) *Conn {
	return &Conn{Conn: conn, kernel: newKernelReader(conn), epoch: time.Now()}
}

func (c *Conn) Read(p []byte) (n int, err error) {
	var arrived time.Time
	if c.kernel != nil && len(p) > 0 {
		n, arrived, err = c.kernel.read(p)
	} else {
		n, err = c.Conn.Read(p)
		arrived = time.Now()
	}
	if n > 0 {
		c.last.Store(int64(arrived.Sub(c.epoch)))
	}
	return n, err
}

// LastRead is when the newest of the bytes that were read last arrived.
// Bytes that piled up between two reads share that time, so it is never too early.
func (c *Conn) LastRead() time.Time { return c.epoch.Add(time.Duration(c.last.Load())) }

// SyscallConn gives access to the socket, for writes that must not block.
func (c *Conn) SyscallConn() (syscall.RawConn, error) {
	if socket, ok := c.Conn.(syscall.Conn); ok {
		return socket.SyscallConn()
	}
	return nil, errors.ErrUnsupported
}

// CloseWrite lets net/http finish a refusal before it drops a body that it has not read.
func (c *Conn) CloseWrite() error {
	if socket, ok := c.Conn.(*net.TCPConn); ok {
		return socket.CloseWrite()
	}
	return nil
}

// Reset closes the connection with a TCP reset.
func (c *Conn) Reset() {
	if socket, ok := c.Conn.(*net.TCPConn); ok {
		_ = socket.SetLinger(0) // at worst the peer sees a plain close
	}
	_ = c.Close()
}
