package report

import (
	"cmp"
	"slices"

	"github.com/inferpace/inferpace/internal/results/analysis"
	"github.com/inferpace/inferpace/internal/results/document"
	"github.com/inferpace/inferpace/loadtest/record"
)

const (
	maxSamples = 600
	// maxServers is how many scraped servers get charts and facts. summary.json has them all.
	maxServers = 8
)

// sampled draws a value of each sample that has it. A long run keeps the highest of each few.
func sampled(a *analysis.Analysis, name string, colour document.Colour, scale float64, value func(record.Sample) *float64) document.Series {
	var points []document.Point
	for _, sample := range a.Samples {
		if v := value(sample); v != nil {
			points = append(points, document.Point{max(0, sample.AtMS) / 1e3, *v * scale})
		}
	}
	series := document.Series{Name: name, Style: document.Line, Colour: colour}
	for few := range slices.Chunk(points, 1+len(points)/maxSamples) {
		highest := slices.MaxFunc(few, func(a, b document.Point) int { return cmp.Compare(a[1], b[1]) })
		series.Add(highest[0], highest[1])
	}
	return series
}

func serverCharts(a *analysis.Analysis) document.Section {
	section := document.Section{Title: "The server, from its metrics"}
	scraped := a.Summary.Scraped
	for _, scrape := range scraped[:min(len(scraped), maxServers)] {
		line := func(name string, colour document.Colour, scale float64, value func(*record.ServerReading) *float64) document.Series {
			return sampled(a, name, colour, scale, func(s record.Sample) *float64 {
				if s.Server == nil || s.Server.URL != scrape.URL {
					return nil
				}
				return value(s.Server)
			})
		}
		of := ""
		if len(scraped) > 1 {
			of = " of " + scrape.URL
		}
		section.Draw(document.Chart{Title: "Queue" + of, X: timeAxis(), Y: document.Axis{Unit: "requests"}},
			line("running", document.Server, 1, func(r *record.ServerReading) *float64 { return r.Running }),
			line("waiting", document.Ink, 1, func(r *record.ServerReading) *float64 { return r.Waiting }))
		prefix, images := hitRate(), hitRate()
		use := line("KV use", document.Server, 100, func(r *record.ServerReading) *float64 { return r.KVUsage })
		// A server without a KV pool reports that it uses none.
		if aboveZero(scrape.PeakKVUsage) == nil {
			use.Points = nil
		}
		section.Draw(document.Chart{Title: "Cache" + of, Note: "Hit rates are of the run so far.", X: timeAxis(), Y: document.Axis{Unit: "%"}},
			use,
			line("prefix hits", document.Success, 100, func(r *record.ServerReading) *float64 { return cmp.Or(prefix(r.PrefixCache), r.PrefixHitRate) }),
			line("image hits", document.Overhead, 100, func(r *record.ServerReading) *float64 { return images(r.ImageCache) }))
	}
	return section
}

// hitRate turns successive totals into the rate since the first of them, or since the server restarted.
func hitRate() func(*record.Total) *float64 {
	var first *record.Total
	return func(now *record.Total) *float64 {
		if first == nil || now != nil && now.Count < first.Count {
			first = now
		}
		if now == nil || now.Count == first.Count {
			return nil
		}
		return new((now.Sum - first.Sum) / (now.Count - first.Count))
	}
}

func testerCharts(a *analysis.Analysis) document.Section {
	line := func(name string, scale float64, value func(*record.TesterReading) *float64) document.Series {
		return sampled(a, name, document.Client, scale, func(s record.Sample) *float64 {
			if s.Tester == nil {
				return nil
			}
			return value(s.Tester)
		})
	}
	section := document.Section{Title: "The tester itself", Folded: true}
	section.Draw(document.Chart{Title: "CPU", X: timeAxis(), Y: document.Axis{Unit: "% of its cores"}},
		line("used", 100, func(r *record.TesterReading) *float64 { return r.CPU }))
	section.Draw(document.Chart{Title: "Timer lag", X: timeAxis(), Y: document.Axis{Unit: "ms"}},
		line("lag", 1, func(r *record.TesterReading) *float64 { return &r.LagMS }))
	return section
}
