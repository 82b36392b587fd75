package kvevents

import "sync"

// KeptBatches is how many batches can be replayed, if they fit in keptBytes. It is vLLM's default.
const KeptBatches = 10_000

// keptBytes holds the events of about four million tokens.
const keptBytes = 16 << 20

// history is the latest batches, numbered from 0.
type history struct {
	mu       sync.Mutex
	payloads [][]byte
	first    uint64
	bytes    int
	// added is closed, and replaced, by each new batch.
	added chan struct{}
}

func newHistory() *history { return &history{added: make(chan struct{})} }

func (h *history) add(payload []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.payloads = append(h.payloads, payload)
	h.bytes += len(payload)
	for len(h.payloads) > KeptBatches || h.bytes > keptBytes && len(h.payloads) > 1 {
		h.bytes -= len(h.payloads[0])
		h.payloads[0] = nil
		h.payloads = h.payloads[1:]
		h.first++
	}
	close(h.added)
	h.added = make(chan struct{})
}

// end is the number that the next batch will have.
func (h *history) end() uint64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.first + uint64(len(h.payloads))
}

// from returns the oldest batch whose number is at least the wanted one.
// If there is none yet, the payload is nil, and added is closed when another batch comes.
func (h *history) from(wanted uint64) (sequence uint64, payload []byte, added <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	sequence = max(wanted, h.first)
	if sequence-h.first >= uint64(len(h.payloads)) {
		return 0, nil, h.added
	}
	return sequence, h.payloads[sequence-h.first], nil
}
