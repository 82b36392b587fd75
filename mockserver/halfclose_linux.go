package mockserver

import (
	"cmp"
	"io"
	"syscall"
)

// awaitReset returns io.EOF once the peer is known to be gone, or else the error of the read deadline.
//
// A peer that has left and one that still reads have sent the same packet. Only data tells them apart: the first answers it
// with a reset. The data is one urgent byte, which a reader's kernel keeps out of the stream.
func awaitReset(conn syscall.Conn) error {
	socket, err := conn.SyscallConn()
	if err != nil {
		return io.EOF
	}
	probed := false
	err = socket.Read(func(fd uintptr) (done bool) {
		if !probed {
			probed = true
			// If this fails, the peer has gone, or the socket is full of data that serves as well.
			_ = syscall.Sendto(int(fd), []byte{'\n'}, syscall.MSG_OOB|syscall.MSG_NOSIGNAL, nil)
		}
		_, gone := syscall.Getpeername(int(fd))
		return gone != nil
	})
	return cmp.Or(err, io.EOF)
}
