package pacer

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const canWriteDirectly = true

// writeNow returns how much of data the socket took.
// The call is raw because it never blocks, and sendto skips the file layer that write goes through.
func writeNow(fd uintptr, data []byte) int {
	n, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, fd, uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), unix.MSG_NOSIGNAL, 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}
