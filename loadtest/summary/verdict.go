package summary

// Verdict is the answer of a run, or of one of its gates.
type Verdict string

// The verdicts. A gate that certainly failed outranks any doubt.
const (
	Passed Verdict = "passed"
	Failed Verdict = "failed"
	// Inconclusive says that the records cannot tell, as those of a run that was cut short.
	Inconclusive Verdict = "inconclusive"
)

// Overload says that requests arrived faster than they were served, so that their backlog grew.
// Latency then has no steady value: it depends on how long the run lasts.
type Overload struct {
	// OfferedPerS is the rate at which requests were due to start.
	OfferedPerS float64 `json:"offered_per_s"`
	// ServedPerS is the rate at which they succeeded while the backlog lasted.
	ServedPerS float64 `json:"served_per_s"`
	// DelayGrowthMS is how much longer a request took at the end than at the start, from when it was due.
	DelayGrowthMS float64 `json:"delay_growth_ms"`
	// Stage names the first stage that was overloaded, in a plan with stages.
	Stage string `json:"stage,omitempty"`
}
