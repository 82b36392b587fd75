package config

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/inferpace/inferpace/internal/settings"
)

// Listen says where the mock is reached, and by whom. A port of 0 picks a free one, and nil is off.
type Listen struct {
	Host         string        `yaml:"host" env:"HOST" help:"address to listen on"`
	Port         int           `yaml:"port" env:"PORT" help:"port of all HTTP APIs and /metrics; 0 picks one"`
	GRPCPort     *int          `yaml:"grpc_port,omitempty" env:"GRPC_PORT" help:"port of Triton's gRPC API (default: off)"`
	APIKey       string        `yaml:"api_key,omitempty" env:"API_KEY" secret:"true" help:"bearer token that requests must carry"`
	TLSCert      string        `yaml:"tls_cert,omitempty" env:"TLS_CERT" help:"PEM certificate; with --tls-key, every port speaks TLS"`
	TLSKey       string        `yaml:"tls_key,omitempty" env:"TLS_KEY" help:"PEM file with the certificate's private key"`
	AdminPort    *int          `yaml:"admin_port,omitempty" env:"ADMIN_PORT" help:"port of the admin API (default: off)"`
	AdminKey     string        `yaml:"admin_key,omitempty" env:"ADMIN_KEY" secret:"true" help:"bearer token of the admin API, which then listens on --host and not on loopback alone"`
	DrainTimeout time.Duration `yaml:"drain_timeout" env:"DRAIN_TIMEOUT" help:"how long open streams may run on after SIGTERM"`
}

const highestPort = 65535

func defaultListen() Listen {
	return Listen{Host: "127.0.0.1", Port: 8000, DrainTimeout: 25 * time.Second}
}

func (l Listen) validate() error {
	switch {
	case l.Host == "":
		return settings.Invalid("host", "is empty: use 127.0.0.1 for this machine alone, or 0.0.0.0 for every interface")
	case l.TLSCert != "" && l.TLSKey == "":
		return settings.Invalid("tls_cert", "needs --tls-key too")
	case l.TLSKey != "" && l.TLSCert == "":
		return settings.Invalid("tls_key", "needs --tls-cert too")
	case l.AdminKey != "" && l.AdminPort == nil:
		return settings.Invalid("admin_key", "needs --admin-port, without which the admin API is off")
	}
	return cmp.Or(
		validPort("port", &l.Port), validPort("grpc_port", l.GRPCPort), validPort("admin_port", l.AdminPort),
		settings.NotNegative("drain_timeout", l.DrainTimeout),
	)
}

func validPort(key string, port *int) error {
	if port == nil {
		return nil
	}
	return settings.Between(key, *port, 0, highestPort)
}

// validOrigins refuses what no browser would ever send as its origin.
func validOrigins(origins []string) error {
	for _, origin := range origins {
		u, err := url.Parse(origin)
		isOrigin := err == nil && u.Host != "" && origin == u.Scheme+"://"+strings.ToLower(u.Host)
		if !isOrigin && origin != "*" && origin != "null" {
			return settings.Invalid("cors_origin", "must be *, or a scheme and host with no path, such as http://localhost:3000, not %q", origin)
		}
	}
	return nil
}
