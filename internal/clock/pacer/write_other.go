//go:build !linux

package pacer

// Elsewhere every event goes through its handler: the timer is too coarse for the difference to show.
const canWriteDirectly = false

func writeNow(uintptr, []byte) int { return 0 }
