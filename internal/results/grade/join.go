package grade

import (
	"math"
	"slices"

	"github.com/inferpace/inferpace/loadtest/record"
)

// clockSlackMS allows for a replica whose clock was set against the tester's over the network.
const clockSlackMS = 5

// join gives each attempt to its request: by id, and else by the hash of its prompt. Both lists are in order of time.
func join(attempts []*attempt, requests []*request) {
	byID := map[string]*request{}
	byPrompt := map[string]*namesakes{}
	for _, r := range requests {
		byID[r.id] = r
		if r.promptHash == "" {
			continue
		}
		if byPrompt[r.promptHash] == nil {
			byPrompt[r.promptHash] = &namesakes{}
		}
		same := byPrompt[r.promptHash]
		same.later = append(same.later, r)
	}
	delete(byID, "")
	// A gateway that passes ids on does so for all, so an attempt with another id is another client's, whatever its prompt.
	idsSurvive := slices.ContainsFunc(attempts, func(a *attempt) bool { return byID[a.ID] != nil && !byID[a.ID].baseline })
	for _, a := range attempts {
		a.request = byID[a.ID]
		foreign := a.Warmup || idsSurvive && a.ID != ""
		if a.request == nil && !foreign && byPrompt[a.PromptHash] != nil {
			a.request = byPrompt[a.PromptHash].senderOf(a)
		}
		if a.request != nil {
			a.request.attempts = append(a.request.attempts, a)
		}
	}
}

// namesakes are the requests with one prompt, as a dataset that repeats has them.
type namesakes struct {
	// later have yet to start, and inFlight had started by the last attempt. last is the one that started last.
	later, inFlight []*request
	last            *request
}

// senderOf is the request in flight that is most in need of an attempt. Attempts must come in order of arrival.
func (n *namesakes) senderOf(a *attempt) *request {
	for len(n.later) > 0 && n.later[0].startMS <= a.ArrivedMS+clockSlackMS {
		n.last = n.later[0]
		n.inFlight = append(n.inFlight, n.last)
		n.later = n.later[1:]
	}
	n.inFlight = slices.DeleteFunc(n.inFlight, func(r *request) bool { return r.endMS() < a.ArrivedMS-clockSlackMS })
	// A gateway may send a request on after its client has left.
	sender := n.last
	best := [2]float64{math.Inf(1)}
	for _, r := range n.inFlight {
		// Of those with the fewest attempts that were not refused, it is the one that ended when the attempt did.
		rank := [2]float64{float64(r.admitted()), math.Abs(r.endMS() - a.EndMS())}
		if slices.Compare(rank[:], best[:]) < 0 {
			sender, best = r, rank
		}
	}
	return sender
}

func (r *request) admitted() (n int) {
	for _, a := range r.attempts {
		if a.Outcome != record.Refused {
			n++
		}
	}
	return n
}
