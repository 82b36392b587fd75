package engine

import (
	"errors"
	"time"
)

// ErrQueueFull refuses a request that finds no slot and no place in the queue.
var ErrQueueFull = errors.New("the request queue is full")

// ErrTooLarge refuses a request whose prompt and reply would not fit the KV pool even alone.
var ErrTooLarge = errors.New("the prompt and its reply need more KV blocks than the pool has")

// Sequence is one choice of one request. The caller fills it in and then leaves it to the engine.
// All times are offsets from an epoch that the caller chooses.
type Sequence struct {
	// Owner comes back untouched, so that an event needs no look-up.
	Owner any
	// Arrival may lie before the time that the engine has reached, because reading a request takes time.
	Arrival time.Duration
	// Seed decides the sequence's jitter and speculation.
	Seed         uint64
	PromptTokens int
	// Blocks identifies the prompt for the prefix cache: see HashBlocks.
	// It may go on over the reply, so that a conversation's next turn finds that cached too.
	Blocks []uint64
	// TokenIDs are those that Blocks was hashed from, and Adapter names a LoRA adapter.
	// They serve only the observers of blocks, and may be left out.
	TokenIDs []int
	Adapter  string
	// Images holds a hash of each image's content or URL.
	Images []uint64
	// OutputTokens is at least 1.
	OutputTokens int
	// TPS, if above 0, and TTFT, if set, replace the engine's timing for this sequence, jitter included.
	// Under batching, either takes the sequence out of the shared steps and paces it at a fixed rate.
	TPS  float64
	TTFT *time.Duration
	// Delay is added before the first token.
	Delay time.Duration
	// KeepBlocks leaves the sequence its blocks after its last token, until Release or Cancel, for another engine to fetch.
	KeepBlocks bool
	// Transfer, if set, takes the place of the prefill, and so of TTFT and Delay.
	Transfer *Transfer

	progress
}

// EventKind says what happened to a sequence.
type EventKind uint8

const (
	// Admitted is sent once, when the sequence leaves the queue.
	Admitted EventKind = iota
	// Produced says that tokens are due.
	Produced
	// Expired says that the request waited past the queue's timeout. It is sent once, with one of
	// the request's sequences, and none of them runs.
	Expired
	// Fetched says that a sequence with a Transfer has its whole prompt.
	Fetched
)

// Event is one planned happening. One call of Advance reports events in the order of their times.
type Event struct {
	Kind     EventKind
	Sequence *Sequence
	At       time.Duration
	// Tokens is how many tokens a Produced event adds: more than one under speculation. For Fetched it is how many were fetched.
	Tokens int
	// CachedTokens is how much of an Admitted prompt the prefix cache held.
	CachedTokens int
}

// Step is one unit of model work, for profiles. At a fixed rate each token is a step.
type Step struct {
	Start, End    time.Duration
	PrefillTokens int
	// Decoding is the number of sequences that got a token after their first.
	Decoding int
}

// Stats is the engine's state now, and its totals since the start.
type Stats struct {
	Running, Waiting int
	// KVBlocks is 0 where the pool has no limit.
	KVBlocks, KVBlocksUsed int
	// ContextTokens is the prompt and output tokens that running sequences hold.
	ContextTokens int

	Preemptions int64
	// The prefix cache counts tokens, and the multimodal cache counts images.
	PrefixQueries, PrefixHits int64
	ImageQueries, ImageHits   int64

	Drafts, DraftTokens, AcceptedTokens int64
}
