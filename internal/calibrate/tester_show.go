package calibrate

import (
	"fmt"
	"slices"

	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/loadtest/summary"
)

func (t *Tester) describe(d *render.Document, toleranceMS float64, partial bool) {
	steps := slices.Clone(t.Steps)
	slices.SortStableFunc(steps, func(a, b Step) int { return a.Concurrency - b.Concurrency })
	section := render.Section{
		Title: "Error in ms: what the tester adds to the server's times, and how late the mock runs", Table: stepsTable(steps),
	}
	tester := render.Series{Name: "tester", Style: render.Marked, Colour: render.Overhead}
	mock := render.Series{Name: "mock", Style: render.Marked, Colour: render.Server}
	for _, step := range steps {
		if step.testerError() != nil && step.mockError() != nil {
			tester.Add(float64(step.Concurrency), *step.testerError())
			mock.Add(float64(step.Concurrency), *step.mockError())
		}
	}
	section.Draw(render.Chart{
		Title: "Error against load", X: render.Axis{Label: "concurrency", Log: true}, Y: render.Axis{Label: "error at p99", Unit: "ms"},
	}, tester, mock)
	d.Context = append([]string{"inferpace on the mock", t.API}, d.Context...)
	d.Sections = []render.Section{section}
	d.Verdict = t.verdict(steps, toleranceMS, partial)
}

func stepsTable(steps []Step) *render.Table {
	table := &render.Table{Columns: []render.Column{{Title: "streams"}, {Title: "requests"}}}
	for _, group := range []string{"TTFT", "each token", "e2e"} {
		table.Columns = append(table.Columns, render.Column{Group: group, Title: "p50"}, render.Column{Group: group, Title: "p99"})
	}
	table.Columns = append(table.Columns, render.Column{Group: "mock", Title: "p99"}, render.Column{Title: "trusted"})
	for _, step := range steps {
		cells := []string{render.Count(step.Concurrency), render.Count(step.Requests.Sent)}
		for _, f := range []*summary.Figure{step.Overhead.TTFTMS, step.Overhead.PerTokenMS, step.Overhead.E2EMS} {
			if f == nil {
				cells = append(cells, render.Absent, render.Absent)
			} else {
				cells = append(cells, render.Number(f.P50), render.Number(f.P99))
			}
		}
		word, tone := "no", render.Bad
		if step.Trusted {
			word, tone = "yes", render.Good
		}
		cells = append(cells, render.Maybe(render.Number, step.mockError()), word)
		table.Add(cells...)
		table.Mark(tone, 0)
	}
	return table
}

// verdict says how far the tester can be trusted. The steps must be sorted by concurrency.
func (t *Tester) verdict(steps []Step, toleranceMS float64, partial bool) render.Verdict {
	if t.TrustedConcurrency == nil {
		return render.Verdict{Tone: render.Bad, Word: "Untrusted", Reason: fmt.Sprintf(
			"Even with one stream %s, against a tolerance of %g ms at p99. Stop other work on this machine, or raise --latency-tolerance.",
			steps[0].Reason, toleranceMS)}
	}
	at := slices.IndexFunc(steps, func(s Step) bool { return s.Trusted && s.Concurrency == *t.TrustedConcurrency })
	reason := fmt.Sprintf("up to concurrency %s, where the tester's error is %s ms at p99, within the tolerance of %g ms. ",
		render.Count(steps[at].Concurrency), render.Number(*steps[at].testerError()), toleranceMS)
	switch {
	case at+1 < len(steps):
		reason += fmt.Sprintf("At %s %s.", render.Count(steps[at+1].Concurrency), steps[at+1].Reason)
	case partial:
		reason += "The calibration was cut short before a higher load."
	default:
		reason += "Raise --max-concurrency to try more."
	}
	return render.Verdict{Tone: render.Good, Word: "Trusted", Reason: reason}
}
