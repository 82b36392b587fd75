package record

// Drill is a span in which a replica misbehaved on purpose, by its own account. Its times count from Run.StartedAt.
type Drill struct {
	// ID begins with "plan-N-" for the plan's Nth drill, from 0. Any other was started through the admin API.
	ID      string  `json:"id"`
	Kind    string  `json:"kind"`
	StartMS float64 `json:"start_ms"`
	// ClosedMS is when the replica closed its ports, if it did. From then until EndMS it could not see what was sent to it.
	ClosedMS *float64 `json:"closed_ms,omitempty"`
	// EndMS is nil for a drill that outlasted the run.
	EndMS *float64 `json:"end_ms,omitempty"`
	// Error says why the replica could not be put back as it was.
	Error string `json:"error,omitempty"`
}
