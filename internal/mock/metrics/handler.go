package metrics

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/expfmt"
)

const textType = "text/plain; version=0.0.4; charset=utf-8; escaping=underscores"

// Handler serves the series of from, and those of the Go runtime and the process.
// Nothing is compressed, since that would take longer than all the rest of a scrape.
func Handler(from prometheus.Gatherer) http.HandlerFunc {
	process := newProcess()
	otherFormats := promhttp.HandlerFor(prometheus.Gatherers{from, process.registry}, promhttp.HandlerOpts{DisableCompression: true})
	formats := expfmt.DefaultAcceptedFormats()
	pages := sync.Pool{New: func() any { return newPage() }}
	return func(w http.ResponseWriter, r *http.Request) {
		if expfmt.NegotiateAccept(r.Header, formats...).FormatType() != expfmt.TypeTextPlain {
			otherFormats.ServeHTTP(w, r)
			return
		}
		p, _ := pages.Get().(*page)
		defer pages.Put(p)
		p.text = p.text[:0]
		err := p.add(from)
		if err == nil {
			err = process.addTo(p)
		}
		if err != nil {
			http.Error(w, "The metrics could not be gathered: "+err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", textType)
		w.Header().Set("Content-Length", strconv.Itoa(len(p.text)))
		_, _ = w.Write(p.text) // only a client that left can fail it
	}
}

// processAge is how old the series of the runtime and the process may be. Reading them, mostly from /proc,
// costs more than all the others together, and routers scrape many times a second for those others alone.
const processAge = time.Second

// process is the go_ and process_ series, with their text as it was last read.
type process struct {
	registry *prometheus.Registry

	mu     sync.Mutex
	page   *page
	readAt time.Time
}

func newProcess() *process {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return &process{registry: registry, page: newPage()}
}

func (p *process) addTo(out *page) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.readAt) >= processAge {
		p.page.text = p.page.text[:0]
		if err := p.page.add(p.registry); err != nil {
			return err
		}
		p.readAt = time.Now()
	}
	out.text = append(out.text, p.page.text...)
	return nil
}
