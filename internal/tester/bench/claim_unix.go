//go:build unix

package bench

import (
	"errors"
	"os"
	"syscall"
)

// claim keeps other runs out of a folder until release, or until this process ends, however it does.
// It is not ok if another run has the folder. Where the file system has no locks, the recorder still refuses the second run.
func claim(dir string) (release func(), ok bool) {
	folder, err := os.Open(dir)
	if err != nil {
		return func() {}, true
	}
	err = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	release = func() {
		// Closing alone would leave the lock with any child that is between its fork and its exec.
		_ = syscall.Flock(int(folder.Fd()), syscall.LOCK_UN)
		folder.Close()
	}
	return release, !errors.Is(err, syscall.EWOULDBLOCK)
}
