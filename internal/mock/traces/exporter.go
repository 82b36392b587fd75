package traces

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"golang.org/x/time/rate"

	"github.com/inferpace/inferpace/internal/redact"
	"github.com/inferpace/inferpace/internal/settings"
)

const (
	tracesPath   = "/v1/traces"
	grpcProtocol = "grpc"
	// retryFor is short, so that someone who has mistyped an endpoint soon hears of it.
	retryFor = 3 * time.Second
)

// exporter is the SDK's, with failures that go to the mock's log, counted and without secrets.
type exporter struct {
	sdk.SpanExporter
	url, protocol string
	log           *slog.Logger
	secrets       redact.Secrets
	warnings      rate.Sometimes

	// failed counts the spans that were not taken, and dropped those that were never built.
	failed  atomic.Int64
	dropped func() int64

	// givenUp ends the export that is under way, and all later ones.
	givenUp context.Context
	giveUp  context.CancelFunc
}

func newExporter(endpoint string, log *slog.Logger) (*exporter, error) {
	u, err := url.Parse(endpoint)
	if err != nil {
		return nil, err
	}
	e := &exporter{log: log, secrets: headerSecrets(), warnings: rate.Sometimes{Interval: time.Minute}}
	e.protocol = chosenProtocol(log)
	if u.Scheme == grpcProtocol {
		e.protocol = grpcProtocol
		u.Scheme = "http" // the exporter's word for gRPC in the clear
	}
	if e.protocol != grpcProtocol && u.Path == "" {
		u.Path = tracesPath
	}
	e.url = u.String()
	e.SpanExporter, err = connect(e.url, e.protocol)
	if err != nil {
		return nil, settings.Invalid("otlp_endpoint", "cannot be used: %s", e.secrets.Message(err.Error()))
	}
	e.givenUp, e.giveUp = context.WithCancel(context.Background())
	return e, nil
}

func connect(endpoint, protocol string) (sdk.SpanExporter, error) {
	ctx := context.Background()
	retry := otlptracehttp.RetryConfig{Enabled: true, InitialInterval: retryFor / 10, MaxInterval: retryFor / 3, MaxElapsedTime: retryFor}
	if protocol == grpcProtocol {
		return otlptracegrpc.New(ctx, otlptracegrpc.WithEndpointURL(endpoint), otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig(retry)))
	}
	// This exporter reads the variable too, to choose between protobuf and JSON.
	return otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(endpoint), otlptracehttp.WithRetry(retry))
}

// chosenProtocol passes over a name that it does not know, as the standard asks, so that a cluster's variables cannot stop the mock.
func chosenProtocol(log *slog.Logger) string {
	const usual = "http/protobuf"
	protocol := cmp.Or(setting(os.Getenv, "PROTOCOL"), usual)
	if slices.Contains([]string{usual, "http/json", grpcProtocol}, protocol) {
		return protocol
	}
	log.Warn("OTEL_EXPORTER_OTLP_PROTOCOL is ignored: it must be http/protobuf, http/json or grpc", "value", protocol)
	return usual
}

// ExportSpans returns no error, because the SDK would print it as it is, and a collector's error can repeat a header.
func (e *exporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(e.givenUp, cancel)
	defer stop()
	err := e.givenUp.Err()
	if err == nil {
		err = e.SpanExporter.ExportSpans(ctx, spans)
	}
	switch {
	case err != nil && e.givenUp.Err() != nil:
		e.failed.Add(int64(len(spans)))
		e.warn("it had not taken them when the mock ended")
	case err != nil:
		e.failed.Add(int64(len(spans)))
		e.warn(fmt.Sprintf("%.500s", e.secrets.Message(err.Error())))
	case e.dropped() > 0:
		e.warn("requests ended faster than their spans were taken")
	}
	return nil
}

func (e *exporter) warn(cause string) {
	e.warnings.Do(func() {
		e.log.Warn("spans are not reaching the collector", "to", e.url, "lost", e.lost(), "error", cause)
	})
}

func (e *exporter) lost() int64 { return e.failed.Load() + e.dropped() }

// headerSecrets treats every header of the exporter as a secret, whatever its name.
func headerSecrets() redact.Secrets {
	var secrets redact.Secrets
	for pair := range strings.SplitSeq(setting(os.Getenv, "HEADERS"), ",") {
		_, value, _ := strings.Cut(pair, "=")
		plain, _ := url.PathUnescape(strings.TrimSpace(value)) // the SDK leaves out a header that fails here
		secrets.AddHeader("Authorization", plain)
	}
	return secrets
}
