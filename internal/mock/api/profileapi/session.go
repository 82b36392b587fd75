package profileapi

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/inferpace/inferpace/internal/mock/engine"
	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/mock/relay"
)

// maxBacklog bounds the steps that wait for the recorder.
const maxBacklog = 1 << 18

// session is one profile, from its start until its files are written.
type session struct {
	dialect dialect
	// finish stops recording and writes the files, once. Every caller waits for that.
	finish func() error

	// steps carries the engine's steps to the recorder, off the pacer.
	steps    *relay.Queue[step]
	recorder *recorder
	over     atomic.Bool
}

func startSession(svc *generate.Service, asked request, to folder) *session {
	s := &session{dialect: asked.dialect, recorder: newRecorder(asked)}
	s.steps = relay.New(maxBacklog, s.record)
	started := time.Now()
	// A short profile can finish before ObserveSteps has returned, so its stop comes by a channel.
	stops := make(chan func(), 1)
	s.finish = sync.OnceValue(func() error {
		stopObserving := <-stops
		stopObserving()
		s.steps.Flush()
		s.over.Store(true)
		if dropped := s.steps.Dropped(); dropped > 0 {
			svc.Log().Warn("the profile fell behind the engine, and its trace may lack steps", "dropped", dropped)
		}
		err := s.write(to, started)
		if err != nil {
			svc.Log().Error("cannot write the trace", "error", err)
		}
		return err
	})
	stops <- svc.ObserveSteps(func(start time.Time, planned engine.Step) {
		s.steps.Put(newStep(start, planned))
	})
	return s
}

// record finishes a complete profile on another goroutine, because finish waits for record to return.
func (s *session) record(next step) {
	if s.over.Load() {
		return
	}
	complete := s.recorder.add(next)
	if complete {
		s.over.Store(true)
		go s.finish() //nolint:errcheck // it logs its error, and keeps it for a stop
	}
}

// isOver takes account of every step that the engine has made so far.
func (s *session) isOver() bool {
	s.steps.Flush()
	return s.over.Load()
}

// write names the files as the real servers do. A stage that never ran has none.
func (s *session) write(to folder, started time.Time) error {
	name := fmt.Sprintf("%d.%06d", started.Unix(), started.Nanosecond()/1000)
	if prefix := s.recorder.prefix; prefix != "" {
		name = prefix + "-" + name
	}
	if s.dialect == vllm {
		name += "-rank-0"
	} else {
		name += "-TP-0"
	}
	if s.recorder.stages == nil {
		if s.dialect == vllm {
			name += ".pt"
		}
		return to.write(name+".trace.json.gz", s.recorder.steps[""])
	}
	var err error
	for stage, steps := range s.recorder.steps {
		mark := map[string]string{prefill: "-EXTEND", decode: "-DECODE"}[stage]
		err = errors.Join(err, to.write(name+mark+".trace.json.gz", steps))
	}
	return err
}
