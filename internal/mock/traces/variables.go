package traces

import (
	"cmp"
	"strings"
)

// setting reads one of the exporter's variables, of which the one for traces outranks the one for all signals.
func setting(getenv func(string) string, name string) string {
	return strings.TrimSpace(cmp.Or(getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), getenv("OTEL_EXPORTER_OTLP_"+name)))
}

// EndpointIn returns the endpoint that OpenTelemetry's variables name, as --otlp-endpoint would take it.
// It is empty where they name none: the SDK's own default of localhost would send spans that nobody asked for.
func EndpointIn(environ map[string]string) string {
	getenv := func(name string) string { return environ[name] }
	endpoint := setting(getenv, "ENDPOINT")
	exporters := cmp.Or(environ["OTEL_TRACES_EXPORTER"], "otlp")
	isOff := strings.EqualFold(environ["OTEL_SDK_DISABLED"], "true") || !strings.Contains(strings.ToLower(exporters), "otlp")
	if endpoint == "" || isOff {
		return ""
	}
	if setting(getenv, "PROTOCOL") == grpcProtocol {
		return withScheme(endpoint, strings.EqualFold(setting(getenv, "INSECURE"), "true"))
	}
	isBase := environ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"] == ""
	if isBase && !strings.HasPrefix(endpoint, "grpc://") {
		return strings.TrimSuffix(endpoint, "/") + tracesPath
	}
	return endpoint
}

// withScheme completes a bare host and port, which the standard allows for gRPC alone.
func withScheme(endpoint string, insecure bool) string {
	switch {
	case strings.Contains(endpoint, "://"):
		return endpoint
	case insecure:
		return "http://" + endpoint
	}
	return "https://" + endpoint
}
