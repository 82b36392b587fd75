package engine

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/mockserver/config"
)

// trial is random traffic on a random, cramped engine.
type trial struct {
	*rig
	random    *rand.Rand
	accepted  []*Sequence
	cancelled map[*Sequence]bool
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// redraw changes every setting that can change while the engine runs.
func redraw(r *rand.Rand, c *config.Timing) {
	c.TPS, c.TTFT = pick(r, 30.0, 100, 700), pick(r, nil, new(0*ms), new(25*ms))
	c.PrefillTokenTime, c.ImageTime = pick(r, 0, ms/3), pick(r, 0, 4*ms)
	c.TTFTJitter, c.ITLJitter, c.JitterDistribution = pick(r, 0, 0.5), pick(r, 0, 0.5), pick(r, random.Distributions()...)
	c.MaxNumSeqs, c.MaxQueue, c.QueueTimeout = pick(r, 0, 1, 5), pick(r, nil, nil, new(0), new(3)), pick(r, 0, 0, 80*ms)
	c.PrefixCache, c.PrefixCacheBlocks, c.ImageCacheSize = pick(r, false, true, true), pick(r, 0, 5), pick(r, 0, 2)
	c.Batching, c.DecodeSeqTime, c.BatchDelay = pick(r, false, true, true), pick(r, 0, ms), pick(r, 0, 3*ms)
	c.MaxNumBatchedTokens, c.SpeculativeTokens = pick(r, 0, 4, 32), pick(r, 0, 3)
}

func newTrial(t *testing.T, seed uint64) *trial {
	source := random.Rand(seed, "trial", 0)
	return &trial{random: source, cancelled: map[*Sequence]bool{}, rig: newRig(t, func(c *config.Timing) {
		c.BlockSize, c.KVBlocks = 4, pick(source, 0, 14, 40)
		redraw(source, c)
	})}
}

// runTrial calls Advance at each wake-up if eager, and otherwise only before it acts.
func runTrial(t *testing.T, seed uint64, eager bool) *trial {
	tr := newTrial(t, seed)
	for range 60 {
		next := tr.now + pick(tr.random, 0, ms, 30*ms)
		for wake, ok := tr.NextWake(); eager && ok && wake < next; wake, ok = tr.NextWake() {
			tr.until(max(tr.now, wake))
			tr.checkBooks()
		}
		tr.until(next)
		tr.act()
		tr.checkBooks()
	}
	for _, s := range tr.accepted {
		tr.Release(tr.now, s)
	}
	tr.drain()
	return tr
}

func (tr *trial) act() {
	r := tr.random
	switch percent := r.IntN(100); {
	case percent < 4:
		_ = tr.reconfigure(func(c *config.Timing) { redraw(r, c) })
	case percent < 8:
		tr.ResetPrefixCache()
	case percent < 24 && len(tr.accepted) > 0:
		s := pick(r, tr.accepted...)
		tr.Cancel(tr.now, s)
		tr.cancelled[s] = true
	case percent < 34 && len(tr.accepted) > 0:
		tr.Release(tr.now, pick(r, tr.accepted...))
	default:
		s := Sequence{
			KeepBlocks: r.IntN(12) == 0, Transfer: pick(r, nil, nil, &Transfer{TokenTime: ms / 4}),
			Owner: len(tr.accepted), Seed: r.Uint64(), PromptTokens: r.IntN(30), OutputTokens: 1 + r.IntN(30),
			TPS: pick(r, 0.0, 0, 0, 200), Delay: pick(r, 0, 0, 9*ms), Images: pick(r, nil, []uint64{r.Uint64N(4)}),
		}
		s.Blocks = HashBlocks(make([]int, s.PromptTokens+pick(r, 0, s.OutputTokens)), nil, pick(r, "a", "b"), tr.timing)
		if group := tr.choices(pick(r, 1, 1, 3), s); tr.Submit(tr.now, group) == nil {
			tr.accepted = append(tr.accepted, group...)
		}
	}
}

// checkBooks counts from the sequences what the engine keeps running totals of.
func (tr *trial) checkBooks() {
	var want Stats
	shared, backlog := map[*block]bool{}, 0
	for _, s := range tr.accepted {
		if s.phase == queued {
			want.Waiting++
		} else if s.phase != outside && s.phase != keeping {
			want.Running++
			want.ContextTokens += s.length()
			if (len(s.holding.shared)+s.holding.private)*tr.pool.blockSize < s.length() || s.holding.private < 0 {
				tr.t.Fatalf("%d tokens in %+v", s.length(), s.holding)
			}
		}
		for _, b := range s.holding.shared {
			shared[b] = true
		}
		want.KVBlocksUsed += s.holding.private
		backlog += s.stepPart.backlog
	}
	got := tr.Stats()
	if got.Running != want.Running || got.Waiting != want.Waiting || got.ContextTokens != want.ContextTokens ||
		got.KVBlocksUsed != want.KVBlocksUsed+len(shared) || backlog != tr.batch.backlog {
		tr.t.Fatalf("stats %+v, counted %+v with %d shared blocks", got, want, len(shared))
	}
	if !tr.pool.hasFree(tr.pool.idle.Len()) || tr.pool.idle.Len() > tr.pool.idleLimit {
		tr.t.Fatalf("%d blocks used and %d idle in a pool of %d", tr.pool.used, tr.pool.idle.Len(), tr.pool.size)
	}
}

// checkWhole expects every token of each sequence that neither expired nor was cancelled.
func (tr *trial) checkWhole(t *testing.T, seed uint64) {
	tokens, admissions, expired := map[*Sequence]int{}, map[*Sequence]int{}, map[*request]bool{}
	for _, e := range tr.events {
		if e.Kind == Produced {
			tokens[e.Sequence] += e.Tokens
		}
		if e.Kind == Admitted {
			admissions[e.Sequence]++
		}
		expired[e.Sequence.request] = expired[e.Sequence.request] || e.Kind == Expired
	}
	for _, s := range tr.accepted {
		whole := tokens[s] == s.OutputTokens && admissions[s] == 1
		if expired[s.request] && admissions[s] > 0 || !expired[s.request] && !tr.cancelled[s] && !whole {
			t.Fatalf("seed %d: %d of %d tokens after %d admissions", seed, tokens[s], s.OutputTokens, admissions[s])
		}
	}
}

func TestEveryRequestEndsWholeAndTheEngineEmpties(t *testing.T) {
	var preemptions, hits int64
	for seed := range uint64(400) {
		tr := runTrial(t, seed, true)
		tr.checkWhole(t, seed)
		if !slices.IsSortedFunc(tr.events, func(a, b Event) int { return int(a.At - b.At) }) {
			t.Fatalf("seed %d: events are out of order", seed)
		}
		s := tr.Stats()
		if s.Running != 0 || s.Waiting != 0 || s.KVBlocksUsed != 0 || s.ContextTokens != 0 || tr.queue.requests != 0 || len(tr.pool.cached) != tr.pool.idle.Len() {
			t.Fatalf("seed %d: at the end %+v", seed, s)
		}
		preemptions, hits = preemptions+s.Preemptions, hits+s.PrefixHits
	}
	if preemptions == 0 || hits == 0 {
		t.Errorf("the trials had %d preemptions and %d cached tokens", preemptions, hits)
	}
}

func TestTheScheduleDependsOnTheSeedAndNotOnWhenTheCallerWakes(t *testing.T) {
	same := func(a, b Event) bool {
		return a.Sequence.Owner == b.Sequence.Owner && a.Kind == b.Kind && a.At == b.At && a.Tokens == b.Tokens
	}
	for seed := range uint64(100) {
		if !slices.EqualFunc(runTrial(t, seed, true).events, runTrial(t, seed, false).events, same) {
			t.Fatalf("seed %d gave two schedules", seed)
		}
	}
}

func TestAStreamOfShortRequestsDoesNotStarveALongOne(t *testing.T) {
	r := newBatchingRig(t, func(c *config.Timing) { c.BlockSize, c.KVBlocks, c.MaxNumBatchedTokens = 4, 20, 8 })
	var long *Sequence
	for i := range 500 {
		r.until(time.Duration(i) * 10 * ms)
		r.send(Sequence{PromptTokens: 6, OutputTokens: 8})
		if i == 20 {
			long = r.send(Sequence{PromptTokens: 60, OutputTokens: 20})
		}
	}
	if got := len(r.eventsOf(Produced, long)); got != 20 {
		t.Errorf("%d of 20 tokens while the others kept coming", got)
	}
}
