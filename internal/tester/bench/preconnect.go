package bench

import (
	"context"
	"sync"

	"github.com/inferpace/inferpace/internal/tester/schedule"
)

// preconnect opens the connections that the first measured requests will need, beyond those of the warm-up's
// that are in flight. Otherwise a closed load's first round would time the tester's own burst of handshakes.
func (r *run) preconnect(ctx context.Context, inFlight int) {
	wanted := schedule.IsClosed(r.plan)
	if r.plan.Preconnect != nil {
		wanted = *r.plan.Preconnect
	}
	needed := schedule.Opening(r.plan) - inFlight
	if !wanted || needed <= 0 {
		return
	}
	var peers sync.WaitGroup
	for i, peer := range r.sender.peers {
		peers.Go(func() {
			ways := r.waysSharing(i)
			err := peer.Preconnect(ctx, (needed+ways-1)/ways)
			if err != nil && ctx.Err() == nil {
				r.progress.say("not every connection to %s was opened ahead, so some requests will open their own: %v", peer.url, err)
			}
		})
	}
	peers.Wait()
}

// waysSharing is n for a peer that gets one request of every n.
func (r *run) waysSharing(peer int) int {
	urls := len(r.plan.URLs)
	switch {
	case r.plan.BaselineURL == "":
		return urls
	case peer == urls:
		return 2
	}
	return 2 * urls
}
