//go:build !linux

package direct

import "net"

// Supported says that this system has what makes the path fast: epoll, and the kernel's timestamps.
const Supported = false

type readers struct{}

func (*readers) adopt(conn net.Conn) (wire, error) { return newBlockingWire(conn), nil }

func (*readers) stop() {}
