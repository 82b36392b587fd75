package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/internal/results/report"
	"github.com/inferpace/inferpace/internal/spec/gate"
	"github.com/inferpace/inferpace/loadtest/summary"
)

const runLonger = "Send at least five times as many requests as run at once."

// Save writes compare.json, report.html, summary.md and junit.xml to dir.
func (c *Comparison) Save(dir string) error {
	page := c.Document()
	tests := c.Document()
	page.Sections = append(page.Sections, c.charts(), report.TermsSection())
	for _, f := range c.Figures {
		tests.Checks = append(tests.Checks, render.Check{Passed: !f.Regression, Condition: f.label(), Found: f.change() + ", " + f.words()})
	}
	// Every file is tried, and the first failure is reported.
	return cmp.Or(
		render.Save(dir, "compare.json", render.JSON(c)),
		render.Save(dir, render.PageFile, page.Page),
		render.Save(dir, "summary.md", c.Document().Markdown),
		render.Save(dir, "junit.xml", tests.JUnit),
	)
}

// Document puts the comparison into words.
func (c *Comparison) Document() *render.Document {
	return &render.Document{
		Title: "B against A", Context: []string{"A: " + c.A.Dir, "B: " + c.B.Dir},
		Verdict: c.verdict(), Warnings: c.warnings(), Headlines: c.headlines(),
		Sections: []render.Section{c.table(), c.plans(), {Title: "The runs", Untitled: true, Facts: []render.Fact{c.A.fact("A"), c.B.fact("B")}}},
	}
}

func (s Side) fact(name string) render.Fact {
	requests := fmt.Sprintf("%s of %s succeeded", render.Count(s.Summary.Requests.Succeeded), render.Count(s.Summary.Requests.Sent))
	return render.Fact{Label: name, Phrases: slices.Concat([]string{s.Summary.Run.Model}, report.Context(s.Summary), []string{requests}, s.server)}
}

// labels lists the figures that pass a test.
func (c *Comparison) labels(test func(Figure) bool) string {
	var labels []string
	for _, f := range c.where(test) {
		labels = append(labels, f.label())
	}
	return strings.Join(labels, ", ")
}

// unresolved lists the differences that pass the tolerance, and that only their noise keeps from counting.
func (c *Comparison) unresolved() string {
	return c.labels(func(f Figure) bool { return f.Outcome == WithinNoise && math.Abs(*f.Difference) > c.tolerance(f) })
}

func (c *Comparison) verdict() render.Verdict {
	having := func(outcome Outcome) string { return c.labels(func(f Figure) bool { return f.Outcome == outcome }) }
	missed := c.labels(func(f Figure) bool { return f.Regression && f.Outcome == Unmeasured })
	switch {
	case having(Worse) != "":
		return render.Verdict{Tone: render.Bad, Word: "Regression", Reason: "B is worse in " + having(Worse) + "."}
	case missed != "":
		return render.Verdict{Tone: render.Bad, Word: "Regression", Reason: "Not measured in both runs: " + missed + "."}
	case c.A.Summary.Requests.Succeeded == 0:
		return render.Verdict{Tone: render.Doubt, Word: "Uncertain", Reason: "No request of A succeeded, so there is little to compare."}
	case having(Uncertain) != "":
		return render.Verdict{Tone: render.Doubt, Word: "Uncertain", Reason: "B differs in " + having(Uncertain) +
			", but the runs are too short to tell that from noise. " + runLonger}
	case having(Better) != "":
		return render.Verdict{Tone: render.Good, Word: "Better", Reason: "B is better in " + having(Better) + ", and worse in nothing."}
	case c.unresolved() != "":
		return render.Verdict{Tone: render.Good, Word: "No change", Reason: "Every difference is within noise or within the tolerance, " +
			"but noise could hide a real one in " + c.unresolved() + ". Longer runs would tell."}
	default:
		return render.Verdict{Tone: render.Good, Word: "No change", Reason: "Every difference is within noise or within the tolerance."}
	}
}

func (c *Comparison) warnings() []summary.Message {
	var warnings []summary.Message
	if len(c.PlanDifferences) > 0 {
		warnings = append(warnings, summary.Message{
			Code: "plans_differ", Message: "The two plans differ, which may explain a difference. To test a server, run one plan twice.",
		})
	}
	if unresolved := c.unresolved(); unresolved != "" && min(c.A.batches.Count(), c.B.batches.Count()) < enoughBatches {
		warnings = append(warnings, summary.Message{Code: "short_runs", Message: "Runs this short cannot tell the differences in " + unresolved + " from noise. " + runLonger})
	}
	for i, side := range []Side{c.A, c.B} {
		name := []string{"A", "B"}[i]
		if side.Summary.Partial {
			warnings = append(warnings, summary.Message{Code: "partial", Message: name + " did not run to its end. Run it again."})
		}
		for _, w := range side.Summary.Warnings {
			warnings = append(warnings, summary.Message{Code: w.Code, Message: "In " + name + ": " + w.Message})
		}
	}
	return warnings
}

