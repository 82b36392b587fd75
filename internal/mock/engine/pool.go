package engine

import (
	"cmp"
	"container/list"
	"slices"

	"github.com/inferpace/inferpace/mockserver/config"
)

// DefaultIdleBlocks bounds the prefix cache where no pool does: a million tokens at the default block size.
const DefaultIdleBlocks = 65536

// IdleBlocks is the most blocks that the prefix cache keeps for requests that have ended.
func IdleBlocks(timing config.Timing) int {
	return cmp.Or(timing.PrefixCacheBlocks, timing.KVBlocks, DefaultIdleBlocks)
}

// pool is the KV blocks, and the prefix cache that lives in them.
// A cached block that no sequence holds is idle: it counts as free, and is evicted when room is needed.
type pool struct {
	// size is 0 where there is no limit.
	size, used int
	blockSize  int
	caching    bool
	cached     map[uint64]*block
	// idle runs from the least recently used.
	idle      list.List
	idleLimit int
	observers observers[BlockEvent]
}

// block is a full block that prompts with the same beginning share.
type block struct {
	hash    uint64
	holders int
	idle    *list.Element
}

// holding is a sequence's blocks: its leading ones, which others can share, and a count of the rest.
type holding struct {
	shared  []*block
	private int
}

func (p *pool) configure(timing config.Timing) {
	p.size, p.blockSize, p.caching = timing.KVBlocks, timing.BlockSize, timing.PrefixCache
	p.idleLimit = IdleBlocks(timing)
	if !p.caching && len(p.cached) > 0 {
		p.forget()
	}
	p.evict()
}

func (p *pool) forget() {
	p.cached = map[uint64]*block{}
	p.idle.Init()
	p.observers.notify(BlockEvent{Change: Cleared})
}

func (p *pool) blocksFor(tokens int) int { return (tokens + p.blockSize - 1) / p.blockSize }

func (p *pool) hasFree(blocks int) bool { return p.size == 0 || p.used+blocks <= p.size }

func (p *pool) canEverHold(tokens int) bool { return p.size == 0 || p.blocksFor(tokens) <= p.size }

// reusable is the hashes of s that a hit could save. The last token is always computed, as it gives the next.
func (p *pool) reusable(s *Sequence) []uint64 {
	return s.Blocks[:min(len(s.Blocks), max(0, s.length()-1)/p.blockSize)]
}

// canHold reports whether acquire would find room.
func (p *pool) canHold(s *Sequence, tokens int) bool {
	need := p.blocksFor(tokens)
	for _, hash := range p.reusable(s) {
		// Only a block that a running sequence holds saves room, since an idle one counts as free.
		b := p.cached[hash]
		if p.hasFree(need) || b == nil || b.holders == 0 {
			break
		}
		need--
	}
	return p.hasFree(need)
}

// acquire gives s blocks for a number of tokens, and returns how many of its tokens were cached.
func (p *pool) acquire(s *Sequence, tokens int) int {
	for _, hash := range p.reusable(s) {
		b := p.cached[hash]
		if b == nil {
			break
		}
		p.hold(s, b)
	}
	p.grow(s, tokens)
	return len(s.holding.shared) * p.blockSize
}

// grow extends the blocks of s to a number of tokens, if there is room.
func (p *pool) grow(s *Sequence, tokens int) bool {
	held := len(s.holding.shared) + s.holding.private
	if tokens <= held*p.blockSize {
		return true
	}
	more := p.blocksFor(tokens) - held
	if !p.hasFree(more) {
		return false
	}
	s.holding.private += more
	p.used += more
	p.evict()
	return true
}

// publish puts the full blocks among the first tokens of s in the cache.
func (p *pool) publish(s *Sequence, tokens int) {
	if !p.caching {
		return
	}
	for i := len(s.holding.shared); i < min(len(s.Blocks), tokens/p.blockSize); i++ {
		b := p.cached[s.Blocks[i]]
		if b == nil {
			b = &block{hash: s.Blocks[i]}
			p.cached[b.hash] = b
			p.reportStored(s, i)
		}
		s.holding.private--
		p.used--
		p.hold(s, b)
	}
}

func (p *pool) hold(s *Sequence, b *block) {
	if b.holders == 0 {
		p.used++
	}
	if b.idle != nil {
		p.idle.Remove(b.idle)
		b.idle = nil
	}
	b.holders++
	s.holding.shared = append(s.holding.shared, b)
}

// release frees the blocks of s, and keeps those that it computed in the cache.
// The last go first, so that eviction shortens a prefix from its end.
func (p *pool) release(s *Sequence) {
	p.publish(s, s.computed)
	for i, b := range slices.Backward(s.holding.shared) {
		b.holders--
		if b.holders > 0 {
			continue
		}
		p.used--
		switch {
		case p.cached[b.hash] != b: // the cache was reset meanwhile
		case i < s.computed/p.blockSize:
			b.idle = p.idle.PushBack(b)
		default:
			p.remove(b)
		}
	}
	p.used -= s.holding.private
	s.holding = holding{}
	p.evict()
}

// evict removes the least recently used idle blocks, until the rest fit both their limit and the pool.
func (p *pool) evict() {
	for p.idle.Len() > 0 {
		fits := p.idle.Len() <= p.idleLimit && p.hasFree(p.idle.Len())
		if fits {
			return
		}
		oldest := p.idle.Remove(p.idle.Front()).(*block)
		p.remove(oldest)
	}
}

func (p *pool) remove(b *block) {
	delete(p.cached, b.hash)
	p.observers.notify(BlockEvent{Change: Evicted, Hash: b.hash})
}
