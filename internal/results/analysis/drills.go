package analysis

import (
	"iter"
	"strings"

	"github.com/inferpace/inferpace/internal/results/drills"
	"github.com/inferpace/inferpace/internal/spec/gate"
)

// DrillSpans lists every time that a replica was broken on purpose.
func (a *Analysis) DrillSpans() []*drills.Span { return a.drills.Spans() }

// readDrills needs the folders' clocks to have been aligned.
func (a *Analysis) readDrills() error {
	for _, s := range a.sources {
		run := drills.Run{Folder: s.Folder, ShiftMS: s.shiftMS}
		if !s.empty() {
			run.FromMS, run.ToMS = s.firstMS+s.shiftMS, s.lastMS+s.shiftMS
		}
		if err := a.drills.Add(run); err != nil {
			return err
		}
	}
	return nil
}

// inDrillPhase turns a figure such as "drills.0.during.ttft.p99" into the client's own, and the requests that it is taken over.
func (a *Analysis) inDrillPhase(f gate.Figure) (name string, requests iter.Seq[*Request], ok bool) {
	parts := strings.SplitN(f.Name, ".", 4)
	if len(parts) < 4 || parts[0] != "drills" {
		return "", nil, false
	}
	return "client." + parts[3], func(yield func(*Request) bool) {
		for r := range a.Requests() {
			if a.drills.InPhase(f.Item(), parts[2], r.StartMS, r.EndMS()) && !yield(r) {
				return
			}
		}
	}, true
}
