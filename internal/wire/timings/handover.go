package timings

// Handover is the part of a Report that lies before decoding, where a router runs prefill and decode apart.
// The Report's other times then cover both replicas, laid end to end: what the router took between them is in none.
// Its queue is the sum of both queues.
type Handover struct {
	Kind string `json:"kind"`
	// PrefillReplica is the name of the replica that prefilled, if it has one.
	PrefillReplica string  `json:"prefill_replica,omitempty"`
	PrefillQueueMS float64 `json:"prefill_queue_ms,omitempty"`
	PrefillMS      float64 `json:"prefill_ms,omitempty"`
	TransferMS     float64 `json:"transfer_ms,omitempty"`
}

// The kinds of Handover. Only the first two have times.
const (
	// Transferred is a prompt that one replica computed and another fetched.
	Transferred = "transferred"
	// Repeated is a prompt that the decode replica computed again, since the router sent no transfer fields.
	Repeated = "repeated"
	// Missing is the same, except that no prefill with the request's id is known in the decode replica's process.
	Missing = "missing"
	// Ignored is a request with SGLang's bootstrap fields, which a mock without a role answered whole.
	Ignored = "ignored"
)
