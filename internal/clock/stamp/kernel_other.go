//go:build !linux

package stamp

import (
	"errors"
	"net"
)

// Clock names the source of arrival times on this system.
func Clock() string { return "process" }

type kernelReader struct{}

func newKernelReader(net.Conn) *kernelReader { return nil }

func (*kernelReader) read([]byte) (int, Arrival, error) {
	return 0, Arrival{}, errors.ErrUnsupported
}

func (*kernelReader) mergedPackets() int { return 0 }
