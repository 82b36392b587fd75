//go:build !linux

package stamp

import (
	"errors"
	"net"
	"time"
)

// Clock names the source of arrival times on this system.
func Clock() string { return "process" }

type kernelReader struct{}

func newKernelReader(net.Conn) *kernelReader { return nil }

func (*kernelReader) read([]byte) (int, time.Time, error) {
	return 0, time.Time{}, errors.ErrUnsupported
}