func (c *Comparison) headlines() []render.Headline {
	labels := map[string]string{
		"client.ttft.p50": "Median TTFT", "client.tpot.p50": "Median TPOT", "client.e2e.p50": "Median e2e", "throughput.output_tokens_per_s": "Throughput",
	}
	var lines []render.Headline
	for _, f := range c.where(func(f Figure) bool { return f.Difference != nil }) {
		if label, ok := labels[f.Name]; ok {
			detail := fmt.Sprintf("%s → %s %s, %s", render.Rough(*f.A), render.Rough(*f.B), cmp.Or(f.Unit, "tokens/s"), f.words())
			lines = append(lines, render.Headline{Label: label, Value: f.change(), Detail: detail, Tone: f.tone()})
		}
	}
	return lines
}

func (c *Comparison) table() render.Section {
	const changeColumn = 3
	t := &render.Table{Columns: []render.Column{
		{Text: true}, {Title: "A"}, {Title: "B"}, {Title: "change"}, {Title: "B - A, " + render.Percent(confidence) + " interval"}, {Title: "B is"},
	}}
	for _, f := range c.Figures {
		format, difference := render.Number, render.Absent
		if f.Unit == gate.Share {
			format = render.Percent
		}
		if f.Difference != nil {
			difference = render.Signed(format)(*f.Difference)
		}
		if f.Interval != nil {
			difference += " ± " + format(f.Interval[1]-*f.Difference)
		}
		t.Add(strings.TrimSuffix(f.label()+" "+f.Unit, gate.Share), render.Maybe(format, f.A), render.Maybe(format, f.B), f.change(), difference, f.words())
		t.Mark(f.tone(), changeColumn)
	}
	note := fmt.Sprintf("A difference counts if its interval leaves out zero, and it passes %s of A and %g ms.", render.Percent(c.Tolerance), c.MinDifferenceMS)
	return render.Section{Title: "Differences", Untitled: true, Table: t, Note: note + " " + c.queueNote()}
}

func (c *Comparison) queueNote() string {
	return cmp.Or(report.QueueNote(c.A.Summary), report.QueueNote(c.B.Summary))
}

func (c *Comparison) plans() render.Section {
	t := &render.Table{Columns: []render.Column{{Title: "setting", Text: true}, {Title: "A", Text: true}, {Title: "B", Text: true}}}
	for _, d := range c.PlanDifferences {
		t.Add(d.Key, cmp.Or(d.A, render.Absent), cmp.Or(d.B, render.Absent))
	}
	return render.Section{Title: "The plans differ", Table: t}
}

func (c *Comparison) charts() render.Section {
	section := render.Section{Title: "Percentiles"}
	metrics := []struct{ title, name string }{
		{"TTFT", "client.ttft"}, {"e2e", "client.e2e"}, {"TPOT", "client.tpot"}, {"ITL", "client.itl"}, {"e2e overhead", "overhead.e2e"},
	}
	for _, m := range metrics {
		chart := report.PercentileChart(m.title)
		if m.name == "overhead.e2e" {
			chart.Note = c.queueNote()
		}
		section.Draw(chart,
			report.Percentiles("A", render.Dashed, render.Expected, c.A.batches.Distribution(m.name)),
			report.Percentiles("B", render.Line, render.Client, c.B.batches.Distribution(m.name)))
	}
	return section
}

func (f Figure) label() string {
	return strings.TrimPrefix(strings.TrimPrefix(f.Name, "client."), "throughput.")
}

func (f Figure) words() string { return strings.ReplaceAll(string(f.Outcome), "_", " ") }

func (f Figure) change() string {
	if f.Difference == nil || *f.A == 0 {
		return render.Absent
	}
	return render.Change(*f.Difference / math.Abs(*f.A))
}

func (f Figure) tone() render.Tone {
	switch {
	case f.Outcome == Uncertain:
		return render.Doubt
	case f.Regression:
		return render.Bad
	case f.Outcome == Better:
		return render.Good
	default:
		return render.Quiet
	}
}
