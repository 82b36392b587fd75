package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/internal/spec/gate"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// FigureLabel shortens a figure's full name for a table.
func FigureLabel(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, "client."), "throughput.")
}

// FigureFormat is how the values of a figure with that unit are written.
func FigureFormat(unit string) func(float64) string {
	if unit == gate.Share {
		return render.Percent
	}
	return render.Number
}

// FigureRow heads a figure's row in a table. A share needs no unit, since its values end in %.
func FigureRow(name, unit string) string {
	if unit == gate.Share {
		return FigureLabel(name)
	}
	return strings.TrimSpace(FigureLabel(name) + " " + unit)
}

// spreadSection shows how the main figures vary between repeats.
func spreadSection(s *summary.Summary) render.Section {
	if s.Repeats == nil {
		return render.Section{}
	}
	t := &render.Table{Columns: []render.Column{
		{Text: true}, {Title: "mean"}, {Title: render.Percent(s.Repeats.Confidence) + " interval"}, {Title: "lowest"}, {Title: "highest"},
	}}
	note := "The other figures, and the gates, pool the requests of all runs."
	for _, f := range s.Repeats.Figures {
		format := FigureFormat(f.Unit)
		interval := render.Absent
		if f.Interval != nil {
			interval = "± " + format(f.Interval[1]-f.Mean)
		} else {
			note = "Some runs share a seed, so their spread gives no interval. Use --repeat."
		}
		t.Add(FigureRow(f.Name, f.Unit), format(f.Mean), interval, format(slices.Min(f.Values)), format(slices.Max(f.Values)))
	}
	var notPassed []string
	for _, run := range s.Repeats.Runs {
		if run.Verdict != summary.Passed {
			notPassed = append(notPassed, run.Dir)
		}
	}
	if len(notPassed) > 0 {
		note += " Judged alone, these runs do not pass: " + strings.Join(notPassed, ", ") + "."
	}
	return render.Section{Title: fmt.Sprintf("Spread over %d runs", len(s.Repeats.Runs)), Table: t, Note: note}
}
