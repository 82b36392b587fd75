package main

import (
	"fmt"

	"github.com/inferpace/inferpace/internal/mock/traces"
	"github.com/inferpace/inferpace/mockserver/config"
)

// addOTelEndpoint falls back on OpenTelemetry's variables.
// They are often set for a whole cluster, so an endpoint that the mock cannot use does not stop it.
func (a *app) addOTelEndpoint(cfg *config.Config) {
	if cfg.OTLPEndpoint != "" {
		return
	}
	endpoint := traces.EndpointIn(a.environ)
	alone := config.Default()
	alone.OTLPEndpoint = endpoint
	if err := alone.Validate(); err != nil {
		fmt.Fprintln(a.stderr, "no traces are sent, since the endpoint in OpenTelemetry's variables cannot be used:", err)
		return
	}
	cfg.OTLPEndpoint = endpoint
}
