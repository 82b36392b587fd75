package engine

import (
	"testing"
	"time"

	"github.com/inferpace/inferpace/mockserver/config"
)

var microsecondLink = &Transfer{TokenTime: time.Microsecond}

func TestAFetchedPromptCostsItsTransferAndNoPrefill(t *testing.T) {
	for _, batching := range []bool{false, true} {
		r := newRig(t, func(c *config.Timing) { c.Batching, c.TTFT, c.PrefillTokenTime = batching, new(500*ms), ms })
		s := r.send(Sequence{PromptTokens: 2000, OutputTokens: 2, Transfer: microsecondLink})
		r.expect(Fetched, s, 2*ms)
		r.expect(Produced, s, 12*ms, 22*ms)
	}
}

func TestAFetchedPromptStallsNoStream(t *testing.T) {
	r := newRig(t, func(c *config.Timing) { c.Batching, c.PrefillTokenTime, c.PrefillStepTime = true, ms, 5*ms })
	running := r.send(Sequence{PromptTokens: 1000, OutputTokens: 4, Transfer: microsecondLink})
	r.until(15 * ms)
	late := r.send(Sequence{PromptTokens: 8000, OutputTokens: 1, Transfer: microsecondLink})
	r.expect(Produced, running, 11*ms, 21*ms, 31*ms, 41*ms)
	r.expect(Produced, late, 41*ms)
}

func TestOnlyWhatTheCacheLacksIsFetched(t *testing.T) {
	r := newRig(t, func(c *config.Timing) { c.PrefixCache = true })
	first := r.sendPrompt(0, 100, 1)
	r.drain()
	again := r.send(Sequence{PromptTokens: 100, OutputTokens: 1, Blocks: first.Blocks, Transfer: microsecondLink})
	r.expect(Fetched, again, 10*ms+4*time.Microsecond)
}

func TestKeptBlocksHoldUpTheQueueUntilTheyAreReleased(t *testing.T) {
	for _, batching := range []bool{false, true} {
		r := newRig(t, func(c *config.Timing) { c.Batching, c.KVBlocks = batching, 10 })
		kept := r.send(Sequence{PromptTokens: 100, OutputTokens: 1, KeepBlocks: true})
		next := r.send(Sequence{PromptTokens: 100, OutputTokens: 1})
		r.until(time.Second)
		if s := r.Stats(); s.Running != 0 || s.Waiting != 1 || s.KVBlocksUsed != 7 {
			t.Errorf("while the blocks are kept: %+v", s)
		}
		r.Release(r.now, kept)
		r.expect(Admitted, next, time.Second)
		if used := r.Stats().KVBlocksUsed; used != 0 {
			t.Errorf("%d blocks are still in use", used)
		}
	}
}
