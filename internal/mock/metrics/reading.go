package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

// reading is a gauge, or a counter if its name ends in _total, as it stands at one scrape.
type reading struct {
	name, help string
	value      float64
	labels     prometheus.Labels
}

// readings collects many series from one look at the state, so that they agree with each other.
// It describes none ahead, because some have labels that change from one scrape to the next.
type readings func() []reading

func (readings) Describe(chan<- *prometheus.Desc) {}

func (read readings) Collect(ch chan<- prometheus.Metric) {
	for _, r := range read() {
		kind := prometheus.GaugeValue
		if strings.HasSuffix(r.name, "_total") {
			kind = prometheus.CounterValue
		}
		ch <- prometheus.MustNewConstMetric(prometheus.NewDesc(r.name, r.help, nil, r.labels), kind, r.value)
	}
}

func ratio[N int | int64](part, whole N) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

func histogram(registry prometheus.Registerer, name, help string, buckets []float64) prometheus.Histogram {
	h := prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
	registry.MustRegister(h)
	return h
}
