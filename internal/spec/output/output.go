// Package output defines the output methods, which decide how a reply's tokens are grouped into events.
// The mock and the simulation both follow it.
package output

import "math"

// The output methods.
const (
	// Yield sends tokens as soon as they are made.
	Yield = "yield"
	// Buffer sends a fixed number of tokens at a time.
	Buffer = "buffer"
	// Wait sends the whole reply at its end.
	Wait = "wait"
)

// Methods lists the output methods.
func Methods() []string { return []string{Yield, Buffer, Wait} }

// EventSize is how many tokens make one event.
type EventSize int

const (
	// AsMade puts all the tokens of an engine step into one event.
	AsMade EventSize = 0
	// Whole puts the whole reply into one event.
	Whole EventSize = math.MaxInt
)

// SizeOf returns the event size of a method. A reply that is not streamed is Whole under every method.
func SizeOf(method string, bufferSize int, streamed bool) EventSize {
	switch {
	case !streamed || method == Wait:
		return Whole
	case method == Buffer:
		return EventSize(bufferSize)
	}
	return AsMade
}

// NextEnd returns the token at which the next event ends, for a reply of total tokens of which
// some have been made and fewer sent. The event is due once that many have been made.
func (size EventSize) NextEnd(sent, made, total int) int {
	if size == AsMade {
		return made
	}
	return sent + min(int(size), total-sent)
}
