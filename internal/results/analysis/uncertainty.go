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
// Requests that run together meet the same queue, batch and busy moment, so they are not independent samples.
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
		// A batch should hold about as many requests as ran at once, or more.
		rounds := float64(len(starts)) / max(1, *concurrency)
		count := int(min(maxBatches, rounds+0.25))
		for i := 1; i < count; i++ {
			b.cuts = append(b.cuts, starts[i*len(starts)/count])
			b.pooled = append(b.pooled, &group{})
		}
	}
	err := a.records(ctx, func(r *record.Request) { b.pooled[b.at(r.StartMS)].addEvents(r) })
	return b, err
}

// Count is the number of batches.
func (b *Batches) Count() int { return len(b.pooled) }

func (b *Batches) at(startMS float64) int {
	return sort.Search(len(b.cuts), func(i int) bool { return b.cuts[i] > startMS })
}

// HasUncertainty reports whether Uncertainty knows a figure, given by its full name.
func HasUncertainty(figure string) bool {
	if figure == "requests.error_rate" || strings.HasPrefix(figure, "throughput.") {
		return true
	}
	name, statistic := cutStatistic(figure)
	isDistribution := metrics()[name] != nil || histogramNamed(name) != nil
	return isDistribution && statistic != nil
}

// quantileOf is the quantile that a figure's name ends in, or 0.
func quantileOf(figure string) float64 {
	last := figure[strings.LastIndex(figure, ".")+1:]
	return map[string]float64{"p50": 0.5, "p90": 0.9, "p95": 0.95, "p99": 0.99}[last]
}

// cutStatistic splits a name such as "client.ttft.p99" into its distribution and a function that reads the statistic.
// The function is nil unless that is a mean or a percentile.
func cutStatistic(figure string) (string, func(Distribution) float64) {
	dot := strings.LastIndex(figure, ".")
	name := figure[:max(0, dot)]
	last := figure[dot+1:]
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
	name, statistic := cutStatistic(figure)
	switch {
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
		own := over(func(j int) bool { return j == i })
		if own.count == 0 {
			continue
		}
		others := over(func(j int) bool { return j != i })
		each = append(each, statistic(own))
		without = append(without, statistic(others))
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
	metric := MetricNamed(name)
	values := make([][]float64, len(b.pooled))
	for r := range b.Requests() {
		if value := metric(r); r.Succeeded && !math.IsNaN(value) {
			batch := b.at(r.StartMS)
			values[batch] = append(values[batch], value)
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
	from := 0.0
	width := *b.Summary.DurationS * 1e3 / float64(len(b.pooled))
	if p := b.Summary.Plateau; p != nil {
		from = p.StartS * 1e3
		width = p.DurationS * 1e3 / float64(len(b.pooled))
	}
	amounts := make([]float64, len(b.pooled))
	for i := range amounts {
		w := b.within(from+float64(i)*width, from+float64(i+1)*width)
		amounts[i] = map[string]float64{
			"throughput.requests_per_s": w.requests, "throughput.output_tokens_per_s": w.output, "throughput.input_tokens_per_s": w.input,
		}[figure]
	}
	u := ofMean(amounts)
	mean := stat.Mean(amounts, nil)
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
