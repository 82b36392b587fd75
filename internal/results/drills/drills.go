// Package drills works out what came of breaking a replica on purpose: what the client lost, and how fast the gateway reacted.
package drills

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/spec/drill"
	"github.com/inferpace/inferpace/loadtest/record"
)

// Drills holds those of one or more runs. Its zero value has none.
type Drills struct {
	// planned are in the plan's order. unplanned were started through the admin API.
	planned, unplanned []*entry
	spans              []*Span
}

// entry is one drill of the summary. It has a span for each run in which it took place.
type entry struct {
	kind, replica string
	// text is empty unless a plan holds the drill.
	text  string
	spans []*Span
	// missed says that a run planned it, and has no record of it.
	missed bool
}

// Span is one time that a drill took place. Its times are on the merged clock.
type Span struct {
	Kind, Replica  string
	StartMS, EndMS float64
	// ClosedMS is when the replica closed its ports, or EndMS if it did not.
	ClosedMS float64

	record record.Drill
	// fromMS and toMS bound the span's neighbourhood: its own run, short of the drills before and after it.
	fromMS, toMS float64
	runEndMS     float64
}

// Run is one folder, and where its requests lie on the merged clock.
type Run struct {
	*record.Folder
	ShiftMS, FromMS, ToMS float64
}

// Add reads the drills of a run.
func (d *Drills) Add(run Run) error {
	replicas, err := run.Replicas()
	if err != nil {
		return err
	}
	planned := d.plan(run.Run.Plan.Drills, replicas)
	seen := map[*entry]bool{}
	for _, replica := range replicas {
		for _, one := range replica.Drills {
			span := newSpan(one, replica.Name, run)
			if !(span.StartMS <= span.ClosedMS && span.ClosedMS <= span.EndMS) {
				return fmt.Errorf("%s in %s is damaged: the times of a drill are out of order", record.ReplicasFile, run.Dir)
			}
			owner := &entry{kind: one.Kind, replica: replica.Name}
			if place, ok := drill.PlaceOf(one.ID); ok && place < len(planned) {
				owner = planned[place]
			}
			seen[owner] = true
			d.addSpan(owner, span)
		}
	}
	for _, e := range planned {
		e.missed = e.missed || !seen[e]
	}
	return nil
}

// plan returns the entry of each of a plan's drills. Runs that planned the same one share it.
func (d *Drills) plan(texts []string, replicas []record.Replica) []*entry {
	var entries []*entry
	for _, text := range texts {
		i := slices.IndexFunc(d.planned, func(e *entry) bool { return e.text == text && !slices.Contains(entries, e) })
		if i >= 0 {
			entries = append(entries, d.planned[i])
			continue
		}
		asked, _ := drill.Parse(text) // a later release's may not parse, and takes its kind from its record
		e := &entry{kind: asked.Kind, text: text}
		if number := settings.ValueOr(asked.Replica, 0); number < len(replicas) {
			e.replica = replicas[number].Name
		}
		d.planned = append(d.planned, e)
		entries = append(entries, e)
	}
	return entries
}

func newSpan(one record.Drill, replica string, run Run) *Span {
	s := &Span{Kind: one.Kind, Replica: replica, StartMS: one.StartMS + run.ShiftMS, record: one, fromMS: run.FromMS, toMS: run.ToMS}
	s.EndMS = max(s.StartMS, run.ToMS)
	if one.EndMS != nil {
		s.EndMS = *one.EndMS + run.ShiftMS
	}
	s.ClosedMS = s.EndMS
	if one.ClosedMS != nil {
		s.ClosedMS = *one.ClosedMS + run.ShiftMS
	}
	if run.Run.Plan.Shard.Count > 1 {
		s.fromMS, s.toMS = math.Inf(-1), math.Inf(1)
	}
	s.runEndMS = s.toMS
	return s
}

// addSpan passes over a span that another shard has told of.
func (d *Drills) addSpan(owner *entry, span *Span) {
	same := func(other *Span) bool { return other.record.ID == span.record.ID && other.Replica == span.Replica }
	if slices.ContainsFunc(d.spans, same) {
		return
	}
	for _, other := range d.spans {
		other.stopShortOf(span)
		span.stopShortOf(other)
	}
	d.spans = append(d.spans, span)
	owner.kind, owner.replica = span.Kind, span.Replica
	owner.spans = append(owner.spans, span)
	if owner.text == "" {
		d.unplanned = append(d.unplanned, owner)
		slices.SortStableFunc(d.unplanned, func(a, b *entry) int { return cmp.Compare(a.spans[0].StartMS, b.spans[0].StartMS) })
	}
}

func (s *Span) stopShortOf(other *Span) {
	if other.EndMS <= s.StartMS {
		s.fromMS = max(s.fromMS, other.EndMS)
	}
	if other.StartMS >= s.EndMS {
		s.toMS = min(s.toMS, other.StartMS)
	}
}

func (d *Drills) entries() []*entry { return slices.Concat(d.planned, d.unplanned) }

// Spans lists every time that a drill took place.
func (d *Drills) Spans() []*Span { return d.spans }

// The phases of a drill, as summary.json names them.
const (
	before = "before"
	during = "during"
	after  = "after"
)

// InPhase says whether a request belongs to a phase of the drill at a place in the summary.
func (d *Drills) InPhase(place int, phase string, startMS, endMS float64) bool {
	entries := d.entries()
	return place < len(entries) && entries[place].inPhase(phase, startMS, endMS)
}

func (e *entry) inPhase(phase string, startMS, endMS float64) bool {
	return slices.ContainsFunc(e.spans, func(s *Span) bool { return s.phaseOf(startMS, endMS) == phase })
}

// phaseOf is empty for a request that is of another run, or that another drill touched.
func (s *Span) phaseOf(startMS, endMS float64) string {
	// The bounds of a run are those of its own requests, added up in another order.
	const roundingMS = 1e-3
	switch {
	case startMS <= s.EndMS && endMS >= s.StartMS:
		return during
	case startMS < s.fromMS-roundingMS || endMS > s.toMS+roundingMS:
		return ""
	case endMS < s.StartMS:
		return before
	default:
		return after
	}
}
