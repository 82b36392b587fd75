// Package drills breaks a replica on purpose, and mends it again. Each kind of drill is one file.
package drills

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/spec/drill"
	"github.com/inferpace/inferpace/internal/wire/attempts"
)

// mostKept bounds the list of drills. The oldest that has ended makes room.
const mostKept = 256

// A kind makes a replica misbehave. It calls run.begin once that has taken effect, and has undone it when it returns.
type kind func(*run) error

func kindOf(d drill.Drill) kind {
	if d.Fault != nil {
		return inject
	}
	return map[string]kind{drill.Down: down, drill.Drain: drain, drill.Unready: unready, drill.Hang: hang, drill.Slow: slow}[d.Kind]
}

// Ports are those on which a replica serves. The admin port is not among them.
type Ports interface {
	// Cut resets every connection and closes the ports, until restore is called.
	Cut() (restore func() error)
}

// Runner runs the drills of one replica. They may overlap.
type Runner struct {
	service *generate.Service
	ports   Ports

	mu   sync.Mutex
	runs []*run
}

// run is one drill, from when it is asked for.
type run struct {
	drill.Drill
	*Runner
	// over ends when the drill is to end, which stop brings about.
	over context.Context
	stop context.CancelFunc
	// begun is closed once the drill has taken effect, and ended once it has been undone.
	begun, ended chan struct{}
	// state is under the runner's lock.
	state attempts.Drill
}

// NewRunner returns a runner whose drills end with the service at the latest.
func NewRunner(service *generate.Service, ports Ports) *Runner {
	return &Runner{service: service, ports: ports}
}

// Start starts a drill after its At. One that starts at once has taken effect when Start returns. An empty id gets a fresh one.
func (r *Runner) Start(id string, d drill.Drill) (attempts.Drill, error) {
	if id == "" {
		id = rand.Text()
	}
	one := &run{Drill: d, Runner: r, begun: make(chan struct{}), ended: make(chan struct{}), state: attempts.Drill{ID: id, Kind: d.Kind}}
	one.over, one.stop = context.WithCancel(r.service.Closed())
	if err := r.add(one); err != nil {
		one.stop()
		return attempts.Drill{}, err
	}
	go one.perform()
	if d.At == 0 {
		select {
		case <-one.begun:
		case <-one.ended:
		}
	}
	return one.read(), nil
}

func (r *Runner) add(one *run) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.ContainsFunc(r.runs, func(other *run) bool { return other.state.ID == one.state.ID }) {
		return fmt.Errorf("a drill is called %q already", one.state.ID)
	}
	if len(r.runs) == mostKept {
		oldest := slices.IndexFunc(r.runs, func(other *run) bool { return !other.state.Ended.IsZero() })
		if oldest < 0 {
			return fmt.Errorf("%d drills have yet to end, which is the limit", mostKept)
		}
		r.runs = slices.Delete(r.runs, oldest, oldest+1)
	}
	r.runs = append(r.runs, one)
	return nil
}

// List returns the drills in the order in which they were asked for.
func (r *Runner) List() []attempts.Drill {
	r.mu.Lock()
	defer r.mu.Unlock()
	list := make([]attempts.Drill, len(r.runs))
	for i, one := range r.runs {
		list[i] = one.state
	}
	return list
}

// ErrUnknown says that no drill has an id.
var ErrUnknown = errors.New("no drill has this id")

// Await returns once a drill has ended. The end of ctx ends the drill.
func (r *Runner) Await(ctx context.Context, id string) (attempts.Drill, error) {
	r.mu.Lock()
	runs := slices.Clone(r.runs)
	r.mu.Unlock()
	for _, one := range runs {
		if one.read().ID == id {
			release := context.AfterFunc(ctx, one.stop)
			<-one.ended
			release()
			return one.read(), nil
		}
	}
	return attempts.Drill{}, ErrUnknown
}

// End ends a drill, or calls off one that has yet to start. It returns once the replica is mended.
func (r *Runner) End(id string) (attempts.Drill, error) {
	now, end := context.WithCancel(context.Background())
	end()
	return r.Await(now, id)
}

func (r *run) perform() {
	defer close(r.ended)
	defer r.stop()
	var err error
	select {
	case <-time.After(r.At):
		err = kindOf(r.Drill)(r)
	case <-r.over.Done():
	}
	r.mark(&r.state.Ended)
	if err == nil {
		r.service.Log().Info("drill ended", "kind", r.Kind)
		return
	}
	r.service.Log().Error("drill ended, and the replica is not back", "kind", r.Kind, "error", err)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state.Error = err.Error()
}

// begin says that the drill has taken effect. Its length counts from here.
func (r *run) begin() {
	r.mark(&r.state.Started)
	if r.For != nil {
		timer := time.AfterFunc(*r.For, r.stop)
		context.AfterFunc(r.over, func() { timer.Stop() })
	}
	close(r.begun)
	r.service.Log().Info("drill began", "drill", r.Action)
}

// last is the whole of a kind that only holds a change, which undo takes back.
func (r *run) last(undo func()) error {
	r.begin()
	<-r.over.Done()
	// The first request after the drill may come before undo has returned.
	r.mark(&r.state.Ended)
	undo()
	return nil
}

// mark sets one of the state's times to now, unless it is set.
func (r *run) mark(at *time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if at.IsZero() {
		*at = time.Now()
	}
}

func (r *run) read() attempts.Drill {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state
}
