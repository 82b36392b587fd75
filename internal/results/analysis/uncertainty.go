package analysis

import (
	"context"
	"math"
	"slices"
	"sort"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/inferpace/inferpace/loadtest/record"
)

const maxBatches = 10

// Batches cuts a run into consecutive parts, to learn how far its figures can be trusted.
// Requests that run together share a queue, a batch and a busy moment, so they are not independent samples.
// Parts that each outlast a request nearly are.
type Batches struct {
	*Analysis
	// cuts holds the start of each batch but the first.
	cuts []float64
	// pooled holds each batch's histograms.
	pooled selection
}

// Uncertainty is a figure's standard error, with its degrees of freedom.
type Uncertainty struct {
	Error   float64
	Freedom int
}

// Batches reads the records a second time.
func (a *Analysis) Batches(ctx context.Context) (*Batches, error) {
	b := &Batches{Analysis: a, pooled: selection{{}}}
	if concurrency := a.Summary.Load.MeanConcurrency; concurrency != nil {
		starts := a.measured.flight().starts
		count := int(min(maxBatches, float64(len(starts))/max(1, *concurrency)+0.25))
		for i := 1; i < count; i++ {
			b.cuts, b.pooled = append(b.cuts, starts[i*len(starts)/count]), append(b.pooled, &group{})
		}
	}
	return b, a.records(ctx, func(r *record.Request) { b.pooled[b.at(r.StartMS)].addEvents(r) })
}

// Count is the number of batches.
func (b *Batches) Count() int { return len(b.pooled) }

func (b *Batches) at(startMS float64) int {
	return sort.Search(len(b.cuts), func(i int) bool { return b.cuts[i] > startMS })
}

// HasUncertainty reports whether Uncertainty knows a figure, given by its full name.
func HasUncertainty(figure string) bool {
	name, statistic := cutStatistic(figure)
	return statistic != nil && (metrics()[name] != nil || histogramNamed(name) != nil) ||
		figure == "requests.error_rate" || strings.HasPrefix(figure, "throughput.")
}

// quantileOf is the quantile that a figure's name ends in, or 0.
func quantileOf(figure string) float64 {
	return map[string]float64{"p50": 0.5, "p90": 0.9, "p95": 0.95, "p99": 0.99}[figure[strings.LastIndex(figure, ".")+1:]]
}

func cutStatistic(figure string) (string, func(Distribution) float64) {
	dot := strings.LastIndex(figure, ".")
	name, last := figure[:max(0, dot)], figure[dot+1:]
	if q := quantileOf(figure); q > 0 {
		return name, func(d Distribution) float64 { return d.Quantile(q) }
	}
	if last == "mean" {
		return name, func(d Distribution) float64 { return d.mean }
	}
	return name, nil
}

// Uncertainty is that of a figure that was measured, with the value given. It is nil if the run is too short to tell.
func (b *Batches) Uncertainty(figure string, value float64) *Uncertainty {
	switch name, statistic := cutStatistic(figure); {
	case statistic != nil:
		u := b.ofStatistic(name, statistic)
		if q := quantileOf(figure); u != nil && q > 0.5 {
			u.Error = max(u.Error, b.tailError(b.Distribution(name), q))
		}
		return u
	case name == "throughput":
		return b.ofThroughput(figure, value)
	default:
		return b.ofErrorRate(value)
	}
}

// ofStatistic takes the larger of two estimates. The spread between batches suits a mean or a median.
// Leaving out one batch at a time shows when a tail percentile rests on one bad moment.
func (b *Batches) ofStatistic(name string, statistic func(Distribution) float64) *Uncertainty {
	over := b.distributions(name)
	var each, without []float64
	for i := range b.pooled {
		if d := over(func(j int) bool { return j == i }); d.count > 0 {
			each = append(each, statistic(d))
			without = append(without, statistic(over(func(j int) bool { return j != i })))
		}
	}
	u := ofMean(each)
	if u != nil {
		u.Error = max(u.Error, ofMean(without).Error*float64(u.Freedom))
	}
	return u
}

