package metrics

import (
	"maps"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// namespace registers series under one prefix and one set of labels.
// The library's wrapping registerers do the same, but describe every series anew on every scrape.
type namespace struct {
	registry prometheus.Registerer
	prefix   string
	labels   prometheus.Labels
}

func (n namespace) histogram(name, help string, buckets []float64) prometheus.Histogram {
	options := prometheus.HistogramOpts{Name: n.prefix + name, Help: help, ConstLabels: n.labels, Buckets: buckets}
	return promauto.With(n.registry).NewHistogram(options)
}

func (n namespace) counters(name, help, label string) *prometheus.CounterVec {
	options := prometheus.CounterOpts{Name: n.prefix + name, Help: help, ConstLabels: n.labels}
	return promauto.With(n.registry).NewCounterVec(options, []string{label})
}

// readings registers series that are read at each scrape.
func (n namespace) readings(read func() []reading) {
	n.registry.MustRegister(&readings{namespace: n, read: read})
}

// reading is a gauge, or a counter if its name ends in _total, as it stands at one scrape.
type reading struct {
	name, help string
	value      float64
	labels     prometheus.Labels
}

// readings collects many series from one look at the state, so that they agree with each other.
// It describes none ahead, because some have labels that change from one scrape to the next.
type readings struct {
	namespace
	read func() []reading

	mu sync.Mutex
	// last is the previous scrape's series, in order. Describing a series costs more than collecting it.
	last []described
}

type described struct {
	reading
	desc *prometheus.Desc
}

func (*readings) Describe(chan<- *prometheus.Desc) {}

func (c *readings) Collect(ch chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, r := range c.read() {
		kind := prometheus.GaugeValue
		if strings.HasSuffix(r.name, "_total") {
			kind = prometheus.CounterValue
		}
		ch <- prometheus.MustNewConstMetric(c.describe(i, r), kind, r.value)
	}
}

func (c *readings) describe(index int, r reading) *prometheus.Desc {
	if index == len(c.last) {
		c.last = append(c.last, described{})
	}
	last := &c.last[index]
	if last.name != r.name || !maps.Equal(last.labels, r.labels) {
		labels := maps.Clone(c.labels)
		maps.Copy(labels, r.labels)
		*last = described{r, prometheus.NewDesc(c.prefix+r.name, r.help, nil, labels)}
	}
	return last.desc
}

func ratio[N int | int64](part, whole N) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}
