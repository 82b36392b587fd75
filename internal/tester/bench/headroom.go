package bench

import "runtime"

// headroomBytes is how much more garbage a load may make between two collections. With only the tester's own small heap,
// they come every thousand requests, take a quarter of its time, and each holds up sends and reads.
const headroomBytes = 64 << 20

// spaceCollections makes collections rarer until release is called. It holds memory that is never touched, which the
// collector counts as live: GOGC would change the whole of a calling program, and multiply a heap of large prompts.
func spaceCollections() (release func()) {
	ballast := make([]byte, headroomBytes)
	runtime.GC()
	return func() { runtime.KeepAlive(ballast) }
}
