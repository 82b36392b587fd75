package engine

import (
	"errors"
	"testing"

	"github.com/inferpace/inferpace/mockserver/config"
)

func oneSlot(c *config.Timing) { c.MaxNumSeqs = 1 }

func TestTheQueueIsFirstComeFirstServed(t *testing.T) {
	r := newRig(t, oneSlot)
	r.send(Sequence{OutputTokens: 3})
	second, third := r.send(Sequence{OutputTokens: 2}), r.send(Sequence{OutputTokens: 1})
	if stats := r.Stats(); stats.Running != 1 || stats.Waiting != 2 {
		t.Errorf("%+v", stats)
	}
	r.expect(Admitted, second, 30*ms)
	r.expect(Admitted, third, 50*ms)
}

func TestAdmissionIsArrivalButNeverBeforeTheSlotWasFreed(t *testing.T) {
	r := newRig(t, func(c *config.Timing) { c.MaxNumSeqs = 3 })
	r.send(Sequence{OutputTokens: 1})
	r.send(Sequence{OutputTokens: 2})
	r.until(25 * ms)
	late := Sequence{Arrival: 5 * ms, OutputTokens: 9}
	unused, freedFirst, freedLast := r.send(late), r.send(late), r.send(late)
	r.expect(Admitted, unused, 5*ms)
	r.expect(Admitted, freedFirst, 10*ms)
	r.expect(Admitted, freedLast, 20*ms)
}

func TestCancellingFreesThePlaceAtOnce(t *testing.T) {
	for _, batching := range []bool{false, true} {
		r := newRig(t, func(c *config.Timing) { c.MaxNumSeqs, c.Batching = 1, batching })
		running, waiting, next := r.send(Sequence{OutputTokens: 6000}), r.send(Sequence{OutputTokens: 1}), r.send(Sequence{OutputTokens: 1})
		r.until(15 * ms)
		r.Cancel(r.now, waiting)
		r.Cancel(r.now, running)
		r.Cancel(r.now, running)
		r.expect(Admitted, next, 15*ms)
		r.expect(Admitted, waiting)
		r.expect(Produced, running, 10*ms)
	}
}

func TestAFullQueueRefusesWholeRequests(t *testing.T) {
	for limit := range 3 {
		r := newRig(t, func(c *config.Timing) { c.MaxNumSeqs, c.MaxQueue = 1, &limit })
		accepted := 0
		for range 10 {
			group := r.choices(4, Sequence{OutputTokens: 1})
			if err := r.Submit(0, group); err == nil {
				accepted++
			} else if !errors.Is(err, ErrQueueFull) {
				t.Fatal(err)
			}
		}
		r.drain()
		if accepted != 1+limit || len(r.events) != accepted*4*2 {
			t.Errorf("queue of %d: %d requests accepted, with %d events", limit, accepted, len(r.events))
		}
	}
}

func TestOnlyARequestThatNeverStartedExpires(t *testing.T) {
	r := newRig(t, func(c *config.Timing) { c.MaxNumSeqs, c.QueueTimeout = 1, 25*ms })
	r.send(Sequence{OutputTokens: 1})
	started, expired := r.choices(2, Sequence{OutputTokens: 5}), r.choices(2, Sequence{OutputTokens: 1})
	if err := errors.Join(r.Submit(0, started), r.Submit(0, expired)); err != nil {
		t.Fatal(err)
	}
	r.expect(Admitted, started[1], 60*ms)
	r.expect(Expired, expired[0], 25*ms)
	r.expect(Expired, expired[1])
	r.expect(Admitted, expired[1])
}

func TestMoreSlotsAdmitAtOnce(t *testing.T) {
	r := newRig(t, oneSlot)
	r.send(Sequence{OutputTokens: 100})
	waiting := r.send(Sequence{OutputTokens: 1})
	r.until(35 * ms)
	if err := r.reconfigure(func(c *config.Timing) { c.MaxNumSeqs, c.KVBlocks = 2, 9 }); err == nil || r.Stats().Waiting != 1 {
		t.Fatalf("a new pool size gave %v and %+v, want the whole change refused", err, r.Stats())
	}
	if err := r.reconfigure(func(c *config.Timing) { c.MaxNumSeqs = 2 }); err != nil {
		t.Fatal(err)
	}
	r.expect(Admitted, waiting, 35*ms)
}

func TestAtAFixedRateThePoolIsReservedAhead(t *testing.T) {
	r := newRig(t, func(c *config.Timing) { c.KVBlocks = 3 })
	if err := r.Submit(0, r.choices(1, Sequence{PromptTokens: 40, OutputTokens: 9})); !errors.Is(err, ErrTooLarge) {
		t.Errorf("49 tokens in 48: %v", err)
	}
	r.send(Sequence{PromptTokens: 1, OutputTokens: 20})
	r.expect(Admitted, r.send(Sequence{PromptTokens: 1, OutputTokens: 20}), 200*ms)
}
