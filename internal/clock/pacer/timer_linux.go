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

// NewSystemTimer returns the Timer that is most precise, and cheapest, on this system. It follows only the real clock.
// Go's own timers fire up to a millisecond late on Linux; a timerfd in the runtime's poller does not.
func NewSystemTimer() Timer {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return newGoTimer()
	}
	t := &kernelTimer{file: os.NewFile(uintptr(fd), "timerfd"), fd: uintptr(fd), epoch: time.Now()}
	t.raw, err = t.file.SyscallConn()
	if err != nil {
		t.Close()
		return newGoTimer()
	}
	t.due = t.expired
	t.deadline.Store(never)
	return t
}

// NewRuntimeTimer returns a Timer that waits on Go's own timers, and so follows whatever clock the time package does.
// It is nearly as precise as NewSystemTimer's, at two or three times the CPU for each wake-up.
func NewRuntimeTimer() Timer { return &nudgedTimer{Timer: newGoTimer(), nudge: NewSystemTimer()} }

// nudgedTimer makes a Go timer punctual. An idle runtime sleeps in its poller for whole milliseconds,
// and looks at its timers whenever it wakes. The nudge, for which nobody waits, wakes it at the deadline.
type nudgedTimer struct {
	Timer
	nudge Timer
}

func (t *nudgedTimer) Set(deadline time.Time) {
	t.Timer.Set(deadline)
	t.nudge.Set(deadline)
}

func (t *nudgedTimer) Close() {
	t.Timer.Close()
	t.nudge.Close()
}

const (
	// never is the deadline of a timer that is not set.
	never = math.MaxInt64
	// shortestSleep lets deadlines that crowd together share a wake-up, which costs as much as a write.
	shortestSleep = 20 * time.Microsecond
)

// kernelTimer is a timerfd, which Wait watches through the runtime's poller.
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
	if int64(time.Since(t.epoch)) < deadline {
		return false
	}
	// The swap fails if Set has just replaced the deadline, and then the wait goes on.
	return t.deadline.CompareAndSwap(deadline, never)
}

func (t *kernelTimer) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fd = 0
	_ = t.file.Close()
}
