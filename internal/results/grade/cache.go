package grade

import (
	"cmp"
	"container/list"
	"math"
	"slices"

	"github.com/inferpace/inferpace/internal/wire/attempts"
	"github.com/inferpace/inferpace/loadtest/record"
)

// instantMS is above the rounding of the records' times, by which a turn could seem to begin before the last one had ended.
const instantMS = 0.005

// stage is a point in an attempt's life at which a cache is touched. At one instant they come in this order.
type stage int

const (
	ended stage = iota
	prefilled
	admitted
)

// replayOnSharedCache gives every attempt, at its own times, to one cache as large as all of the replicas' together.
// The warm-up and other clients fill it too, as they filled the real ones.
func replayOnSharedCache(all []*attempt, replicas []record.Replica) {
	type event struct {
		atMS  float64
		stage stage
		user  *user
	}
	var events []event
	for _, a := range all {
		if a.CachedTokens == nil {
			continue
		}
		a.bestCached = *a.CachedTokens
		if len(a.Blocks) == 0 || a.BlockSize == 0 || a.QueueMS == nil {
			continue
		}
		u := &user{attempt: a, hashes: attempts.UnpackBlocks(a.Blocks)}
		a.Blocks = nil
		events = append(events, event{a.ArrivedMS + *a.QueueMS, admitted, u})
		if a.FirstTokenMS != nil {
			events = append(events, event{a.ArrivedMS + *a.FirstTokenMS, prefilled, u})
		}
		events = append(events, event{a.EndMS() - instantMS, ended, u})
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Or(cmp.Compare(a.atMS, b.atMS), cmp.Compare(a.stage, b.stage)) })
	cache := newSharedCache(replicas)
	evictedAtMS := math.Inf(-1)
	for _, e := range events {
		// The order of what happened at one instant is unknown, so nothing is evicted in the middle of it.
		if e.atMS > evictedAtMS+2*instantMS {
			cache.evict()
			evictedAtMS = e.atMS
		}
		cache.advance(e.user, e.stage)
	}
}

// sharedCache works as the mock's own: a block that no request holds is evicted when it is the least recently used.
type sharedCache struct {
	// idleLimit bounds the blocks that no request holds, and poolSize all blocks unless it is 0.
	idleLimit, poolSize int
	blocks              map[uint64]*block
	idle                list.List
	hasEvicted          bool
}

type block struct {
	hash    uint64
	holders int
	idle    *list.Element
}

// user is an attempt in the cache. It holds its leading blocks.
type user struct {
	*attempt
	hashes            []uint64
	held              []*block
	started, finished bool
}

func newSharedCache(replicas []record.Replica) *sharedCache {
	c := &sharedCache{blocks: map[uint64]*block{}}
	allHavePools := true
	for _, r := range replicas {
		c.idleLimit += max(0, r.CacheBlocks)
		c.poolSize += r.KVBlocks
		allHavePools = allHavePools && (r.KVBlocks > 0 || r.CacheBlocks == 0)
	}
	if !allHavePools {
		c.poolSize = 0
	}
	return c
}

// advance takes a user to a stage, through any before it: the stages of a very quick attempt can fall on one instant.
func (c *sharedCache) advance(u *user, to stage) {
	if u.finished {
		return
	}
	if !u.started {
		u.started = true
		c.admit(u)
	}
	switch to {
	case prefilled:
		c.hold(u, u.InputTokens)
	case ended:
		u.finished = true
		if u.OutputTokens > 0 {
			c.hold(u, u.InputTokens+u.OutputTokens-1) // the last token is made, and never read
		}
		c.release(u)
	case admitted:
	}
}

func (c *sharedCache) admit(u *user) {
	// The last token of a prompt is always computed, as it gives the next.
	reusable := min(len(u.hashes), max(0, u.InputTokens-1)/u.BlockSize)
	hits := 0
	// What the replica had and this cache never saw is from before the run, so this cache would have had it too.
	if !c.hasEvicted {
		hits = min(reusable, *u.CachedTokens/u.BlockSize)
	}
	for hits < reusable && c.blocks[u.hashes[hits]] != nil {
		hits++
	}
	u.bestCached = hits * u.BlockSize
	c.hold(u, u.bestCached)
}

// hold gives a user the blocks of its first tokens.
func (c *sharedCache) hold(u *user, tokens int) {
	for len(u.held) < min(len(u.hashes), tokens/u.BlockSize) {
		hash := u.hashes[len(u.held)]
		b := c.blocks[hash]
		if b == nil {
			b = &block{hash: hash}
			c.blocks[hash] = b
		}
		if b.idle != nil {
			c.idle.Remove(b.idle)
			b.idle = nil
		}
		b.holders++
		u.held = append(u.held, b)
	}
}

// release frees the last block first, so that eviction shortens a prefix from its end.
func (c *sharedCache) release(u *user) {
	for _, b := range slices.Backward(u.held) {
		b.holders--
		if b.holders == 0 {
			b.idle = c.idle.PushBack(b)
		}
	}
	u.held, u.hashes = nil, nil
}

func (c *sharedCache) evict() {
	for c.idle.Len() > 0 {
		poolFits := c.poolSize == 0 || len(c.blocks) <= c.poolSize
		if poolFits && c.idle.Len() <= c.idleLimit {
			return
		}
		oldest := c.idle.Remove(c.idle.Front()).(*block)
		delete(c.blocks, oldest.hash)
		c.hasEvicted = true
	}
}
