package calibrate

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"

	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/loadtest/summary"
)

func (t *Tool) describe(d *render.Document, toleranceMS float64) {
	d.Context = append([]string{t.Program + " on the mock"}, d.Context...)
	d.Sections = []render.Section{t.servedSection()}
	for i, c := range t.Comparisons {
		title := fmt.Sprintf("What %s reported, in %s", strings.TrimSpace(c.Tool+" "+c.Version), filepath.Base(c.File))
		if len(t.Comparisons) > 1 {
			title += fmt.Sprintf(" (benchmark %d of %d)", i+1, len(t.Comparisons))
		}
		d.Sections = append(d.Sections, render.Section{Title: title, Table: c.table(toleranceMS)})
	}
	d.Verdict = t.verdict(toleranceMS)
}

func (t *Tool) servedSection() render.Section {
	table := &render.Table{Columns: []render.Column{{Text: true}}}
	for _, title := range []string{"min", "mean", "p50", "p90", "p99", "max"} {
		table.Columns = append(table.Columns, render.Column{Title: title})
	}
	row := func(name string, f *summary.Figure) {
		if f == nil {
			return
		}
		cells := []string{label(name)}
		for _, value := range []float64{f.Min, f.Mean, f.P50, f.P90, f.P99, f.Max} {
			cells = append(cells, render.Number(value))
		}
		table.Add(cells...)
	}
	row("ttft_ms", t.Served.TTFTMS)
	row("tpot_ms", t.Served.TPOTMS)
	row("e2e_ms", t.Served.E2EMS)
	requests := []string{render.Count(t.Served.Requests) + " served"}
	if t.Unfinished > 0 {
		requests = append(requests, render.Count(t.Unfinished)+" more refused, failed or cancelled")
	}
	return render.Section{Title: "What the server did, over all requests", Table: table, Facts: []render.Fact{
		{Label: "Requests", Phrases: requests},
		{Label: "Output", Phrases: []string{
			render.Count(t.Served.OutputTokens) + " tokens", render.Maybe(render.Rough, t.Served.OutputTokensPerS) + " tokens/s",
		}},
	}}
}

func (c Comparison) table(toleranceMS float64) *render.Table {
	table := &render.Table{Columns: []render.Column{{Text: true}, {Text: true}, {Title: "reported"}, {Title: "true"}, {Title: "error"}}}
	for _, f := range c.Figures {
		format := render.Number
		if f.Name == "output_tokens" {
			format = render.Rough
		}
		table.Add(label(f.Name), f.Statistic, format(f.Reported), render.Maybe(format, f.True), render.Maybe(render.Signed(format), f.Error))
		if f.offMS() > toleranceMS {
			table.Mark(render.Bad)
		}
	}
	return table
}

func label(name string) string {
	return map[string]string{
		"ttft_ms": "TTFT ms", "tpot_ms": "TPOT ms", "itl_ms": "ITL ms", "e2e_ms": "e2e ms",
		"output_tokens": "output tokens", "output_tokens_per_s": "output tokens/s",
	}[name]
}

// offMS is the size of a latency's error. It is negative for any other figure, and where the truth is not known.
func (f Figure) offMS() float64 {
	if f.Error == nil || !strings.HasSuffix(f.Name, "_ms") {
		return -1
	}
	return math.Abs(*f.Error)
}

func (t *Tool) verdict(toleranceMS float64) render.Verdict {
	var worst Figure
	for _, c := range t.Comparisons {
		for _, f := range c.Figures {
			if f.offMS() > worst.offMS() {
				worst = f
			}
		}
	}
	if worst.Error == nil {
		return render.Verdict{Tone: render.Quiet, Word: "Served", Reason: "Set the server's figures beside those that " + t.Program + " reported."}
	}
	reason := fmt.Sprintf("The largest error in a latency is %s ms, in %s %s, against a tolerance of %g ms.",
		render.Signed(render.Number)(*worst.Error), strings.TrimSuffix(label(worst.Name), " ms"), worst.Statistic, toleranceMS)
	if worst.offMS() > toleranceMS {
		return render.Verdict{Tone: render.Bad, Word: "Untrusted", Reason: reason}
	}
	return render.Verdict{Tone: render.Good, Word: "Trusted", Reason: reason}
}
