package grade

import (
	"cmp"
	"math"
	"slices"

	"github.com/inferpace/inferpace/loadtest/record"
)

// longWaitMS is above the wait for a running step to end, which every request to a busy replica has.
const longWaitMS = 50

type span struct{ fromMS, toMS float64 }

// markQueuedWhileIdle finds the attempts that waited while a replica was idle. Their own was not, since it had them.
func markQueuedWhileIdle(attempts []*attempt, replicas []record.Replica) {
	byReplica := map[string][]*attempt{}
	for _, a := range attempts {
		byReplica[a.Replica] = append(byReplica[a.Replica], a)
	}
	var idle []span
	for _, r := range replicas {
		// A replica that did not always answer the tester may not have answered the router.
		if r.Source == record.FromAttempts && r.Error == "" {
			idle = append(idle, idleSpans(byReplica[r.Name])...)
		}
	}
	idle = unite(idle)
	for _, a := range attempts {
		if a.QueueMS != nil {
			a.queuedWhileIdle = overlap(idle, span{a.ArrivedMS, a.ArrivedMS + *a.QueueMS}) >= longWaitMS
		}
	}
}

// idleSpans is when a replica had no request. After a refusal or a failure it is not idle but broken, until it takes one again.
func idleSpans(attempts []*attempt) []span {
	sound := func(a *attempt) bool { return a.Outcome != record.Refused && a.Outcome != record.Failed }
	var spans []span
	since := math.Inf(-1)
	usable := len(attempts) == 0 || sound(attempts[0])
	for _, a := range attempts {
		if usable && a.ArrivedMS > since {
			spans = append(spans, span{since, a.ArrivedMS})
		}
		since = max(since, a.EndMS())
		usable = sound(a)
	}
	if usable {
		spans = append(spans, span{since, math.Inf(1)})
	}
	return spans
}

// unite puts spans in order, and joins those that overlap.
func unite(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.fromMS, b.fromMS) })
	var united []span
	for _, s := range spans {
		last := len(united) - 1
		if last >= 0 && s.fromMS <= united[last].toMS {
			united[last].toMS = max(united[last].toMS, s.toMS)
		} else {
			united = append(united, s)
		}
	}
	return united
}

// overlap is how much of wait lies within spans, which must be united.
func overlap(spans []span, wait span) (ms float64) {
	first, _ := slices.BinarySearchFunc(spans, wait.fromMS, func(s span, at float64) int { return cmp.Compare(s.toMS, at) })
	for _, s := range spans[first:] {
		if s.fromMS >= wait.toMS {
			break
		}
		ms += min(s.toMS, wait.toMS) - max(s.fromMS, wait.fromMS)
	}
	return ms
}
