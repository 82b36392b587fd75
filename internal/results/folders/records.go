package folders

import (
	"hash/maphash"
	"iter"
	"math"
	"slices"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/loadtest/record"
)

const (
	// mostTokens is far beyond any model's context, and small enough that no total can overflow.
	mostTokens = math.MaxInt32
	// longestMS is thirty years.
	longestMS = 1e12
)

// Damage lists unsound records, each by its place in the file, from 1.
type Damage struct {
	// Repeated records are copies of an earlier one, and Mistimed ones hold a time that no request can have. Both are left out.
	Repeated, Mistimed []int
	// Miscounted records hold an impossible number of tokens. Their usage is left out, and their times are kept.
	Miscounted []int
}

// Requests yields a run's records without what is damaged, which it adds to damage unless that is nil.
func Requests(folder *record.Folder, damage *Damage) iter.Seq2[record.Request, error] {
	if damage == nil {
		damage = &Damage{}
	}
	return func(yield func(record.Request, error) bool) {
		seed := maphash.MakeSeed()
		// A hash stands for each record, so that a million of them take little memory.
		seen := map[uint64]struct{}{}
		place := 0
		for r, err := range folder.Requests() {
			if err != nil {
				yield(r, err)
				return
			}
			place++
			hash := maphash.Comparable(seed, identityOf(&r))
			_, repeated := seen[hash]
			seen[hash] = struct{}{}
			switch {
			case repeated:
				damage.Repeated = append(damage.Repeated, place)
				continue
			case !hasPossibleTimes(&r):
				damage.Mistimed = append(damage.Mistimed, place)
				continue
			case !hasPossibleCounts(r.Tokens):
				damage.Miscounted = append(damage.Miscounted, place)
				r.Tokens = withoutUsage(&r)
			}
			if !yield(r, nil) {
				return
			}
		}
	}
}

// identity tells a request from any other of its run.
type identity struct {
	id, url        string
	index, turn    int
	baseline       bool
	startMS, e2eMS float64
}

func identityOf(r *record.Request) identity {
	return identity{id: r.ID, url: r.URL, index: r.Index, turn: r.Turn, baseline: r.Baseline, startMS: r.StartMS, e2eMS: r.E2EMS}
}

func hasPossibleTimes(r *record.Request) bool {
	return r.E2EMS >= 0 && max(r.E2EMS, math.Abs(r.StartMS), math.Abs(r.ScheduledMS)) <= longestMS
}

func hasPossibleCounts(t record.Tokens) bool {
	counts := []int{t.Input, t.Output, t.Hidden, t.VerifySteps, settings.ValueOr(t.Cached, 0)}
	return slices.Min(counts) >= 0 && slices.Max(counts) <= mostTokens
}

// withoutUsage is how a request's tokens are counted when the server gives no usage.
func withoutUsage(r *record.Request) record.Tokens {
	return record.Tokens{Input: r.Asked.InputTokens, InputSource: record.FromTokenizer, Output: len(r.EventsMS), OutputSource: record.FromEvents}
}
