//go:build !linux

package pacer

// NewSystemTimer returns Go's own timer, since this system has none that is more precise.
func NewSystemTimer() Timer { return newGoTimer() }

// NewRuntimeTimer returns a Timer that waits on Go's own timers, as time.Sleep does.
func NewRuntimeTimer() Timer { return newGoTimer() }
