package engine

import (
	"slices"
	"testing"

	"github.com/inferpace/inferpace/mockserver/config"
)

// withPrefixCache runs a test under both timing models, with blocks of ten tokens that take 10 ms.
func withPrefixCache(t *testing.T, change func(*config.Timing), test func(*rig)) {
	for name, batching := range map[string]bool{"fixed": false, "batching": true} {
		t.Run(name, func(t *testing.T) {
			test(newRig(t, func(c *config.Timing) {
				c.Batching, c.PrefixCache, c.BlockSize, c.PrefillTokenTime = batching, true, 10, ms
				change(c)
			}))
		})
	}
}

func TestAHitShortensThePrefill(t *testing.T) {
	withPrefixCache(t, unchanged, func(r *rig) {
		r.expect(Produced, r.sendPrompt(0, 35, 1), 45*ms)
		longer := r.sendPrompt(0, 50, 1)
		r.expectCached(longer, 30)
		r.expect(Produced, longer, (45+10+20)*ms)
		r.expectCached(r.sendPrompt(0, 50, 1), 40) // the last token is always computed
		r.expectCached(r.sendPrompt(10, 50, 1), 0) // equal blocks after another beginning
		if stats := r.Stats(); stats.PrefixQueries != 185 || stats.PrefixHits != 70 {
			r.t.Errorf("%+v", stats)
		}
		r.ResetPrefixCache()
		r.expectCached(r.sendPrompt(0, 50, 1), 0)
	})
}

func TestEvictionTakesTheEndOfTheLeastRecentPrefix(t *testing.T) {
	for _, limit := range []func(*config.Timing){
		func(c *config.Timing) { c.PrefixCacheBlocks = 6 },
		func(c *config.Timing) { c.KVBlocks = 7 },
	} {
		withPrefixCache(t, limit, func(r *rig) {
			r.expectCached(r.sendPrompt(100, 31, 1), 0)
			r.expectCached(r.sendPrompt(200, 31, 1), 0)
			r.expectCached(r.sendPrompt(100, 31, 1), 30)
			r.expectCached(r.sendPrompt(300, 11, 1), 0)
			r.expectCached(r.sendPrompt(100, 31, 1), 30)
			r.expectCached(r.sendPrompt(200, 31, 1), 20)
		})
	}
}

func TestACancelledPrefillCachesNothing(t *testing.T) {
	withPrefixCache(t, unchanged, func(r *rig) {
		s := r.sendPrompt(0, 50, 1)
		r.until(ms)
		r.Cancel(r.now, s)
		r.expectCached(r.sendPrompt(0, 50, 1), 0)
	})
}

func TestAReplyIsCachedForTheNextTurn(t *testing.T) {
	withPrefixCache(t, unchanged, func(r *rig) {
		turn := r.sendPrompt(0, 50, 1)
		r.expectCached(turn, 0)
		r.ResetPrefixCache()
		r.expectCached(r.send(Sequence{PromptTokens: 15, OutputTokens: 20, Blocks: turn.Blocks[:3]}), 0)
		r.expectCached(r.sendPrompt(0, 50, 1), 30)
	})
}

func TestSaltAndMediaEnterTheHashes(t *testing.T) {
	timing := config.Timing{PrefixCache: true, BlockSize: 2, ImageTokens: 2}
	ids := []int{1, 2}
	plain, salted := HashBlocks(ids, []uint64{8}, "", timing), HashBlocks(ids, []uint64{8}, "x", timing)
	other := HashBlocks(ids, []uint64{9}, "", timing)
	if plain[0] == salted[0] || plain[0] != other[0] || plain[1] == other[1] {
		t.Errorf("plain %x, salted %x, with another image %x", plain, salted, other)
	}
	if blocks := HashBlocks(ids, nil, "", config.Default().Timing); blocks != nil {
		t.Errorf("%x with the cache off", blocks)
	}
}

func TestAnImageHitSkipsItsEncoding(t *testing.T) {
	withPrefixCache(t, func(c *config.Timing) { c.ImageTime, c.ImageCacheSize = 100*ms, 2 }, func(r *rig) {
		var missed []bool
		for i, image := range []uint64{1, 2, 1, 3, 1, 2, 2} {
			if i == 6 {
				r.ResetImageCache()
			}
			// A request's choices share one look-up, and all wait for it.
			group := r.choices(2, Sequence{Images: []uint64{image}, OutputTokens: 1})
			if err := r.Submit(r.now, group); err != nil {
				r.t.Fatal(err)
			}
			r.drain()
			missed = append(missed, r.times(Produced, group[1])[0]-group[1].Arrival == 110*ms)
		}
		if stats := r.Stats(); !slices.Equal(missed, []bool{true, true, false, true, false, true, true}) || stats.ImageQueries != 7 || stats.ImageHits != 2 {
			r.t.Errorf("misses %v, %+v", missed, stats)
		}
	})
}
