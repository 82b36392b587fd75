package crosscheck

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/inferpace/inferpace/loadtest/record"
)

// page is one tester's readings of one URL, in order.
type page struct {
	url     string
	samples []record.Sample
	// broken says that the readings are not all of one process.
	broken bool
}

func (p *page) first() *record.ServerReading { return p.samples[0].Server }
func (p *page) last() *record.ServerReading  { return p.samples[len(p.samples)-1].Server }

// blank takes every figure out of the readings, and so out of the means, the peaks and the charts.
func (p *page) blank() {
	p.broken = true
	for _, sample := range p.samples {
		r := sample.Server
		*r = record.ServerReading{URL: r.URL, Source: r.Source, Mock: r.Mock}
	}
}

const severalProcesses = "The URL probably leads to a balancer or a router, so its figures are left out. Name each replica with a --metrics-url of its own."

// checkProcesses sets each reading against the process that gave the last one.
func checkProcesses(f *Findings, testers []*tester) {
	// Shards run at the same time, so one URL should give them all one process.
	seenByShards := map[string][]*page{}
	for _, t := range testers {
		for _, p := range t.pages {
			p.checkProcess(f, t.run.StartedAt)
			if t.run.Plan.Shard.Count > 1 && !p.broken {
				key := fmt.Sprint(p.url, t.run.Plan.StartAt.Unix())
				seenByShards[key] = append(seenByShards[key], p)
			}
		}
	}
	for _, t := range testers {
		for _, p := range t.pages {
			checkShards(f, p, seenByShards[fmt.Sprint(p.url, t.run.Plan.StartAt.Unix())])
		}
	}
}

func checkShards(f *Findings, p *page, same []*page) {
	i := slices.IndexFunc(same, func(other *page) bool { return otherProcess(p.first(), other.first()) })
	if i < 0 {
		return
	}
	f.warn("%s answered the shards from different processes, which started at %.2f and %.2f. %s",
		p.url, *p.first().ProcessStart, *same[i].first().ProcessStart, severalProcesses)
	for _, other := range same {
		other.blank()
	}
}

func (p *page) checkProcess(f *Findings, runStart time.Time) {
	var changes []int
	for i := 1; i < len(p.samples); i++ {
		if interrupted(p.samples[i-1].Server, p.samples[i].Server) {
			changes = append(changes, i)
		}
	}
	if len(changes) == 0 {
		return
	}
	p.broken = true
	i := slices.IndexFunc(changes, func(i int) bool { return !p.looksRestarted(i, runStart) })
	if i < 0 {
		f.note("server_restarted", "The server at %s restarted during the run. Its metrics lack what it did just before that.", p.url)
		return
	}
	before, after := p.samples[changes[i]-1].Server, p.samples[changes[i]].Server
	if otherProcess(before, after) {
		f.warn("%s was answered by several processes: one started at %.2f, and the next at %.2f. %s",
			p.url, *before.ProcessStart, *after.ProcessStart, severalProcesses)
	} else {
		from, to := fallenCounter(before, after)
		f.warn("%s was answered by several processes: a counter fell from %.0f to %.0f. %s", p.url, from, to, severalProcesses)
	}
	p.blank()
}

// looksRestarted says whether reading i is of a new process, and not of one that ran beside the last.
func (p *page) looksRestarted(i int, runStart time.Time) bool {
	before, after := p.samples[i-1].Server, p.samples[i].Server
	if otherProcess(before, after) {
		startedMeanwhile := *after.ProcessStart > float64(runStart.UnixMilli())/1e3
		cameBack := slices.ContainsFunc(p.samples[i:], func(s record.Sample) bool {
			return s.Server.ProcessStart != nil && !otherProcess(before, s.Server)
		})
		return startedMeanwhile && !cameBack && progress(after) <= progress(before)
	}
	// A new process counts from nothing, and does not regain the old count in one leap.
	if progress(after) > progress(before)/2 {
		return false
	}
	for j := i + 1; j < len(p.samples); j++ {
		if progress(p.samples[j].Server)-progress(p.samples[j-1].Server) >= progress(before)-progress(after) {
			return false
		}
	}
	return true
}

// A process's start is worked out from the machine's boot time, which is in whole seconds and can move by one.
const btimeSeconds = 1

func otherProcess(a, b *record.ServerReading) bool {
	if a.ProcessStart == nil || b.ProcessStart == nil {
		return false
	}
	apart := math.Abs(*a.ProcessStart - *b.ProcessStart)
	return apart > 1e-3 && math.Abs(apart-btimeSeconds) > 1e-3
}

// interrupted says whether a reading's totals do not go on from those of the reading before.
func interrupted(before, after *record.ServerReading) bool {
	from, to := fallenCounter(before, after)
	return to < from || otherProcess(before, after)
}

// counters lists what only grows in one process. An entry is nil where the page lacks it.
func counters(r *record.ServerReading) []*record.Total {
	return []*record.Total{r.E2E, r.TTFT, r.Queue, r.ITL, r.PrefixCache}
}

// fallenCounter returns two zeros if no counter fell.
func fallenCounter(before, after *record.ServerReading) (from, to float64) {
	now := counters(after)
	for i, was := range counters(before) {
		if was != nil && now[i] != nil && now[i].Count < was.Count {
			return was.Count, now[i].Count
		}
	}
	return 0, 0
}

// progress is how far a process has counted, in requests where it counts those.
func progress(r *record.ServerReading) float64 {
	for _, total := range counters(r) {
		if total != nil {
			return total.Count
		}
	}
	return 0
}
