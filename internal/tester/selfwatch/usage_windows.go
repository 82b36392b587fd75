package selfwatch

import (
	"time"

	"golang.org/x/sys/windows"
)

func cpuTime() (time.Duration, bool) {
	var created, exited, kernel, user windows.Filetime
	err := windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user)
	span := func(t windows.Filetime) time.Duration {
		return time.Duration(int64(t.HighDateTime)<<32|int64(t.LowDateTime)) * 100
	}
	return span(kernel) + span(user), err == nil
}

// descriptors has nothing to tell: Windows sets no limit that a load test comes near.
func descriptors() (open, limit int) { return 0, 0 }