// tailError allows for bad moments that a short run happened not to meet, which no resampling of it can show.
// It is the error of a quantile in an exponential tail as steep as the one seen, if all that ran at once is one sample.
func (b *Batches) tailError(d Distribution, q float64) float64 {
	const wider = 5
	scale := (d.Quantile(q) - d.Quantile(1-wider*(1-q))) / math.Log(wider)
	independent := float64(d.count) / max(1, *b.Summary.Load.MeanConcurrency)
	return scale * math.Sqrt(q/(1-q)/independent)
}

// distributions returns a function that gives a named distribution over some of the batches.
func (b *Batches) distributions(name string) func(wanted func(batch int) bool) Distribution {
	if histogramNamed(name) != nil {
		return func(wanted func(int) bool) Distribution { return choose(b.pooled, wanted).named(name) }
	}
	metric, values := MetricNamed(name), make([][]float64, len(b.pooled))
	for r := range b.Requests() {
		if value := metric(r); r.Succeeded && !math.IsNaN(value) {
			values[b.at(r.StartMS)] = append(values[b.at(r.StartMS)], value)
		}
	}
	return func(wanted func(int) bool) Distribution { return Exact(slices.Concat(choose(values, wanted)...)) }
}

func choose[S ~[]E, E any](all S, wanted func(int) bool) (chosen S) {
	for i, item := range all {
		if wanted(i) {
			chosen = append(chosen, item)
		}
	}
	return chosen
}

// ofThroughput cuts time in place of requests, and takes the spread from the plateau, since ramp and drain would swamp it.
func (b *Batches) ofThroughput(figure string, value float64) *Uncertainty {
	from, width := 0.0, *b.Summary.DurationS*1e3/float64(len(b.pooled))
	if p := b.Summary.Plateau; p != nil {
		from, width = p.StartS*1e3, p.DurationS*1e3/float64(len(b.pooled))
	}
	amounts := make([]float64, len(b.pooled))
	for i := range amounts {
		w := b.within(from+float64(i)*width, from+float64(i+1)*width)
		amounts[i] = map[string]float64{
			"throughput.requests_per_s": w.requests, "throughput.output_tokens_per_s": w.output, "throughput.input_tokens_per_s": w.input,
		}[figure]
	}
	u, mean := ofMean(amounts), stat.Mean(amounts, nil)
	if u == nil || mean == 0 {
		return nil
	}
	u.Error *= value / mean
	if p := b.Summary.Plateau; p != nil {
		// What the drain costs depends on how the last requests happen to line up, so half of it counts as chance.
		lost := 1 - *b.Summary.Throughput.RequestsPerS / *p.RequestsPerS
		u.Error = math.Hypot(u.Error, value*lost/2)
	}
	if b.Summary.Run.OpenLoop && b.Plan.Trace == "" && b.Plan.Arrival != "constant" {
		// Random arrivals alone vary this much, even if the batches of one run happen to agree.
		u.Error = max(u.Error, value/math.Sqrt(float64(b.Summary.Requests.Succeeded)))
	}
	return u
}

// ofErrorRate takes failures as independent. A burst of them in one run is news, where a burst of slow requests is noise.
func (b *Batches) ofErrorRate(rate float64) *Uncertainty {
	sent := b.Summary.Requests.Sent
	if sent < 2 {
		return nil
	}
	return &Uncertainty{Error: math.Sqrt(rate * (1 - rate) / float64(sent-1)), Freedom: sent - 1}
}

func ofMean(values []float64) *Uncertainty {
	if len(values) < 2 {
		return nil
	}
	return &Uncertainty{Error: stat.StdErr(stat.StdDev(values, nil), float64(len(values))), Freedom: len(values) - 1}
}
