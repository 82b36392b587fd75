package generate

import (
	"net/http"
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
func (b *builder) footprint() int64 {
	choice, sequence := &b.Choices[len(b.Choices)-1], &b.runs[len(b.Choices)-1].sequence
	// The text is held once more while it is sent whole.
	bytes := choiceBytes + wordBytes*(cap(choice.IDs)+cap(sequence.Blocks)) + 4*len(choice.Ends) + 2*len(choice.Text)
	if (len(b.Choices)-1)%b.N == 0 {
		bytes += wordBytes * cap(choice.PromptIDs)
	}
	// Events wait for a reader that is slower than the rate, so there is room for those of one second.
	waiting := min(min(len(choice.IDs), int(b.Job.Pacing.TPS))/max(int(b.eventSize), 1), longestBacklog/len(b.runs))
	return int64(bytes + 2*waiting*int(unsafe.Sizeof(event{})))
}

// Hold counts memory that the adapter keeps for the call until it ends. After an error, Refuse the call.
func (c *Call) Hold(bytes int) error { return c.share.hold(int64(bytes)) }

// Hold is the Hold of a request whose body ReadBody has read.
func Hold(r *http.Request, bytes int) error { return wireOf(r).call.Hold(bytes) }

// Hold is the call's Hold, and refuses the job, as Refuse does, if there is no room.
func (j *Job) Hold(bytes int) error {
	if err := j.call.Hold(bytes); err != nil {
		return j.Refuse(err)
	}
	return nil
}

// HoldLogprobs is Hold for log probabilities that are written out all at once.
func (j *Job) HoldLogprobs(count float64) error { return j.Hold(int(count) * logprobBytes) }
