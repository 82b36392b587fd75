package engine

import (
	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/mockserver/config"
)

// HashBlocks identifies each full block of a prompt by its tokens and all that come before them.
// Media count as tokens after the text. Prompts of different salts share nothing.
// It returns nil when the prefix cache is off.
func HashBlocks(ids []int, media []uint64, salt string, timing config.Timing) []uint64 {
	if !timing.PrefixCache {
		return nil
	}
	blocks := make([]uint64, 0, (len(ids)+len(media)*timing.ImageTokens)/timing.BlockSize)
	hash, filled := random.Hash(salt), 0
	add := func(token uint64) {
		hash = random.Seed(hash, "", token)
		filled++
		if filled == timing.BlockSize {
			blocks = append(blocks, hash)
			filled = 0
		}
	}
	for _, id := range ids {
		add(uint64(id))
	}
	for _, item := range media {
		for range timing.ImageTokens {
			add(item)
		}
	}
	return blocks
}
