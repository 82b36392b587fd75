// Package attempts is the format in which a mock tells a tester what reached it. An attempt is one arrival of a request
// at a replica, so a request that a gateway retries makes several.
package attempts

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/inferpace/inferpace/internal/wire/timings"
)

const (
	// Route returns a Page. With ?after=N, where N is an earlier page's Next, it lists the attempts that have ended since.
	// With ?open=1 it adds those that have not ended.
	Route = "/inferpace/attempts"
	// Unfinished is the outcome of an attempt that has not ended. The others are those of the journal.
	Unfinished = "unfinished"
)

// Page is one reading of a replica.
type Page struct {
	Replica string `json:"replica,omitempty"`
	// Instance changes when the mock is restarted, which makes an earlier Next worthless.
	Instance string `json:"instance"`
	// Now is the replica's clock, which may not be the reader's.
	Now      time.Time `json:"now"`
	Attempts []Attempt `json:"attempts"`
	Next     int       `json:"next"`
	// More says that the page was full. Lost counts the attempts that were forgotten before they were asked for.
	More bool `json:"more,omitempty"`
	Lost int  `json:"lost,omitempty"`
	// CacheBlocks is how many blocks of ended requests the prefix cache keeps, and KVBlocks the size of the pool, if it has one.
	CacheBlocks int `json:"cache_blocks,omitempty"`
	KVBlocks    int `json:"kv_blocks,omitempty"`
	// UnknownRoutes counts the calls, since the mock started, of each method and path that it does not serve.
	UnknownRoutes map[string]int `json:"unknown_routes"`
	// AdminPort is that of the admin API, if it is on, and Drills are those that it was asked for.
	AdminPort int     `json:"admin_port,omitempty"`
	Drills    []Drill `json:"drills,omitempty"`
}

// Attempt is what a replica did with one request. Its times count from its arrival.
type Attempt struct {
	// ID is empty if the request came without one, and PromptHash if it was refused before it was read.
	ID         string    `json:"id,omitempty"`
	PromptHash string    `json:"prompt_hash,omitempty"`
	Arrived    time.Time `json:"arrived_at"`
	Outcome    string    `json:"outcome"`
	// QueueMS is nil unless the engine took the request. It is the whole wait of one that was never admitted.
	QueueMS *float64 `json:"queue_ms,omitempty"`
	// FirstTokenMS is when the first token was made, and TTFTMS when the first output was sent.
	FirstTokenMS *float64 `json:"first_token_ms,omitempty"`
	TTFTMS       *float64 `json:"ttft_ms,omitempty"`
	E2EMS        float64  `json:"e2e_ms"`
	// InputTokens is 0 unless the request was admitted. OutputTokens counts those that were made, sent or not.
	InputTokens  int `json:"input_tokens,omitempty"`
	OutputTokens int `json:"output_tokens,omitempty"`
	// The rest is set where the prefix cache is on. Blocks comes from PackBlocks.
	CachedTokens *int   `json:"cached_tokens,omitempty"`
	BlockSize    int    `json:"block_size,omitempty"`
	Blocks       []byte `json:"blocks,omitempty"`
}

// HashPrompt identifies a request by the last thing that its user said. That survives a gateway
// that drops ids, rewrites the body or adds a system prompt.
func HashPrompt(said string) string {
	if said == "" {
		return ""
	}
	return timings.HashText(strings.TrimSpace(said))
}

// PackBlocks writes the hashes of a prompt's and its reply's cache blocks in eight bytes each.
// The same salt must be given for blocks that one cache could share.
func PackBlocks(hashes []uint64, salt uint64) []byte {
	packed := make([]byte, 0, 8*len(hashes))
	for _, hash := range hashes {
		packed = binary.BigEndian.AppendUint64(packed, hash^salt)
	}
	return packed
}

// UnpackBlocks returns the salted hashes that PackBlocks wrote.
func UnpackBlocks(packed []byte) []uint64 {
	hashes := make([]uint64, len(packed)/8)
	for i := range hashes {
		hashes[i] = binary.BigEndian.Uint64(packed[8*i:])
	}
	return hashes
}
