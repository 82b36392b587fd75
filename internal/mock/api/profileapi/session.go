package profileapi

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/inferpace/inferpace/internal/mock/engine"
	"github.com/inferpace/inferpace/internal/mock/generate"
)

// session is one profile, from its start until its files are written.
type session struct {
	dialect dialect
	// finish stops recording and writes the files, once. Every caller waits for that.
	finish func() error

	mu       sync.Mutex
	recorder *recorder
	over     bool
}

func startSession(svc *generate.Service, asked request, to folder) *session {
	s := &session{dialect: asked.dialect, recorder: newRecorder(asked)}
	started := time.Now()
	observing := make(chan func(), 1)
	s.finish = sync.OnceValue(func() error {
		s.end()
		(<-observing)()
		err := s.write(to, started)
		if err != nil {
			svc.Log().Error("cannot write the trace", "error", err)
		}
		return err
	})
	observing <- svc.ObserveSteps(s.observe)
	return s
}

// observe runs on the pacer, and so leaves the writing to another goroutine.
func (s *session) observe(start time.Time, planned engine.Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.over && s.recorder.add(start, planned) {
		s.over = true
		go s.finish() //nolint:errcheck // it logs its error, and keeps it for a stop
	}
}

func (s *session) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.over = true
}

func (s *session) isOver() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.over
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
