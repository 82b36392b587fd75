package core

import (
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"strings"
	"syscall"

	"github.com/inferpace/inferpace/loadtest/record"
)

// Windows sockets have error numbers of their own, which package syscall does not name.
const (
	wsaTooManySockets syscall.Errno = 10024
	wsaAddressInUse   syscall.Errno = 10048
	wsaNoBuffers      syscall.Errno = 10055
)

// connectFailure is an error from before there was a connection. It tells the tester's own limits from the server's fault.
// inTLS says that it came from the TLS handshake.
func connectFailure(err error, inTLS bool) error {
	is := func(causes ...syscall.Errno) bool {
		// A failed name look-up keeps only the words of its cause.
		return slices.ContainsFunc(causes, func(cause syscall.Errno) bool {
			return errors.Is(err, cause) || strings.HasSuffix(err.Error(), cause.Error())
		})
	}
	switch {
	case is(syscall.EMFILE, syscall.ENFILE, wsaTooManySockets):
		return ranOutOf(record.ResourceDescriptors, "the tester ran out of file descriptors: raise ulimit -n, or lower the load")
	case is(syscall.EADDRINUSE, wsaAddressInUse), is(syscall.EADDRNOTAVAIL) && !lacksSourceAddress(err):
		return ranOutOf(record.ResourcePorts, "the tester ran out of local ports: widen the ephemeral port range, or use --http2")
	case is(syscall.ENOBUFS, syscall.ENOMEM, wsaNoBuffers):
		return ranOutOf(record.ResourceSocketMemory, "the tester ran out of ports or memory for sockets: lower the load")
	}
	failed := &Failure{recorded: record.Error{Kind: record.KindConnect, Message: err.Error()}, TLS: inTLS}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		failed.Message += " (see --ca-cert)"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		failed.Message = "the server does not speak TLS: use http:// in its URL"
	}
	return failed
}

// ranOutOf is a failure for which the tester's machine is to blame.
func ranOutOf(resource record.Resource, message string) error {
	return &Failure{recorded: record.Error{Kind: record.KindClient, Resource: resource, Message: message}}
}

// lacksSourceAddress finds the other cause of the error that means no free port: localhost is ::1, in a
// container without IPv6. Connecting a UDP socket needs such an address too, and sends nothing.
func lacksSourceAddress(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	if !ok || failed.Addr == nil {
		return false
	}
	probe, err := net.Dial("udp", failed.Addr.String())
	if err == nil {
		probe.Close()
	}
	return errors.Is(err, syscall.EADDRNOTAVAIL)
}
