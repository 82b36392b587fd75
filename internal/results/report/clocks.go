package report

import (
	"slices"

	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// clock is a group of columns, with a figure for each of clockRows.
type clock struct {
	name       string
	statistics []string
	figures    []*summary.Figure
}

func clockRows() []string {
	return []string{"Queue ms", "TTFT ms", "Answer ms", "ITL ms", "TPOT ms", "e2e ms", "tokens/s"}
}

// clocksSection sets the clocks side by side. A clock or a row with nothing to show is left out.
func clocksSection(s *summary.Summary) render.Section {
	e, v, c, o := s.Expected, s.Server, s.Client, s.Overhead
	if v.QueueMS != nil && v.QueueMS.Max < 1 {
		e.QueueMS, v.QueueMS = nil, nil
	}
	brief, full := []string{"p50", "p99"}, []string{"mean", "p50", "p90", "p99"}
	if v.Source == nil && e.E2EMS == nil {
		full = []string{"min", "mean", "p50", "p90", "p95", "p99", "max"}
	}
	clocks := slices.DeleteFunc([]clock{
		{"expected", brief, []*summary.Figure{e.QueueMS, e.TTFTMS, nil, nil, e.TPOTMS, e.E2EMS, e.TokensPerS}},
		{"server", brief, []*summary.Figure{v.QueueMS, v.TTFTMS, nil, v.ITLMS, v.TPOTMS, v.E2EMS, v.TokensPerS}},
		{"client", full, []*summary.Figure{nil, c.TTFTMS, c.FirstContentMS, c.ITLMS, c.TPOTMS, c.E2EMS, c.TokensPerS}},
		{"overhead", brief, []*summary.Figure{nil, o.TTFTMS, nil, nil, nil, o.E2EMS, nil}},
	}, func(c clock) bool { return !slices.ContainsFunc(c.figures, measured) })

	table := &render.Table{Columns: []render.Column{{Text: true}}}
	for _, clock := range clocks {
		for _, name := range clock.statistics {
			table.Columns = append(table.Columns, render.Column{Group: clock.name, Title: name})
		}
	}
	for i, label := range clockRows() {
		if !slices.ContainsFunc(clocks, func(c clock) bool { return measured(c.figures[i]) }) {
			continue
		}
		row := []string{label}
		for _, clock := range clocks {
			row = append(row, statistics(clock.figures[i], clock.statistics...)...)
		}
		table.Add(row...)
	}
	return render.Section{Title: "Latency on each clock", Untitled: true, Table: table, Note: QueueNote(s)}
}

func measured(f *summary.Figure) bool { return f != nil }

// statistics formats some of a figure's statistics, by their names in summary.json.
func statistics(f *summary.Figure, names ...string) []string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = render.Maybe(render.Number, statistic(f, name))
	}
	return texts
}

func statistic(f *summary.Figure, name string) *float64 {
	if f == nil {
		return nil
	}
	return map[string]*float64{
		"min": &f.Min, "mean": &f.Mean, "std": &f.Std, "p50": &f.P50, "p90": &f.P90, "p95": &f.P95, "p99": &f.P99, "max": &f.Max,
	}[name]
}
