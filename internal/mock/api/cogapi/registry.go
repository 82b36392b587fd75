package cogapi

import (
	"strconv"
	"sync"
	"time"

	"github.com/inferpace/inferpace/mockserver/config"
)

// backgroundBodies is how many requests of the largest size the background may hold, in bytes.
const backgroundBodies = 4

// registry holds the predictions that have not ended. Like Cog, it keeps none after that.
type registry struct {
	mu     sync.Mutex
	byID   map[string]*prediction
	lastID uint64
	// background and backgroundBytes count the predictions that no connection bounds.
	background      int
	backgroundBytes int64
}

func newRegistry() *registry {
	return &registry{byID: map[string]*prediction{}, lastID: uint64(time.Now().UnixNano())}
}

// add gives p a slot and an id, or returns the earlier prediction that has its id.
func (r *registry) add(p *prediction, slots int, cfg config.Config) (earlier *prediction, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.byID[p.id] != nil:
		return r.byID[p.id], nil
	case len(r.byID) >= slots:
		return nil, busy("At capacity - all prediction slots busy")
	case p.backgroundBytes == 0:
	case r.background >= cfg.Cog.MaxBackground, (r.backgroundBytes+p.backgroundBytes)/backgroundBodies > cfg.MaxBodyBytes:
		return nil, busy("At capacity - too many predictions in the background (--cog-max-background, --max-body-bytes)")
	default:
		r.background++
		r.backgroundBytes += p.backgroundBytes
	}
	for p.id == "" || r.byID[p.id] != nil {
		r.lastID++
		p.id = "pred_" + strconv.FormatUint(r.lastID, 16)
	}
	r.byID[p.id], p.onEnd = p, r.remove
	return nil, nil
}

func (r *registry) remove(p *prediction) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byID, p.id)
}

func (r *registry) leaveBackground(p *prediction) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p.backgroundBytes > 0 {
		r.background--
		r.backgroundBytes -= p.backgroundBytes
	}
}

func (r *registry) find(id string) *prediction {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byID[id]
}

func (r *registry) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.byID)
}
