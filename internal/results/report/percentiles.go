package report

import (
	"math"

	"github.com/inferpace/inferpace/internal/results/analysis"
	"github.com/inferpace/inferpace/internal/results/document"
)

// PercentileChart is an empty chart for Percentiles to be drawn on.
func PercentileChart(title string) document.Chart {
	return document.Chart{Title: title, X: document.Axis{Label: "percentile", Percentiles: true}, Y: document.Axis{Unit: "ms"}}
}

// Percentiles is a distribution's curve. It ends where there are too few values to go on.
func Percentiles(name string, style document.Style, colour document.Colour, d analysis.Distribution) document.Series {
	series := document.Series{Name: name, Style: style, Colour: colour}
	for percent := 0.0; percent < 90; percent += 5 {
		series.Add(percent, d.Quantile(percent/100))
	}
	for tail := 0.1; tail > 2e-4; tail /= 10 {
		for tenths := 10.0; tenths > 1; tenths-- {
			if beyond := tail * tenths / 10; beyond*float64(max(100, d.Count())) > 0.999 {
				series.Add(math.Round(1e6*(1-beyond))/1e4, d.Quantile(1-beyond))
			}
		}
	}
	return series
}

func percentileCharts(a *analysis.Analysis) document.Section {
	section := document.Section{Title: "Percentiles"}
	curve := func(name string, style document.Style, colour document.Colour, metric string) document.Series {
		return Percentiles(name, style, colour, a.Distribution(metric))
	}
	for _, c := range [][2]string{{"TTFT", "ttft"}, {"e2e", "e2e"}, {"TPOT", "tpot"}, {"ITL", "itl"}} {
		curves := []document.Series{
			curve("client", document.Band, document.Client, "client."+c[1]), curve("server", document.Line, document.Server, "server."+c[1]),
		}
		if len(curves[1].Points) == 0 {
			curves[0].Style = document.Line
		}
		if c[1] != "itl" {
			curves = append(curves, curve("expected", document.Dashed, document.Expected, "expected."+c[1]))
		}
		section.Draw(PercentileChart(c[0]), curves...)
	}
	overhead := PercentileChart("Overhead")
	overhead.Note = QueueNote(a.Summary)
	section.Draw(overhead,
		curve("TTFT", document.Line, document.Overhead, "overhead.ttft"), curve("e2e", document.Dashed, document.Overhead, "overhead.e2e"),
		curve("each token", document.Line, document.Success, "overhead.per_token"))
	return section
}
