package generate

import (
	"errors"
	"net/http"
	"time"
	"unsafe"

	"github.com/inferpace/inferpace/internal/mock/budget"
	"github.com/inferpace/inferpace/internal/mock/jsonbuf"
	"github.com/inferpace/inferpace/internal/spec/output"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
)

const (
	// jobBytes is a job with its goroutine's stack. It bounds those that have no connection of their own.
	jobBytes = 8 << 10
	// choiceBytes is a choice's state here, in the engine and in an encoder.
	choiceBytes = 1 << 10
	// logprobBytes is one log probability as JSON, without its token's text.
	logprobBytes = 64
	// growth is the memory that a byte of a response takes at its peak: its buffer is copied to a larger one
	// as it grows, and the collector lets the heap double before it frees the old ones.
	growth    = 5
	wordBytes = 8
	// longestBacklog is how many events can wait for a reader. Beyond it, tokens gather into fewer events, as on vLLM.
	longestBacklog = 1 << 17
)

func (c *Call) footprint() int {
	const lineBytes = 64
	bytes := jobBytes
	for name, values := range c.header {
		for _, value := range values {
			bytes += lineBytes + len(name) + len(value)
		}
	}
	return bytes
}

// footprint estimates the memory that the newest choice holds until its request ends.
func (b *builder) footprint() int {
	choice, sequence := &b.Choices[len(b.Choices)-1], &b.runs[len(b.Choices)-1].sequence
	// The text is held once more while it is sent whole.
	bytes := choiceBytes + wordBytes*(cap(choice.IDs)+cap(sequence.Blocks)) + 4*len(choice.Ends) + 2*len(choice.Text)
	if b.eventSize != output.AsMade {
		bytes += growth * jsonbuf.EscapedSize(choice.Text)
	}
	for _, part := range choice.Parts {
		bytes += growth * jsonbuf.EscapedSize(part.Name)
	}
	if (len(b.Choices)-1)%b.N == 0 {
		bytes += wordBytes * cap(choice.PromptIDs)
	}
	// Events wait for a reader that is slower than the rate, so there is room for those of one second.
	tokensInASecond := min(len(choice.IDs), int(b.Job.Pacing.TPS))
	eventsInASecond := tokensInASecond / max(int(b.eventSize), 1)
	waiting := min(eventsInASecond, longestBacklog/len(b.runs))
	return bytes + 2*waiting*int(unsafe.Sizeof(event{}))
}

// Reserve counts memory that the adapter keeps of the request until it ends.
func (c *Call) Reserve(bytes int) error { return busy(c.account.Reserve(int64(bytes))) }

// Reserve counts memory that a handler keeps, until it returns, for a request whose body ReadBody has read.
func Reserve(r *http.Request, bytes int) error { return busy(wireOf(r).account.Reserve(int64(bytes))) }

// Extras is what a response holds beside the replies, which are counted already. Most responses have none.
type Extras struct {
	// Logprobs is how many log probabilities it lists.
	Logprobs float64
	// LogprobsStreamed says that they are written a token at a time, and so take no room.
	LogprobsStreamed bool
	// Encoded is the size of all else that it holds in a buffer that grows, such as the parts of the request that it repeats.
	Encoded int
	// Bytes is memory that is taken once, and does not grow.
	Bytes int
}

// Reserve checks a response's extras against the limits, and counts their memory until the job ends.
func (j *Job) Reserve(extras Extras) error {
	if most := j.call.service.config.Load().MaxValues; extras.Logprobs > float64(most) {
		return Errorf(Invalid, "The request asks for more than the limit of %d logprobs (--max-values).", most)
	}
	encoded := extras.Encoded
	if !extras.LogprobsStreamed {
		encoded += logprobBytes * int(extras.Logprobs)
	}
	return j.call.Reserve(extras.Bytes + growth*encoded)
}

// TextSize is the length of the tokens' text as JSON. No mean can stand for it, since one token can be 128 spaces.
func TextSize(tok *tokenizer.Tokenizer, ids []int) int {
	size := 0
	for _, id := range ids {
		size += jsonbuf.EscapedSize(tok.Bytes(id))
	}
	return size
}

// busy turns the budget's error, if there is one, into a refusal.
func busy(full error) error {
	if full == nil {
		return nil
	}
	if errors.Is(full, budget.ErrNeverFits) {
		return Errorf(Invalid, "%v", full)
	}
	refusal := Errorf(Busy, "%v", full)
	refusal.RetryAfter = time.Second
	return refusal
}
