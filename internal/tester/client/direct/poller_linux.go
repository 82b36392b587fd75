package direct

import (
	"errors"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// poller is an epoll set that a goroutine can wait for without holding a thread.
//
// Go's own poller watches a second set, the gate, whose one member is the first. While the gate is shut,
// packets wake nobody, which is what makes a nap cheap.
type poller struct {
	set, gate int
	gateFile  *os.File
	gateConn  syscall.RawConn
	isOpen    bool
	events    [128]unix.EpollEvent
}

func newPoller() (*poller, error) {
	set, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	gate, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		_ = unix.Close(set)
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	// Go polls only a descriptor that is marked as not blocking.
	setupErr := errors.Join(unix.SetNonblock(gate, true), control(gate, unix.EPOLL_CTL_ADD, set, 0))
	p := &poller{set: set, gate: gate, gateFile: os.NewFile(uintptr(gate), "epoll")}
	p.gateConn, err = p.gateFile.SyscallConn()
	if err := errors.Join(setupErr, err); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// control and ready make raw calls: they never block, and announcing one wakes the runtime's monitor thread.
func control(set, operation, fd int, events uint32) error {
	event := unix.EpollEvent{Events: events, Fd: int32(fd)}
	_, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_CTL, uintptr(set), uintptr(operation), uintptr(fd), uintptr(unsafe.Pointer(&event)), 0, 0)
	if errno != 0 {
		return os.NewSyscallError("epoll_ctl", errno)
	}
	return nil
}

func (p *poller) add(fd int) error { return control(p.set, unix.EPOLL_CTL_ADD, fd, unix.EPOLLIN) }

// change and remove cannot fail on a member of the set.
func (p *poller) change(fd int, events uint32) { _ = control(p.set, unix.EPOLL_CTL_MOD, fd, events) }

func (p *poller) remove(fd int) { _ = control(p.set, unix.EPOLL_CTL_DEL, fd, 0) }

// ready lists the sockets that have something to do, without waiting. The list holds until the next call.
func (p *poller) ready() []unix.EpollEvent {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.set), uintptr(unsafe.Pointer(&p.events)), uintptr(len(p.events)), 0, 0, 0)
	if errno != 0 {
		return nil
	}
	return p.events[:n]
}

// wait returns when a socket is ready, or at the deadline. It goes through Go's poller even if one is ready now,
// so that a busy reader cannot keep the only core from a send that is due.
func (p *poller) wait() {
	parked := false
	_ = p.gateConn.Read(func(uintptr) bool {
		if parked {
			return true
		}
		parked = true
		p.isOpen = true
		_ = control(p.gate, unix.EPOLL_CTL_MOD, p.set, unix.EPOLLIN) // this also reports what is ready already
		return false
	})
}

// setDeadline applies to the current wait and to later ones. The zero time is none.
func (p *poller) setDeadline(deadline time.Time) { _ = p.gateFile.SetReadDeadline(deadline) }

func (p *poller) shutGate() {
	if p.isOpen {
		p.isOpen = false
		_ = control(p.gate, unix.EPOLL_CTL_MOD, p.set, 0)
	}
}

func (p *poller) close() {
	_ = p.gateFile.Close()
	_ = unix.Close(p.set)
}
