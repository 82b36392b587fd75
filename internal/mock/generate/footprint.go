package generate

import (
	"net/http"
	"time"
	"unsafe"
)

const (
	// jobBytes is a job with its goroutine's stack. It bounds those that have no connection of their own.
	jobBytes = 8 << 10
	// choiceBytes is a choice's state here, in the engine and in an encoder.
	choiceBytes = 1 << 10
	// logprobBytes is one log probability as JSON, in a buffer that has had to grow.
	logprobBytes = 128
	wordBytes    = 8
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
	// Bytes is all else, such as the parts of the request that it repeats.
	Bytes int
}

// Reserve checks a response's extras against the limits, and counts their memory until the job ends.
func (j *Job) Reserve(extras Extras) error {
	if most := j.call.service.config.Load().MaxValues; extras.Logprobs > float64(most) {
		return Errorf(Invalid, "The request asks for more than the limit of %d logprobs (--max-values).", most)
	}
	bytes := extras.Bytes
	if !extras.LogprobsStreamed {
		bytes += logprobBytes * int(extras.Logprobs)
	}
	return j.call.Reserve(bytes)
}

// busy turns the budget's error, if there is one, into a refusal.
func busy(full error) error {
	if full == nil {
		return nil
	}
	refusal := Errorf(Busy, "%v", full)
	refusal.RetryAfter = time.Second
	return refusal
}
