package metrics

import (
	"maps"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// namespace gives series one prefix and one set of labels.
// The library's wrapping registerers do the same, but describe every series anew on every scrape.
type namespace struct {
	prefix string
	labels prometheus.Labels
}

// family is one server's names for an engine's series.
type family struct {
	namespace
	// collectors hold what is counted as it happens, and read gives what is read off the state at each scrape.
	collectors []prometheus.Collector
	read       func(State) []reading
}

func (f *family) histogram(name, help string, buckets []float64) prometheus.Histogram {
	histogram := prometheus.NewHistogram(prometheus.HistogramOpts{Name: f.prefix + name, Help: help, ConstLabels: f.labels, Buckets: buckets})
	f.collectors = append(f.collectors, histogram)
	return histogram
}

func (f *family) counters(name, help, label string) *prometheus.CounterVec {
	counters := prometheus.NewCounterVec(prometheus.CounterOpts{Name: f.prefix + name, Help: help, ConstLabels: f.labels}, []string{label})
	f.collectors = append(f.collectors, counters)
	return counters
}

// alias shows a histogram under a second name, at no cost to those who observe it.
func (f *family) alias(name, help string, of prometheus.Histogram) {
	f.collectors = append(f.collectors, renamed{of, prometheus.NewDesc(f.prefix+name, help, nil, f.labels)})
}

type renamed struct {
	prometheus.Metric
	desc *prometheus.Desc
}

func (r renamed) Desc() *prometheus.Desc              { return r.desc }
func (r renamed) Describe(ch chan<- *prometheus.Desc) { ch <- r.desc }
func (r renamed) Collect(ch chan<- prometheus.Metric) { ch <- r }

// reading is a gauge, or a counter if its name ends in _total, as it stands at one scrape.
type reading struct {
	name, help string
	value      float64
	labels     prometheus.Labels
}

// readings collects many series from one look at the state, so that they agree with each other.
// It describes none ahead, because some have labels that change from one scrape to the next.
type readings struct {
	state    func() State
	families []family

	mu sync.Mutex
	// last is the previous scrape's series, in order. Most are the same at the next, and describing one costs more than collecting it.
	last []collected
}

type collected struct {
	reading
	prefix string
	desc   *prometheus.Desc
	metric prometheus.Metric
}

func (*readings) Describe(chan<- *prometheus.Desc) {}

func (c *readings) Collect(ch chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	state, index := c.state(), 0
	for _, f := range c.families {
		for _, r := range f.read(state) {
			if index == len(c.last) {
				c.last = append(c.last, collected{})
			}
			ch <- c.last[index].update(f.namespace, r)
			index++
		}
	}
}

// update makes anew only what has changed.
func (c *collected) update(n namespace, r reading) prometheus.Metric {
	if c.prefix != n.prefix || c.name != r.name || !maps.Equal(c.labels, r.labels) {
		labels := maps.Clone(n.labels)
		maps.Copy(labels, r.labels)
		*c = collected{prefix: n.prefix, desc: prometheus.NewDesc(n.prefix+r.name, r.help, nil, labels)}
	}
	if c.metric == nil || c.value != r.value {
		kind := prometheus.GaugeValue
		if strings.HasSuffix(r.name, "_total") {
			kind = prometheus.CounterValue
		}
		c.reading, c.metric = r, prometheus.MustNewConstMetric(c.desc, kind, r.value)
	}
	return c.metric
}

func ratio[N int | int64](part, whole N) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}
