package calibrate

import (
	"fmt"
	"slices"

	"github.com/inferpace/inferpace/internal/results/document"
	"github.com/inferpace/inferpace/loadtest/summary"
)

func (t *Tester) describe(d *document.Document, toleranceMS float64, partial bool) {
	steps := slices.Clone(t.Steps)
	slices.SortStableFunc(steps, func(a, b Step) int { return a.Concurrency - b.Concurrency })
	section := document.Section{
		Title: "Error in ms: what the tester adds to the server's times, and how late the mock runs", Table: stepsTable(steps),
	}
	tester := document.Series{Name: "tester", Style: document.Marked, Colour: document.Overhead}
	mock := document.Series{Name: "mock", Style: document.Marked, Colour: document.Server}
	for _, step := range steps {
		if step.testerError() != nil && step.mockError() != nil {
			tester.Add(float64(step.Concurrency), *step.testerError())
			mock.Add(float64(step.Concurrency), *step.mockError())
		}
	}
	section.Draw(document.Chart{
		Title: "Error against load", X: document.Axis{Label: "concurrency", Log: true}, Y: document.Axis{Label: "error at p99", Unit: "ms"},
	}, tester, mock)
	d.Context = append([]string{"inferpace on the mock", t.API}, d.Context...)
	d.Sections, d.Verdict = []document.Section{section}, t.verdict(steps, toleranceMS, partial)
}

func stepsTable(steps []Step) *document.Table {
	table := &document.Table{Columns: []document.Column{{Title: "streams"}, {Title: "requests"}}}
	for _, group := range []string{"TTFT", "each token", "e2e"} {
		table.Columns = append(table.Columns, document.Column{Group: group, Title: "p50"}, document.Column{Group: group, Title: "p99"})
	}
	table.Columns = append(table.Columns, document.Column{Group: "mock", Title: "p99"}, document.Column{Title: "trusted"})
	for _, step := range steps {
		cells := []string{document.Count(step.Concurrency), document.Count(step.Requests.Sent)}
		for _, f := range []*summary.Figure{step.Overhead.TTFTMS, step.Overhead.PerTokenMS, step.Overhead.E2EMS} {
			if f == nil {
				cells = append(cells, document.Absent, document.Absent)
			} else {
				cells = append(cells, document.Number(f.P50), document.Number(f.P99))
			}
		}
		word, tone := "no", document.Bad
		if step.Trusted {
			word, tone = "yes", document.Good
		}
		table.Add(append(cells, document.Maybe(document.Number, step.mockError()), word)...)
		table.Mark(tone, 0)
	}
	return table
}

// verdict takes steps in order of concurrency.
func (t *Tester) verdict(steps []Step, toleranceMS float64, partial bool) document.Verdict {
	if t.TrustedConcurrency == nil {
		return document.Verdict{Tone: document.Bad, Word: "Untrusted", Reason: fmt.Sprintf(
			"Even with one stream %s, against a tolerance of %g ms at p99. Stop other work on this machine, or raise --latency-tolerance.",
			steps[0].Reason, toleranceMS)}
	}
	at := slices.IndexFunc(steps, func(s Step) bool { return s.Trusted && s.Concurrency == *t.TrustedConcurrency })
	reason := fmt.Sprintf("up to concurrency %s, where the tester's error is %s ms at p99, within the tolerance of %g ms. ",
		document.Count(steps[at].Concurrency), document.Number(*steps[at].testerError()), toleranceMS)
	switch {
	case at+1 < len(steps):
		reason += fmt.Sprintf("At %s %s.", document.Count(steps[at+1].Concurrency), steps[at+1].Reason)
	case partial:
		reason += "The calibration was cut short before a higher load."
	default:
		reason += "Raise --max-concurrency to try more."
	}
	return document.Verdict{Tone: document.Good, Word: "Trusted", Reason: reason}
}
