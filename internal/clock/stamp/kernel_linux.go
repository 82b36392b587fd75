package stamp

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Clock names the source of arrival times on this system: "kernel" or "process".
func Clock() string {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return "process"
	}
	defer unix.Close(fd)
	if err := enable(uintptr(fd)); err != nil {
		return "process"
	}
	return "kernel"
}

// enable asks the kernel to stamp what a socket receives.
func enable(fd uintptr) error {
	return unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
}

// kernelReader reads with recvmsg, which brings the receive timestamp. It keeps the call's
// arguments and results as fields so that a read allocates nothing.
type kernelReader struct {
	conn    *net.TCPConn
	raw     syscall.RawConn
	attempt func(fd uintptr) bool

	message unix.Msghdr
	data    unix.Iovec
	control struct {
		header unix.Cmsghdr
		time   unix.Timespec
	}
	n     int
	errno syscall.Errno
}

// newKernelReader returns nil if conn cannot give timestamps.
func newKernelReader(conn net.Conn) *kernelReader {
	socket, ok := conn.(*net.TCPConn)
	if !ok {
		return nil
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil
	}
	var refused error
	err = raw.Control(func(fd uintptr) { refused = enable(fd) })
	if err != nil || refused != nil {
		return nil
	}
	k := &kernelReader{conn: socket, raw: raw}
	k.attempt = k.receive
	k.message.Iov = &k.data
	k.message.SetIovlen(1)
	k.message.Control = (*byte)(unsafe.Pointer(&k.control))
	return k
}

func (k *kernelReader) read(p []byte) (int, time.Time, error) {
	k.data.Base = &p[0]
	k.data.SetLen(len(p))
	err := k.raw.Read(k.attempt)
	k.data.Base = nil
	now := time.Now()
	switch {
	case err != nil:
		// net/http knows a failed read by its Op.
		if failure, ok := errors.AsType[*net.OpError](err); ok {
			failure.Op = "read"
		}
		return 0, now, err
	case k.errno != 0:
		return 0, now, &net.OpError{
			Op: "read", Net: "tcp", Source: k.conn.LocalAddr(), Addr: k.conn.RemoteAddr(),
			Err: os.NewSyscallError("recvmsg", k.errno),
		}
	case k.n == 0:
		return 0, now, io.EOF
	}
	return k.n, now.Add(-k.age(now)), nil
}

// receive is a raw system call: the socket never blocks, and telling the scheduler costs more than the read.
func (k *kernelReader) receive(fd uintptr) (done bool) {
	for {
		k.message.SetControllen(int(unsafe.Sizeof(k.control)))
		n, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, fd, uintptr(unsafe.Pointer(&k.message)), 0)
		if errno != unix.EINTR {
			k.n, k.errno = int(n), errno
			return errno != unix.EAGAIN
		}
	}
}

// age is how long the bytes waited to be read. The kernel stamps by the wall clock, which can be reset.
// Subtracting the age from now gives a time on the monotonic clock, which cannot.
func (k *kernelReader) age(now time.Time) time.Duration {
	if k.message.Controllen == 0 || k.control.header.Type != unix.SCM_TIMESTAMPNS {
		return 0
	}
	return max(0, time.Duration(now.UnixNano()-k.control.time.Nano()))
}
