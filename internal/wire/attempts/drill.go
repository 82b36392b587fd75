package attempts

import "time"

// DrillsRoute is where the admin API lists and starts drills.
const DrillsRoute = "/drills"

// Drills is what DrillsRoute lists.
type Drills struct {
	// Instance is that of the replica's pages, by which a tester knows that it has the right admin port.
	Instance string  `json:"instance"`
	Drills   []Drill `json:"drills"`
}

// Drill is a span in which a replica misbehaved on purpose, by its own clock. A time that has not come is left out.
type Drill struct {
	ID      string    `json:"id"`
	Kind    string    `json:"kind"`
	Started time.Time `json:"started_at,omitzero"`
	// Closed is when the replica closed its ports, if it did. From then until Ended it cannot see what is sent to it.
	Closed time.Time `json:"closed_at,omitzero"`
	Ended  time.Time `json:"ended_at,omitzero"`
	// Error says why the replica could not be put back as it was.
	Error string `json:"error,omitempty"`
}
