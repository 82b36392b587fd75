package analysis

import (
	"context"
	"iter"
	"math"
	"slices"

	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// roundingMS covers the rounding of times to microseconds, which could make a request overlap the one that it follows.
const roundingMS = 0.002

// flight is when requests started and ended, each in rising order. It is never empty.
type flight struct {
	starts, ends []float64
	busyMS       float64
}

func (s selection) flight() flight {
	f := flight{starts: s.room(), ends: s.room()}
	for r := range s.requests() {
		f.starts, f.ends = append(f.starts, r.StartMS), append(f.ends, r.EndMS())
		f.busyMS += r.e2e
	}
	slices.Sort(f.starts)
	slices.Sort(f.ends)
	return f
}

func (f flight) lastStart() float64 { return f.starts[len(f.starts)-1] }

func (f flight) durationMS() float64 { return f.ends[len(f.ends)-1] - f.starts[0] }

// levels yields each start's time, and the number of requests in flight just after it.
func (f flight) levels() iter.Seq2[float64, int] {
	return func(yield func(float64, int) bool) {
		ended := 0
		for i, start := range f.starts {
			for ended < i && f.ends[ended] <= start+roundingMS {
				ended++
			}
			if !yield(start, i+1-ended) {
				return
			}
		}
	}
}

func (f flight) load() summary.Load {
	load := summary.Load{
		SentPerS:        ratio(len(f.starts)-1, (f.lastStart()-f.starts[0])/1e3),
		MeanConcurrency: ratio(f.busyMS, f.durationMS()),
	}
	for _, level := range f.levels() {
		load.PeakConcurrency = max(load.PeakConcurrency, level)
	}
	return load
}

// fullLoad is the span from the end of every folder's ramp to the first one's drain. Runs that took turns have none.
func (a *Analysis) fullLoad(f flight) (from, to float64) {
	from, to = f.starts[0], f.lastStart()
	for _, s := range a.sources {
		if !s.empty() {
			from, to = max(from, s.shiftMS), min(to, s.drainMS())
		}
	}
	return from + timings.MS(a.Plan.Ramp), to
}

// plateau is the part of the full load from when the requests in flight reach their mean level, and their queue has built up.
// There is none unless requests were ending while others still started.
func (a *Analysis) plateau() *summary.Plateau {
	e2e := a.Summary.Client.E2EMS
	if e2e == nil || len(a.Plan.Stages)+len(a.Summary.Stages) > 0 || a.Plan.Batch > 0 {
		return nil
	}
	f := a.measured.flight()
	from, to := a.fullLoad(f)
	if from >= to || f.ends[0] > to+roundingMS {
		return nil
	}
	mean := a.within(from, to).busyMS / (to - from)
	for start, level := range f.levels() {
		if start >= from && float64(level) >= mean-1e-6 {
			from = start
			break
		}
	}
	from += a.measured.queueingMS(from)
	work, seconds := a.within(from, to), (to-from)/1e3
	// A window much shorter than a request holds only scraps of them, which says little about a rate.
	if work.requests == 0 || to-from < e2e.Mean/2 {
		return nil
	}
	// A backlog that keeps growing is no plateau, and its waiting requests would be credited as work.
	half := (to - from) / 2
	if growth := (work.busyMS - 2*a.within(from, from+half).busyMS) / half; growth > max(1, work.requests/20) {
		return nil
	}
	return &summary.Plateau{
		StartS: tidy((from - f.starts[0]) / 1e3), DurationS: tidy(seconds),
		Throughput:      throughput(work.requests, work.input, work.output, seconds),
		MeanConcurrency: tidy(work.busyMS / (to - from)),
	}
}

// queueingMS is how far apart the first outputs lie of the successes in flight at a time. A load that starts on an idle
// server takes that long to build its queue. Until then more requests count as half done than the server can work on.
func (s selection) queueingMS(at float64) float64 {
	shortest, longest := math.Inf(1), 0.0
	for r := range s.requests() {
		if r.Succeeded && r.StartMS <= at && r.EndMS() > at && !math.IsNaN(r.ttft) {
			shortest, longest = min(shortest, r.ttft), max(longest, r.ttft)
		}
	}
	return max(0, longest-shortest)
}

type work struct{ requests, input, output, busyMS float64 }

// within credits each success by the share of its time that lies in a window. What a stream waited for its
// first output beyond the quickest one is left out of that time, or a growing queue would count as work.
func (a *Analysis) within(from, to float64) work {
	var w work
	for r := range a.Requests() {
		inside := func(start float64) float64 { return max(0, min(to, r.EndMS())-max(from, start)) }
		w.busyMS += inside(r.StartMS)
		waited := 0.0
		if r.Succeeded && r.later > 0 {
			waited = r.ttft - a.Summary.Client.TTFTMS.Min
		}
		if worked := inside(r.StartMS + waited); r.Succeeded && worked > 0 {
			share := min(1, worked/(r.e2e-waited))
			w.requests += share
			w.input += share * float64(r.input)
			w.output += share * float64(r.output)
		}
	}
	return w
}

// PeakOutput is the most output tokens that arrived in one whole second of the run, or nil if none did.
// A request's tokens are shared evenly among its events.
func (a *Analysis) PeakOutput(ctx context.Context) (*float64, error) {
	bySecond, peak := map[int]float64{}, 0.0
	err := a.records(ctx, func(r *record.Request) {
		if r.Outcome != record.Succeeded {
			return
		}
		for _, ms := range r.EventsMS {
			second := int((r.StartMS + ms) / 1e3)
			bySecond[second] += float64(r.Tokens.Output) / float64(len(r.EventsMS))
			peak = max(peak, bySecond[second])
		}
	})
	if peak == 0 {
		return nil, err
	}
	return new(tidy(peak)), err
}
