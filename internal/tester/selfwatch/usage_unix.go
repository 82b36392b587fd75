//go:build unix

package selfwatch

import (
	"errors"
	"math"
	"os"
	"syscall"
	"time"
)

func cpuTime() (time.Duration, bool) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), err == nil
}

func descriptors() (open, limit int) {
	var limits syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limits) != nil {
		return 0, 0
	}
	limit = int(min(limits.Cur, math.MaxInt32))
	// Since Linux 6.2 the folder's size is the count, which saves listing thousands of names.
	if info, err := os.Stat("/proc/self/fd"); err == nil && info.Size() > 0 {
		return int(info.Size()), limit
	}
	folder, err := os.Open("/dev/fd")
	if errors.Is(err, syscall.EMFILE) {
		return limit, limit
	}
	if err != nil {
		return 0, 0
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	return len(names), limit
}
