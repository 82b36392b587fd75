// Package handover is where the prefill and the decode of one request meet, in one process or across two.
//
// Prefill opens a room under a key, and leaves its timings there when it ends. Decode claims the room, waits for them,
// and releases it once it has fetched the prompt. Only then, or when nobody has claimed it in time, are prefill's blocks freed.
package handover

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// mostRooms bounds the memory of prefills that nobody claims.
const mostRooms = 1 << 16

// ErrFull refuses a room beyond mostRooms.
var ErrFull = fmt.Errorf("%d prefills already wait for their decode", mostRooms)

var errAbandoned = errors.New("its prefill was refused, was cancelled or failed")

// Prefill is what a finished prefill tells its decode. Its times count from its own arrival.
type Prefill struct {
	Replica       string        `json:"replica"`
	Queue         time.Duration `json:"queue_ns"`
	End           time.Duration `json:"end_ns"`
	ExpectedQueue time.Duration `json:"expected_queue_ns"`
	ExpectedEnd   time.Duration `json:"expected_end_ns"`
	CachedTokens  int           `json:"cached_tokens"`
}

// Claim is a decode's hold on a finished prefill.
type Claim struct {
	Prefill Prefill `json:"prefill"`
	// Age is how long ago the prefill ended. Unlike an instant, it means the same on another machine.
	Age time.Duration `json:"age_ns"`
	// Release frees the prefill's blocks. It may be called more than once.
	Release func() `json:"-"`
}

// Desk holds the rooms of all replicas in a process.
type Desk struct {
	// ID tells this process from others.
	ID string
	// HasPrefill says that a replica of this process has the role prefill.
	HasPrefill atomic.Bool

	mu    sync.Mutex
	rooms map[string]*Room
}

// NewDesk returns a desk without rooms.
func NewDesk() *Desk { return &Desk{ID: rand.Text(), rooms: map[string]*Room{}} }

// Room is one request's meeting place. Either side can be there first. The desk's lock guards it.
type Room struct {
	desk *Desk
	key  string
	// Each of these is closed once its step has happened.
	opened, claimed, ended chan struct{}

	prefill Prefill
	failure error
	endedAt time.Time
	free    func(expired bool)
	lease   *time.Timer
}

func happened(step chan struct{}) bool {
	select {
	case <-step:
		return true
	default:
		return false
	}
}

func (d *Desk) add(key string) (*Room, error) {
	if len(d.rooms) >= mostRooms {
		return nil, ErrFull
	}
	r := &Room{desk: d, key: key, opened: make(chan struct{}), claimed: make(chan struct{}), ended: make(chan struct{})}
	d.rooms[key] = r
	return r, nil
}

// Open begins a prefill, which must be ended with End or Abandon. A key that is used again means the newer prefill.
// free, unless it is nil, is called once the blocks are no longer needed, which can be before the prefill ends.
func (d *Desk) Open(key string, free func(expired bool)) (*Room, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	r := d.rooms[key]
	if r == nil || happened(r.opened) {
		var err error
		r, err = d.add(key)
		if err != nil {
			return nil, err
		}
	}
	r.free = free
	close(r.opened)
	return r, nil
}

// End leaves a prefill's timings for its decode, which has the time of the lease to claim them.
func (r *Room) End(prefill Prefill, lease time.Duration) { r.end(prefill, nil, lease) }

// Abandon tells the decode that there is nothing to fetch. It does nothing after End.
func (r *Room) Abandon(lease time.Duration) { r.end(Prefill{}, errAbandoned, lease) }

func (r *Room) end(prefill Prefill, failure error, lease time.Duration) {
	r.desk.mu.Lock()
	defer r.desk.mu.Unlock()
	if happened(r.ended) {
		return
	}
	r.prefill, r.failure, r.endedAt = prefill, failure, time.Now()
	close(r.ended)
	if !happened(r.claimed) {
		r.lease = time.AfterFunc(lease, func() { r.vacate(failure == nil) })
	}
}

func (r *Room) vacate(expired bool) {
	d := r.desk
	d.mu.Lock()
	if d.rooms[r.key] == r {
		delete(d.rooms, r.key)
	}
	free := r.free
	r.free = nil
	d.mu.Unlock()
	if free != nil {
		free(expired)
	}
}

// AwaitClaim waits until the decode has turned up.
func (r *Room) AwaitClaim(ctx context.Context, patience time.Duration) error {
	return await(ctx, r.claimed, patience, "decode")
}

func await(ctx context.Context, step chan struct{}, patience time.Duration, peer string) error {
	if happened(step) {
		return nil
	}
	select {
	case <-step:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(patience):
		return fmt.Errorf("its %s did not turn up within %v (--transfer-timeout)", peer, patience)
	}
}

// Claim waits for the end of the prefill under a key. Patience bounds only the wait for it to turn up,
// so that a long queue is not taken for a missing peer. With none, the prefill must have ended already.
func (d *Desk) Claim(ctx context.Context, key string, patience time.Duration) (Claim, error) {
	r, err := d.enter(key, patience > 0)
	if err != nil {
		return Claim{}, err
	}
	release := func() { r.vacate(false) }
	if err := r.awaitEnd(ctx, patience); err != nil {
		release()
		return Claim{}, err
	}
	return Claim{Prefill: r.prefill, Age: time.Since(r.endedAt), Release: release}, nil
}

func (d *Desk) enter(key string, mayWait bool) (*Room, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	r := d.rooms[key]
	switch {
	case !mayWait && (r == nil || !happened(r.ended)):
		return nil, errors.New("the prefill replica does not hold its blocks: they were fetched already, or have expired (--transfer-timeout)")
	case r == nil:
		var err error
		r, err = d.add(key)
		if err != nil {
			return nil, err
		}
	case happened(r.claimed):
		return nil, errors.New("another decode has claimed its prefill")
	case r.lease != nil:
		r.lease.Stop()
	}
	close(r.claimed)
	return r, nil
}

func (r *Room) awaitEnd(ctx context.Context, patience time.Duration) error {
	if err := await(ctx, r.opened, patience, "prefill"); err != nil {
		return err
	}
	select {
	case <-r.ended:
		return r.failure
	case <-ctx.Done():
		return ctx.Err()
	}
}
