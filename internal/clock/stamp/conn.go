// Package stamp tells when a connection's bytes arrived, as opposed to when a goroutine got round to them.
package stamp

import (
	"errors"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

// Arrival is when the bytes of one read came.
type Arrival struct {
	// At is the time of the newest of them. Bytes that piled up between two reads share it, so it is never too early.
	At time.Time
	// Late says that the reader was held up, so that the older of the bytes may have come well before At.
	Late bool
}

// Conn is a connection that remembers the arrival time of the bytes that it read last.
type Conn struct {
	net.Conn
	kernel *kernelReader // nil where the kernel gives no timestamps
	epoch  time.Time
	last   atomic.Int64 // nanoseconds since epoch
	late   atomic.Bool
}

// Wrap starts stamping conn's reads. As on any stream, only one goroutine may read at a time.
func Wrap(conn net.Conn) *Conn {
	return &Conn{Conn: conn, kernel: newKernelReader(conn), epoch: time.Now()}
}

func (c *Conn) Read(p []byte) (n int, err error) {
	var arrived Arrival
	if c.kernel != nil && len(p) > 0 {
		n, arrived, err = c.kernel.read(p)
	} else {
		n, err = c.Conn.Read(p)
		arrived.At = time.Now()
	}
	if n > 0 {
		c.last.Store(int64(arrived.At.Sub(c.epoch)))
		c.late.Store(arrived.Late)
	}
	return n, err
}

// LastRead is when the newest of the bytes that were read last arrived.
// Bytes that piled up between two reads share that time, so it is never too early.
func (c *Conn) LastRead() time.Time { return c.epoch.Add(time.Duration(c.last.Load())) }

// Last is the arrival of the bytes that were read last.
func (c *Conn) Last() Arrival { return Arrival{At: c.LastRead(), Late: c.late.Load()} }

// MergedPackets is how many packets have shared a read with a newer one, and so lost their own time, since it was last called.
// It tells bytes that piled up from bytes that were sent together. It costs a system call, and is 0 if the kernel does not say.
func (c *Conn) MergedPackets() int {
	if c.kernel == nil {
		return 0
	}
	return c.kernel.mergedPackets()
}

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
