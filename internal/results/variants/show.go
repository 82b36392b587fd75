package variants

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/internal/results/report"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// figure is a column of the table. It is left out if no value has it.
type figure struct {
	group, title string
	format       func(float64) string
	of           func(*summary.Summary) *float64
}

func speedFigures() []figure {
	return []figure{
		{"requests", "ok", count, func(s *summary.Summary) *float64 { return new(float64(s.Requests.Succeeded)) }},
		{"requests", "failed", count, func(s *summary.Summary) *float64 { return new(float64(s.Requests.Failed)) }},
		{"TTFT ms", "p50", render.Number, func(s *summary.Summary) *float64 { return p50(s.Client.TTFTMS) }},
		{"TTFT ms", "p99", render.Number, func(s *summary.Summary) *float64 { return p99(s.Client.TTFTMS) }},
		{"e2e ms", "p50", render.Number, func(s *summary.Summary) *float64 { return p50(s.Client.E2EMS) }},
		{"e2e ms", "p99", render.Number, func(s *summary.Summary) *float64 { return p99(s.Client.E2EMS) }},
		{"", "tokens/s", render.Rough, func(s *summary.Summary) *float64 { return report.TokenRate(s.Results) }},
		{"", "cached", render.Percent, func(s *summary.Summary) *float64 { return s.Tokens.CachedShare }},
	}
}

func count(n float64) string { return render.Count(int(n)) }

func p50(f *summary.Figure) *float64 {
	if f == nil {
		return nil
	}
	return &f.P50
}

func p99(f *summary.Figure) *float64 {
	if f == nil {
		return nil
	}
	return &f.P99
}

// Document has a row for each value.
func (s *Set) Document() *render.Document {
	d := &render.Document{Title: "Each " + s.Name, Verdict: s.verdict(), Warnings: s.warnings()}
	if i := slices.IndexFunc(s.Variants, func(v Variant) bool { return v.Summary != nil }); i >= 0 {
		run := s.Variants[i].Summary.Run
		d.Context = []string{run.Model, run.API}
		if !s.HasSweeps() {
			d.Context = append(d.Context, run.Load)
		}
	}
	if s.SharedReplicas {
		d.Notes = append(d.Notes, summary.Message{Code: "shared_replicas", Message: "All values ran on the same replicas, each with a seed of its own. " +
			"Prompts that no seed changes, such as a dataset's, may have been cached by an earlier value."})
	}
	d.Sections = []render.Section{s.results(), s.routers(), s.comparisons()}
	return d
}

// table has a row for each value, with those of the figures that any has.
func (s *Set) table(figures []figure) *render.Table {
	figures = slices.DeleteFunc(figures, func(f figure) bool {
		return !slices.ContainsFunc(s.Variants, func(v Variant) bool { return v.value(f) != nil })
	})
	t := &render.Table{Columns: []render.Column{{Title: s.Name, Text: true}}}
	for _, f := range figures {
		t.Columns = append(t.Columns, render.Column{Group: f.group, Title: f.title})
	}
	for i, v := range s.Variants {
		row := []string{v.Value}
		for _, f := range figures {
			row = append(row, render.Maybe(f.format, v.value(f)))
		}
		t.Add(row...)
		if v.Summary != nil {
			t.Rows[i][0].Link = path.Join(v.Dir, render.PageFile)
		}
	}
	return t
}

func (v Variant) value(f figure) *float64 {
	if v.Summary == nil {
		return nil
	}
	return f.of(v.Summary)
}

func (s *Set) results() render.Section {
	section := render.Section{Title: "Results", Untitled: true, Table: s.table(speedFigures())}
	t := section.Table
	t.Columns = append(t.Columns, render.Column{Title: "verdict"})
	for i, v := range s.Variants {
		t.Rows[i] = append(t.Rows[i], v.outcome())
	}
	if s.HasSweeps() {
		over := s.Variants[slices.IndexFunc(s.Variants, func(v Variant) bool { return v.Over != "" })].Over
		t.Columns = slices.Insert(t.Columns, 1, render.Column{Title: strings.ReplaceAll(over, "_", " ")})
		for i, v := range s.Variants {
			step := render.Maybe(func(at float64) string { return fmt.Sprintf("%.6g", at) }, v.At)
			t.Rows[i] = slices.Insert(t.Rows[i], 1, render.Cell{Text: step})
		}
		section.Note = "Each row is the highest step that met the gates, or else the step with the most throughput. Its verdict is the whole sweep's."
	}
	return section
}

func (v Variant) outcome() render.Cell {
	switch {
	case v.Passed:
		return render.Cell{Text: "pass", Tone: render.Good}
	case v.Summary == nil:
		return render.Cell{Text: "NO RUN", Tone: render.Bad}
	case v.Over == "" && v.Summary.Verdict == summary.Inconclusive:
		return render.Cell{Text: "unsure", Tone: render.Doubt}
	default:
		return render.Cell{Text: "FAIL", Tone: render.Bad}
	}
}

func (s *Set) comparisons() render.Section {
	t := &render.Table{Columns: []render.Column{{Title: s.Name, Text: true}, {Text: true}, {Text: true}}}
	for _, v := range s.Variants {
		if v.Comparison == nil {
			continue
		}
		found := brief(v.Comparison)
		link := path.Join(v.Dir, comparisonDir, render.PageFile)
		t.Rows = append(t.Rows, []render.Cell{{Text: v.Value, Link: link}, {Text: found.Word, Tone: found.Tone}, {Text: found.Reason}})
	}
	return render.Section{Title: "Each (B) against " + s.Variants[0].Value + " (A)", Table: t}
}

func (s *Set) verdict() render.Verdict {
	if s.Passed() {
		return render.Verdict{Tone: render.Good, Word: "PASSED", Reason: "every " + s.Name + " met the gates"}
	}
	verdict := render.Verdict{Tone: render.Doubt, Word: "INCONCLUSIVE"}
	var reasons []string
	for _, v := range s.Variants {
		if v.Passed {
			continue
		}
		if v.outcome().Text == "FAIL" {
			verdict.Tone, verdict.Word = render.Bad, "FAILED"
		}
		reasons = append(reasons, v.Value+": "+v.reason())
	}
	verdict.Reason = strings.Join(reasons, "; ")
	return verdict
}

func (v Variant) reason() string {
	firstLine, _, _ := strings.Cut(v.Error, "\n")
	firstLine = strings.TrimSuffix(firstLine, "; its log ends:")
	if v.Summary == nil || v.Over != "" {
		return cmp.Or(firstLine, "the sweep did not meet the gates")
	}
	return cmp.Or(firstLine, v.Summary.Reason)
}

// warnings gives each code once, with the message of the first value that had it.
func (s *Set) warnings() (warnings []summary.Message) {
	others := map[string][]string{}
	for _, v := range s.Variants {
		if v.Summary == nil {
			continue
		}
		for _, w := range v.Summary.Warnings {
			values, seen := others[w.Code]
			if seen {
				others[w.Code] = append(values, v.Value)
				continue
			}
			others[w.Code] = nil
			warnings = append(warnings, summary.Message{Code: w.Code, Message: "With " + v.Value + ": " + w.Message})
		}
	}
	for i, w := range warnings {
		if values := others[w.Code]; values != nil {
			warnings[i].Message += " Also with " + strings.Join(slices.Compact(values), ", ") + "."
		}
	}
	return warnings
}
