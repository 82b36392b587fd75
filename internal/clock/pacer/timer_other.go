//go:build !linux

package pacer

// NewTimer returns the most precise Timer that this system has.
func NewTimer() Timer { return NewPortableTimer() }
