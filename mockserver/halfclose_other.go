//go:build !linux

package mockserver

import (
	"io"
	"syscall"
)

// awaitReset takes every end of input for a cancel.
func awaitReset(syscall.Conn) error { return io.EOF }
