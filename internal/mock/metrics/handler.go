package metrics

import (
	"bytes"
	"net/http"
	"regexp"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// wholeBound is a bucket's label that Python's client, and so vLLM, spells as "1.0". To a query that is another label than "1".
var wholeBound = regexp.MustCompile(`(le="\d+)"}`)

// Handler serves the series, with buckets spelled as vLLM spells them.
func Handler(from prometheus.Gatherer) http.HandlerFunc {
	// Compressing a scrape would take a core from the pacer for longer than gathering it does.
	series := promhttp.HandlerFor(from, promhttp.HandlerOpts{DisableCompression: true})
	return func(w http.ResponseWriter, r *http.Request) {
		held := heldResponse{ResponseWriter: w}
		series.ServeHTTP(&held, r)
		_, _ = w.Write(wholeBound.ReplaceAll(held.body.Bytes(), []byte(`${1}.0"}`))) // only a client that left can fail it
	}
}

type heldResponse struct {
	http.ResponseWriter
	body bytes.Buffer
}

func (h *heldResponse) Write(data []byte) (int, error) { return h.body.Write(data) }
