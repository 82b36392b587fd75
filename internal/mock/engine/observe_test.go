package engine

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/inferpace/inferpace/mockserver/config"
)

func TestBlockEventsRebuildTheCache(t *testing.T) {
	seen := map[BlockChange]int{}
	for seed := range uint64(200) {
		tr := newTrial(t, seed)
		rebuilt := map[uint64]bool{}
		tr.ObserveBlocks(func(e BlockEvent) {
			seen[e.Change]++
			if e.Change != Cleared && rebuilt[e.Hash] != (e.Change == Evicted) {
				t.Fatalf("seed %d: %+v, while the block's presence was %v", seed, e, rebuilt[e.Hash])
			}
			switch e.Change {
			case Stored:
				rebuilt[e.Hash] = true
			case Evicted:
				delete(rebuilt, e.Hash)
			case Cleared:
				clear(rebuilt)
			}
		})
		for range 100 {
			tr.until(tr.now + pick(tr.random, 0, ms, 30*ms))
			tr.act()
			got, want := slices.Sorted(maps.Keys(rebuilt)), slices.Sorted(maps.Keys(tr.pool.cached))
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d: the events give %x, and the cache holds %x", seed, got, want)
			}
		}
	}
	if seen[Stored] == 0 || seen[Evicted] == 0 || seen[Cleared] == 0 {
		t.Errorf("the trials lack a kind of event: %v", seen)
	}
}

func TestAStoredBlockNamesItsParentTokensAndAdapter(t *testing.T) {
	r := newRig(t, func(c *config.Timing) { c.PrefixCache, c.BlockSize = true, 2 })
	var got []BlockEvent
	r.ObserveBlocks(func(e BlockEvent) { got = append(got, e) })
	ids := []int{5, 6, 7, 8, 9}
	hashes := HashBlocks(ids, nil, "", r.timing)
	for range 2 { // The second request is a hit, and stores nothing.
		r.send(Sequence{PromptTokens: 3, OutputTokens: 2, Blocks: hashes, TokenIDs: ids, Adapter: "legal"})
		r.drain()
	}
	r.ResetPrefixCache()
	want := []BlockEvent{
		{Change: Stored, Hash: hashes[0], TokenIDs: []int{5, 6}, Adapter: "legal"},
		{Change: Stored, Hash: hashes[1], Parent: hashes[0], TokenIDs: []int{7, 8}, Adapter: "legal"},
		{Change: Cleared},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("events %+v, want %+v", got, want)
	}
}

func TestObserversStopOneByOne(t *testing.T) {
	r := newRig(t, unchanged)
	var first, second int
	stopFirst := r.ObserveSteps(func(Step) { first++ })
	r.ObserveSteps(func(Step) { second++ })
	r.send(Sequence{OutputTokens: 5})
	r.until(20 * ms)
	stopFirst()
	stopFirst()
	r.drain()
	if first != 2 || second != 5 {
		t.Errorf("the observers saw %d and %d steps, want 2 and 5", first, second)
	}
}
