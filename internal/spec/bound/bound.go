// Package bound holds the fixed limits that the mock checks in more than one place, such as in its
// config and again in a request's overrides. They lie far above real use, and keep arithmetic in range.
package bound

import "time"

const (
	// NameBytes bounds a model's name and a request's id, which every event can repeat.
	NameBytes = 256
	// OverrideBytes bounds the overrides in a request's body.
	OverrideBytes = 4 << 10
	// Replicas is the most replicas in a fleet.
	Replicas = 1024
	// Drafts is the most speculative tokens in a step.
	Drafts = 64
	// SlowestTPS is the fewest tokens per second that a stream may have.
	SlowestTPS = 1e-4
	// FastestTPS is the most.
	FastestTPS = 1e9
	// Delay bounds the time to the first token, and every other cost in time.
	Delay = 24 * time.Hour
)
