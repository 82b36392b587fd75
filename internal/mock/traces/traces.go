// Package traces sends a span for each request to an OpenTelemetry collector.
//
// A span is built from the journal's entry after its request has ended, on a goroutine of this package.
// A request thus pays for one append to a queue, whatever state the collector is in.
package traces

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"

	"github.com/inferpace/inferpace/internal/mock/journal"
	"github.com/inferpace/inferpace/internal/mock/relay"
	"github.com/inferpace/inferpace/internal/version"
)

const (
	// mostWaiting bounds the requests that wait for a slow collector. Later ones get no span, and are counted.
	mostWaiting = 8192
	// closeTimeout is how long a collector can hold up the mock's end.
	closeTimeout = 2 * time.Second
)

// Source is a mock whose requests get spans.
type Source interface {
	History() *journal.Log
	WaitIdle(context.Context) error
}

// Sender turns requests into spans, and sends them. Its methods do nothing on nil, which stands for no endpoint.
type Sender struct {
	log      *slog.Logger
	exporter *exporter
	provider *sdk.TracerProvider
	queue    *relay.Queue[ended]
	sources  []Source
	closing  sync.Once
}

// New returns nil for an empty endpoint. It does not call the collector, which may start later.
// The SDK reads OpenTelemetry's variables for headers, certificates, sampling and batching.
func New(endpoint string, log *slog.Logger) (*Sender, error) {
	if endpoint == "" {
		return nil, nil
	}
	exporter, err := newExporter(endpoint, log)
	if err != nil {
		return nil, err
	}
	own := resource.NewSchemaless(attribute.String("service.name", "inferpace"), attribute.String("service.version", version.String()))
	described, err := resource.Merge(own, resource.Environment())
	if err != nil {
		return nil, err
	}
	// A full batcher would drop spans without a word. Blocking it leaves that to the queue, which counts them.
	provider := sdk.NewTracerProvider(sdk.WithResource(described), sdk.WithBatcher(exporter, sdk.WithBlocking()))
	tracer := provider.Tracer("github.com/inferpace/inferpace")
	s := &Sender{log: log, exporter: exporter, provider: provider}
	s.queue = relay.New(mostWaiting, func(r ended) { r.record(tracer) })
	exporter.dropped = s.queue.Dropped
	log.Info("sending traces", "to", exporter.url, "protocol", exporter.protocol)
	return s, nil
}

// Follow gives a span to each of the source's requests from now on.
func (s *Sender) Follow(source Source) {
	if s == nil {
		return
	}
	s.sources = append(s.sources, source)
	source.History().Observe(func(r journal.Request) { s.queue.Put(endedOf(r)) })
}

// Close sends the spans that remain, for as long as closeTimeout allows. Close the sources first.
func (s *Sender) Close() {
	if s == nil {
		return
	}
	s.closing.Do(func() {
		ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
		defer cancel()
		context.AfterFunc(ctx, s.exporter.giveUp)
		for _, source := range s.sources {
			_ = source.WaitIdle(ctx) // requests that were cut short are booked a moment later
		}
		s.queue.Flush()
		_ = s.provider.Shutdown(context.Background()) // giveUp bounds it, and the exporter reports its own failures
		if lost := s.exporter.lost(); lost > 0 {
			s.log.Warn("spans were lost", "spans", lost, "to", s.exporter.url)
		}
	})
}
