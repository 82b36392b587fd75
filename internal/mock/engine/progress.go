package engine

import (
	"container/list"
	"math/rand/v2"
	"time"

	"github.com/inferpace/inferpace/internal/random"
)

// phase is where a sequence stands. It also says what the sequence's deadline means.
type phase uint8

const (
	outside  phase = iota // not submitted, or ended
	queued                // waits for a slot and blocks, until its timeout
	admitted              // has them, and its Admitted event is due
	pacing                // its next token is due
	joining               // is due to enter the batch
	stepping              // is in the batch, and has no deadline
	fetching              // its prompt is due from another engine
	keeping               // has ended, and holds its blocks but no slot
)

// request is the sequences that were submitted together.
type request struct {
	sequences []*Sequence
	// started is set once any sequence is admitted. From then on the others wait as long as they must.
	started bool
	waiting int
	// encoded is the last sequence whose images were looked up, which its fellow choices share.
	encoded *Sequence
}

// progress is the engine's own record of a sequence.
type progress struct {
	request *request
	// serial is the order of submission, which breaks ties between deadlines.
	serial    uint64
	phase     phase
	batched   bool
	preempted bool
	due       time.Duration
	heapIndex int
	place     *list.Element
	source    *rand.Rand

	produced int
	// computed is how many of the sequence's tokens have their KV, from the cache or from work.
	computed     int
	cachedTokens int
	holding      holding
	// ttftFactor is the jitter drawn for the first token, and imageTime what its images cost.
	ttftFactor float64
	imageTime  float64

	pace     pace
	stepPart stepPart
}

func (s *Sequence) length() int { return s.PromptTokens + s.produced }

func (s *Sequence) finalLength() int { return s.PromptTokens + s.OutputTokens }

// rand is made on first use, so that an exact schedule pays nothing for it.
func (s *Sequence) rand() *rand.Rand {
	if s.source == nil {
		s.source = random.Rand(s.Seed, "timing", 0)
	}
	return s.source
}

// jitter draws a multiplier with mean 1 from the sequence's own generator.
func (e *Engine) jitter(s *Sequence, spread float64) float64 {
	if spread == 0 {
		return 1
	}
	return random.Factor(s.rand(), e.timing.JitterDistribution, spread)
}
