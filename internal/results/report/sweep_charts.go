package report

import (
	"github.com/inferpace/inferpace/internal/results/document"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// reading is a figure of a step, or nil if it was not measured.
type reading func(SweepStep) *float64

func (s Sweep) charts() document.Section {
	output := func(step SweepStep) *float64 { return step.Summary.Throughput.OutputTokensPerS }
	goodput := func(step SweepStep) *float64 {
		if step.Summary.Goodput == nil {
			return nil
		}
		return &step.Summary.Goodput.OutputTokensPerS
	}
	value := func(step SweepStep) *float64 { return &step.Value }
	latency := func(x reading, of func(summary.Client) *summary.Figure) (median, tail document.Series) {
		curve := func(name string, colour document.Colour) document.Series {
			return s.series(name, colour, x, func(step SweepStep) *float64 { return statistic(of(step.Summary.Client), name) })
		}
		return curve("p50", document.Client), curve("p99", document.Server)
	}
	throughput, ms := document.Axis{Label: "throughput", Unit: "output tokens/s"}, document.Axis{Unit: "ms"}
	section := document.Section{Title: "Latency against throughput"}
	againstThroughput := func(name string, of func(summary.Client) *summary.Figure) {
		median, tail := latency(output, of)
		for _, step := range s.Steps {
			if output(step) != nil && of(step.Summary.Client) != nil {
				tail.Tags = append(tail.Tags, stepValue(step.Value))
			}
		}
		note := "Points are labelled with their " + s.name() + "."
		section.Draw(document.Chart{Title: name + " against throughput", Note: note, X: throughput, Y: ms}, median, tail)
	}
	ttft := func(c summary.Client) *summary.Figure { return c.TTFTMS }
	againstThroughput("TTFT", ttft)
	againstThroughput("TPOT", func(c summary.Client) *summary.Figure { return c.TPOTMS })
	againstThroughput("e2e", func(c summary.Client) *summary.Figure { return c.E2EMS })

	low, high := s.Steps[0].Value, s.Steps[len(s.Steps)-1].Value
	swept := document.Axis{Label: s.name(), Log: low > 0 && high >= 16*low}
	median, tail := latency(value, ttft)
	section.Draw(document.Chart{Title: "TTFT by " + s.name(), X: swept, Y: ms}, median, tail)
	section.Draw(document.Chart{Title: "Throughput by " + s.name(), X: swept, Y: document.Axis{Unit: throughput.Unit}},
		s.series("throughput", document.Client, value, output), s.series("goodput", document.Success, value, goodput))
	return section
}

func (s Sweep) series(name string, colour document.Colour, x, y reading) document.Series {
	series := document.Series{Name: name, Style: document.Marked, Colour: colour}
	for _, step := range s.Steps {
		if x(step) != nil && y(step) != nil {
			series.Add(*x(step), *y(step))
			series.Labels = append(series.Labels, s.label(step.Value))
		}
	}
	return series
}
