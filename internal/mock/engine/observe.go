package engine

import "slices"

// BlockChange says what happened in the prefix cache.
type BlockChange uint8

const (
	// Stored says that a full block entered the cache. A hit on a cached block is no event.
	Stored BlockChange = iota
	// Evicted says that a stored block left the cache. The end of its request does not evict it.
	Evicted
	// Cleared says that the whole cache was emptied. No Evicted follows for the blocks that it held.
	Cleared
)

// BlockEvent is one change to the prefix cache. Applied in order, the events give the cache's contents.
// It holds nothing that the engine changes later, so another goroutine may read it.
type BlockEvent struct {
	Change BlockChange
	// Hash identifies the block that was stored or evicted.
	Hash uint64

	// The rest is set for Stored alone.

	// Parent is the hash of the block before this one, or 0 at the start of a prompt. The parent was
	// stored earlier, but it is gone if the cache was cleared while the sequence ran.
	Parent uint64
	// TokenIDs is the block's part of the sequence's TokenIDs. It is shorter than a block where
	// media fill the rest, and empty if no one observed blocks when the sequence was submitted.
	TokenIDs []int
	// Adapter is the sequence's LoRA adapter, if it has one.
	Adapter string
}

// ObserveSteps reports each finished step until stop is called.
//
// An observer is called in the middle of the engine's work. It must not call the engine, nor stop.
// On a live server every stream waits for it, so there it should be the Put of a relay.Queue.
func (e *Engine) ObserveSteps(observe func(Step)) (stop func()) {
	return e.stepObservers.add(observe)
}

// ObserveBlocks reports each change to the prefix cache until stop is called, under the rules of ObserveSteps.
// Blocks that are already cached are not reported.
func (e *Engine) ObserveBlocks(observe func(BlockEvent)) (stop func()) {
	return e.pool.observers.add(observe)
}

// observers holds pointers, because functions cannot be compared to find the one to remove.
type observers[T any] []*func(T)

func (o *observers[T]) add(observe func(T)) (remove func()) {
	added := &observe
	*o = append(*o, added)
	return func() {
		*o = slices.DeleteFunc(*o, func(other *func(T)) bool { return other == added })
	}
}

func (o *observers[T]) notify(event T) {
	for _, observe := range *o {
		(*observe)(event)
	}
}

// reportStored announces the block at an index of s.
func (p *pool) reportStored(s *Sequence, index int) {
	if len(p.observers) == 0 {
		return
	}
	from := min(index*p.blockSize, len(s.TokenIDs))
	to := min(from+p.blockSize, len(s.TokenIDs))
	event := BlockEvent{Change: Stored, Hash: s.Blocks[index], TokenIDs: s.TokenIDs[from:to:to], Adapter: s.Adapter}
	if index > 0 {
		event.Parent = s.Blocks[index-1]
	}
	p.observers.notify(event)
}
