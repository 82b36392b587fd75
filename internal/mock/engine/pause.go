package engine

import "time"

// Pause admits nothing more until Resume. Running sequences go on, and new ones queue.
func (e *Engine) Pause() { e.paused = true }

// Resume admits what has queued since Pause.
func (e *Engine) Resume(now time.Duration) {
	e.paused = false
	e.admitWaiting(now)
}
