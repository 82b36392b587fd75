package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
)

// The files that a run on a fleet adds to its folder.
const (
	ReplicasFile = "replicas.json"
	AttemptsFile = "attempts.jsonl"
)

// The outcomes that only an attempt can have.
const (
	// Refused attempts were never admitted.
	Refused Outcome = "refused"
	// Unfinished attempts were still going when the tester stopped waiting for them.
	Unfinished Outcome = "unfinished"
)

// ReplicaSource says how a replica was read.
type ReplicaSource string

// The sources. A replica that gave neither has none.
const (
	// FromAttempts is a mock or a simulation, which lists each attempt.
	FromAttempts ReplicaSource = "attempts"
	// FromMetrics is any other server. Its readings are among the samples.
	FromMetrics ReplicaSource = "metrics"
)

// Replica is an item of replicas.json: one of the servers behind a gateway.
type Replica struct {
	// Name is unique in its run.
	Name   string        `json:"name"`
	URL    string        `json:"url,omitempty"`
	Source ReplicaSource `json:"source,omitempty"`
	// MetricsURL is that of its readings among the samples, where the source is FromMetrics.
	MetricsURL string `json:"metrics_url,omitempty"`
	// Complete says that the replica was read once more after the load had ended, and Error why a reading failed.
	Complete bool   `json:"complete"`
	Error    string `json:"error,omitempty"`
	// Lost counts attempts that the replica forgot before they were read. Restarts lose an unknown number.
	Lost     int `json:"lost,omitempty"`
	Restarts int `json:"restarts,omitempty"`
	// CacheBlocks is how many blocks of ended requests its prefix cache keeps, and KVBlocks the size of its pool, if it has one.
	CacheBlocks int `json:"cache_blocks,omitempty"`
	KVBlocks    int `json:"kv_blocks,omitempty"`
	// UnknownRoutes counts the calls of each method and path that it does not serve. It is nil where they are not counted.
	UnknownRoutes map[string]int `json:"unknown_routes"`
	// Drills are those that took place on the replica during the run, whoever started them.
	Drills []Drill `json:"drills,omitempty"`
}

// Attempt is one line of attempts.jsonl: one arrival of a request at a replica, by that replica's own account.
// The file holds all that arrived, from the warm-up and from other clients too, in no particular order.
type Attempt struct {
	// Replica is a name in replicas.json.
	Replica string `json:"replica"`
	// ID and PromptHash are as in Request, where they reached the replica.
	ID         string `json:"id,omitempty"`
	PromptHash string `json:"prompt_hash,omitempty"`
	// Warmup marks an attempt that came before the measured load, or with the id of a warm-up request.
	Warmup bool `json:"warmup,omitempty"`
	// ArrivedMS counts from Run.StartedAt, and the other times from the arrival.
	ArrivedMS float64 `json:"arrived_ms"`
	Outcome   Outcome `json:"outcome"`
	// QueueMS is nil unless the engine took the request. It is the whole wait of one that was never admitted.
	QueueMS *float64 `json:"queue_ms,omitempty"`
	// FirstTokenMS is when the first token was made, and TTFTMS when the first output was sent.
	FirstTokenMS *float64 `json:"first_token_ms,omitempty"`
	TTFTMS       *float64 `json:"ttft_ms,omitempty"`
	E2EMS        float64  `json:"e2e_ms"`
	// InputTokens is 0 unless the request was admitted. OutputTokens counts those that were made, sent or not.
	InputTokens  int `json:"input_tokens,omitempty"`
	OutputTokens int `json:"output_tokens,omitempty"`
	// The rest is set where the prefix cache is on. Blocks has eight bytes of hash for each block of the prompt and the reply.
	CachedTokens *int   `json:"cached_tokens,omitempty"`
	BlockSize    int    `json:"block_size,omitempty"`
	Blocks       []byte `json:"blocks,omitempty"`
}

// EndMS is when the attempt ended, from Run.StartedAt.
func (a *Attempt) EndMS() float64 { return a.ArrivedMS + a.E2EMS }

// Replicas returns the replicas that the run read, in the order in which they were given. A run without a fleet has none.
func (f *Folder) Replicas() ([]Replica, error) {
	path := filepath.Join(f.Dir, ReplicasFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var replicas []Replica
	if err := json.Unmarshal(data, &replicas); err != nil {
		return nil, fmt.Errorf("%s is damaged; delete it to use the rest: %w", path, err)
	}
	return replicas, nil
}

// Attempts is Requests for attempts. A run that has replicas has this file.
func (f *Folder) Attempts() iter.Seq2[Attempt, error] {
	return readLines(filepath.Join(f.Dir, AttemptsFile), func(line []byte, attempt *Attempt) error { return json.Unmarshal(line, attempt) })
}
