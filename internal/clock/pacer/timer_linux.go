package pacer

import (
	"math"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// NewTimer returns the most precise Timer that this system has.
// Go's own fire up to a millisecond late on Linux; a timerfd in the runtime's poller does not.
func NewTimer() Timer {
	// Only a real clock has a monotonic reading, and a timerfd cannot follow a fake one.
	if now := time.Now(); now == now.Round(0) { //nolint:staticcheck // Equal would ignore the reading that this looks for
		return NewPortableTimer()
	}
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return NewPortableTimer()
	}
	t := &kernelTimer{file: os.NewFile(uintptr(fd), "timerfd"), fd: uintptr(fd), epoch: time.Now()}
	if t.raw, err = t.file.SyscallConn(); err != nil {
		t.Close()
		return NewPortableTimer()
	}
	t.due = t.expired
	t.deadline.Store(never)
	return t
}

const (
	never = math.MaxInt64
	// shortestSleep lets deadlines that crowd together share a wake-up, which costs as much as a write.
	shortestSleep = 20 * time.Microsecond
)

type kernelTimer struct {
	file     *os.File
	raw      syscall.RawConn
	due      func(uintptr) bool // expired, bound once so that Wait does not allocate
	epoch    time.Time
	deadline atomic.Int64 // nanoseconds since epoch

	mu sync.Mutex // keeps Set off a descriptor that has been closed and reused
	fd uintptr    // 0 once closed
}

func (t *kernelTimer) Set(deadline time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.fd == 0 {
		return
	}
	now := time.Now()
	sleep := max(deadline.Sub(now), shortestSleep)
	t.deadline.Store(int64(now.Sub(t.epoch) + sleep))
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(sleep))}
	// It is a raw call because announcing it wakes the runtime's monitor thread, which costs more than the call.
	_, _, _ = unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, t.fd, 0, uintptr(unsafe.Pointer(&spec)), 0, 0, 0)
}

func (t *kernelTimer) Wait() bool { return t.raw.Read(t.due) == nil }

// expired asks the clock and not the descriptor, which saves a read: the poller is edge-triggered, and Set clears the count.
func (t *kernelTimer) expired(uintptr) bool {
	deadline := t.deadline.Load()
	return int64(time.Since(t.epoch)) >= deadline && t.deadline.CompareAndSwap(deadline, never)
}

func (t *kernelTimer) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fd = 0
	_ = t.file.Close()
}
