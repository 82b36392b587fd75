package summary

// Fleet grades a router by what the replicas behind it saw, warm-up apart.
// An attempt is one arrival of a request at a replica. Replicas that are read through their metrics tell no attempts.
type Fleet struct {
	// Replicas are in the order in which they were given. One that served nothing is listed too.
	Replicas []Replica `json:"replicas"`
	Attempts *int      `json:"attempts"`
	// AttemptsPerRequest is above 1 where the router retries or mirrors, and below it where it turns requests away itself.
	AttemptsPerRequest *float64 `json:"attempts_per_request"`
	// Imbalance is the busiest replica's tokens, in and out, over the mean. An even spread gives 1.
	Imbalance *float64 `json:"imbalance"`
	// CachedShare is the share of prompt tokens that the replicas had cached,
	// and BestCachedShare what one cache of the fleet's total size would have had.
	CachedShare     *float64 `json:"cached_share"`
	BestCachedShare *float64 `json:"best_cached_share"`
	// WastedTokens were made for nobody: after a cancel, or for an attempt that was thrown away.
	WastedTokens *int `json:"wasted_tokens"`
	// IgnoredCancels counts the requests that a replica went on with after their client had left.
	IgnoredCancels *int `json:"ignored_cancels"`
	// QueuedWhileIdle counts the attempts that waited in a queue for 50 ms or more while another replica had nothing to do.
	QueuedWhileIdle *int `json:"queued_while_idle"`
	// AddedTTFTMS and AddedE2EMS are the parts of a success's TTFT and e2e during which no replica had the request.
	AddedTTFTMS *Figure `json:"added_ttft_ms"`
	AddedE2EMS  *Figure `json:"added_e2e_ms"`
	// UnknownRoutes counts the calls of each method and path that the replicas do not serve. A gate on it takes their sum.
	UnknownRoutes map[string]int `json:"unknown_routes"`
}

// Replica is what one replica saw.
type Replica struct {
	Name string `json:"name"`
	URL  string `json:"url,omitempty"`
	// Source is "attempts" or "metrics", or empty for a replica that could not be read.
	Source    string `json:"source"`
	Attempts  *int   `json:"attempts"`
	Succeeded *int   `json:"succeeded"`
	// Refused attempts were never admitted, and Failed ones broke after that.
	Refused   *int `json:"refused"`
	Failed    *int `json:"failed"`
	Cancelled *int `json:"cancelled"`
	// Share is the replica's part of all successes.
	Share        *float64 `json:"share"`
	InputTokens  *int     `json:"input_tokens"`
	OutputTokens *int     `json:"output_tokens"`
	CachedShare  *float64 `json:"cached_share"`
	// MeanQueueMS is all that metrics tell of QueueMS.
	MeanQueueMS *float64 `json:"mean_queue_ms"`
	QueueMS     *Figure  `json:"queue_ms"`
}
