package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/inferpace/inferpace/internal/results/analysis"
	"github.com/inferpace/inferpace/internal/results/render"
)

const (
	// maxDots bounds a chart of requests, and with it the page's size.
	maxDots      = 4000
	maxIntervals = 150
)

func timeAxis() render.Axis { return render.Axis{Label: "time", Unit: "s"} }

// intervals cuts a run's time into equal parts, each long enough to hold several requests.
type intervals struct {
	count   int
	widthMS float64
}

func intervalsOf(a *analysis.Analysis, fewest int) intervals {
	count := min(maxIntervals, max(fewest, a.Summary.Requests.Sent/10))
	if a.Summary.DurationS == nil || *a.Summary.DurationS <= 0 {
		return intervals{count: 1, widthMS: 1}
	}
	return intervals{count: count, widthMS: *a.Summary.DurationS * 1e3 / float64(count)}
}

func (s intervals) at(ms float64) int { return min(s.count-1, max(0, int(ms/s.widthMS))) }

func requestCharts(a *analysis.Analysis) render.Section {
	section := render.Section{Title: "Each request, by when it started"}
	for _, c := range []struct{ title, metric, unit string }{
		{"TTFT", "client.ttft", "ms"}, {"e2e", "client.e2e", "ms"},
		{"TPOT", "client.tpot", "ms"}, {"Tokens/s of a request", "client.tokens_per_s", "tokens/s"},
	} {
		chart := render.Chart{Title: c.title, X: timeAxis(), Y: render.Axis{Unit: c.unit}}
		dots, medians, total := scatter(a, analysis.MetricNamed(c.metric))
		if total > maxDots {
			chart.Note = fmt.Sprintf("%s of %s requests, extremes included; medians are of all.",
				render.Count(len(dots.Points)), render.Count(total))
		}
		section.Draw(chart, dots, medians)
	}
	return section
}

// column is the requests that started in one interval.
type column struct {
	values    []float64
	sumOfX    float64
	low, high render.Point
}

func (c *column) add(p render.Point) {
	if len(c.values) == 0 || p[1] < c.low[1] {
		c.low = p
	}
	if len(c.values) == 0 || p[1] > c.high[1] {
		c.high = p
	}
	c.values = append(c.values, p[1])
	c.sumOfX += p[0]
}

// scatter thins a metric's points evenly, but keeps the lowest and highest of each interval. Its medians are of all.
func scatter(a *analysis.Analysis, metric analysis.Metric) (dots, medians render.Series, total int) {
	dots = render.Series{Name: "request", Style: render.Dots, Colour: render.Client}
	medians = render.Series{Name: "median", Style: render.Line, Colour: render.Ink}
	s := intervalsOf(a, 1)
	stride := (a.Summary.Requests.Succeeded + maxDots - 1) / maxDots
	columns := make([]column, s.count)
	for r := range a.Requests() {
		if value := metric(r); r.Succeeded && !math.IsNaN(value) {
			columns[s.at(r.StartMS)].add(render.Point{r.StartMS / 1e3, value})
			total++
			if total%stride == 0 {
				dots.Add(r.StartMS/1e3, value)
			}
		}
	}
	for _, c := range columns {
		if len(c.values) > 0 {
			dots.Points = append(dots.Points, c.low, c.high)
			medians.Add(c.sumOfX/float64(len(c.values)), analysis.Exact(c.values).Quantile(0.5))
		}
	}
	slices.SortFunc(dots.Points, func(p, q render.Point) int { return slices.Compare(p[:], q[:]) })
	dots.Points = slices.Compact(dots.Points)
	return dots, medians, total
}

// flow sums amounts over intervals, where each is spread evenly over a span of time.
type flow struct {
	intervals
	// partial holds what falls on the intervals at a span's ends, and steps the change in what whole intervals get.
	partial, steps []float64
}

func newFlow(s intervals) *flow {
	return &flow{intervals: s, partial: make([]float64, s.count), steps: make([]float64, s.count)}
}

func (f *flow) spread(amount, fromMS, toMS float64) {
	first := f.at(fromMS)
	last := f.at(toMS)
	if first >= last {
		f.partial[last] += amount
		return
	}
	perMS := amount / (toMS - fromMS)
	f.partial[first] += perMS * (float64(first+1)*f.widthMS - fromMS)
	f.partial[last] += perMS * (toMS - float64(last)*f.widthMS)
	f.steps[first+1] += perMS * f.widthMS
	f.steps[last] -= perMS * f.widthMS
}

// perSecond has no points if nothing flowed.
func (f *flow) perSecond(name string, style render.Style, colour render.Colour) render.Series {
	series := render.Series{Name: name, Style: style, Colour: colour}
	var whole, total float64
	for i := range f.count {
		whole += f.steps[i]
		amount := max(0, math.Round((whole+f.partial[i])*1e9)/1e9)
		total += amount
		series.Add((float64(i)+0.5)*f.widthMS/1e3, amount*1e3/f.widthMS)
	}
	if total == 0 {
		series.Points = nil
	}
	return series
}

func loadCharts(a *analysis.Analysis) render.Section {
	fine := intervalsOf(a, maxIntervals/2)
	coarse := intervalsOf(a, 5)
	busy := newFlow(fine)
	tokens := newFlow(fine)
	started := newFlow(coarse)
	succeeded := newFlow(coarse)
	failed := newFlow(coarse)
	ttft := analysis.MetricNamed("client.ttft")
	for r := range a.Requests() {
		end := r.EndMS()
		busy.spread((end-r.StartMS)/1e3, r.StartMS, end)
		started.spread(1, r.StartMS, r.StartMS)
		switch {
		case r.Failed:
			failed.spread(1, end, end)
		case r.Succeeded:
			succeeded.spread(1, end, end)
			if !math.IsNaN(ttft(r)) {
				tokens.spread(float64(r.OutputTokens()), r.StartMS+ttft(r), end)
			}
		}
	}
	over := func(title, unit string) render.Chart {
		return render.Chart{Title: title, X: timeAxis(), Y: render.Axis{Unit: unit}}
	}
	section := render.Section{Title: "Load over time"}
	section.Draw(over("Concurrency", "requests"), busy.perSecond("in flight", render.Area, render.Client))
	section.Draw(over("Throughput", "tokens/s"), tokens.perSecond("output", render.Area, render.Success))
	section.Draw(over("Requests", "requests/s"),
		started.perSecond("started", render.Dashed, render.Expected),
		succeeded.perSecond("succeeded", render.Line, render.Success), failed.perSecond("failed", render.Line, render.Failure))
	return section
}
