package core

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/http/httpproxy"

	"github.com/inferpace/inferpace/internal/clock/stamp"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/client/direct"
	"github.com/inferpace/inferpace/loadtest/plan"
)

// idleTimeout is below the 5 s after which uvicorn and llama.cpp close an idle connection.
// Nothing is retried, so a request must not be written to one just as it closes.
const idleTimeout = 4 * time.Second

func (c *Caller) setTransports() error {
	transport, err := c.newTransport()
	if err != nil {
		return err
	}
	c.transport = transport
	if !c.speaksHTTP2() {
		transport.DialTLSContext = c.connections.spares.before(c.dialTLS)
	}
	if c.api.GRPC {
		c.grpc = transport.Clone()
		c.grpc.Protocols = new(http.Protocols)
		c.grpc.Protocols.SetHTTP2(true)
		c.grpc.Protocols.SetUnencryptedHTTP2(true)
	}
	plain := c.Base.Scheme == "http" && !c.speaksHTTP2() && c.Proxy() == ""
	if plain && direct.Supported {
		c.direct = direct.NewPool(c.dialBase, idleTimeout)
	}
	return nil
}

func (c *Caller) speaksHTTP2() bool { return c.Endpoint.HTTP2 || c.api.GRPC }

func (c *Caller) newTransport() (*http.Transport, error) {
	secure, err := newTLSConfig(c.Endpoint)
	if err != nil {
		return nil, err
	}
	proxy, err := c.chooseProxy()
	if err != nil {
		return nil, err
	}
	var protocols http.Protocols
	protocols.SetHTTP1(!c.Endpoint.HTTP2)
	protocols.SetHTTP2(c.Endpoint.HTTP2)
	protocols.SetUnencryptedHTTP2(c.Endpoint.HTTP2)
	return &http.Transport{
		DialContext:     c.connections.spares.before(c.dialPlain),
		Proxy:           proxy,
		TLSClientConfig: secure,
		Protocols:       &protocols,
		// Compression makes servers and proxies hold events back, so it is asked for only by an explicit header.
		DisableCompression: true,
		// The default keeps two connections, and would make every other request connect anew.
		MaxIdleConnsPerHost:    1 << 20,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: direct.MaxHeaderBytes,
		// A handshake outlives the request that began it.
		TLSHandshakeTimeout: c.Endpoint.Timeout,
	}, nil
}

// dialPlain makes a connection that knows when its bytes arrived.
func (c *Caller) dialPlain(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := c.connections.dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	c.connections.add(conn, c.speaksHTTP2())
	return stamp.Wrap(conn), nil
}

// dialBase makes a connection for the fast path.
func (c *Caller) dialBase(ctx context.Context) (net.Conn, error) {
	conn, err := c.connections.dial(ctx, "tcp", addressOf(c.Base))
	if err != nil {
		return nil, err
	}
	c.connections.add(conn, false)
	return conn, nil
}

// addressOf is the host and port that the standard transport would dial for a server or a proxy.
func addressOf(u *url.URL) string {
	usual := map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}
	address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), usual[u.Scheme]))
	ascii, err := httpguts.PunycodeHostPort(address)
	if err != nil {
		return address // the dial will say what is wrong with it
	}
	return ascii
}

// DialFunc opens a connection, as net.Dialer's DialContext does.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// DialWith replaces the network. Call it before any call is made.
func (c *Caller) DialWith(dial DialFunc) { c.connections.dial = dial }

// Connections is how many the caller has made so far.
func (c *Caller) Connections() int { return int(c.connections.made.Load()) }

// connections opens and counts those of a caller, and keeps the few that speak HTTP/2 to close them:
// the transport does not take one for idle until a moment after its last stream was cancelled.
type connections struct {
	dial DialFunc
	made atomic.Int64
	// keptAlive says that the last response left its connection open.
	keptAlive atomic.Bool
	spares    spares

	mu    sync.Mutex
	http2 []net.Conn
}

func (c *connections) add(conn net.Conn, http2 bool) {
	c.made.Add(1)
	if http2 {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.http2 = append(c.http2, conn)
	}
}

func (c *connections) close() {
	c.spares.closeOlderThan(0)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.http2 {
		conn.Close()
	}
	c.http2 = nil
}

func newTLSConfig(e plan.Endpoint) (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: e.Insecure}
	if e.CACert != "" {
		pem, err := os.ReadFile(e.CACert)
		if err != nil {
			return nil, settings.Invalid("ca_cert", "cannot be read: %w", err)
		}
		config.RootCAs, err = x509.SystemCertPool()
		if err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, settings.Invalid("ca_cert", "must be a PEM file of certificates, and %s holds none", e.CACert)
		}
	}
	if e.ClientCert != "" {
		certificate, err := tls.LoadX509KeyPair(e.ClientCert, cmp.Or(e.ClientKey, e.ClientCert))
		if err != nil {
			return nil, settings.Invalid("client_cert", "cannot be loaded with its key (see --client-key): %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

func (c *Caller) chooseProxy() (func(*http.Request) (*url.URL, error), error) {
	switch c.Endpoint.Proxy {
	case none:
		return http.ProxyURL(nil), nil
	case "":
		// Unlike http.ProxyFromEnvironment, this reads the variables anew for each client.
		config := httpproxy.FromEnvironment()
		c.secrets.AddURL(config.HTTPProxy)
		c.secrets.AddURL(config.HTTPSProxy)
		choose := config.ProxyFunc()
		return func(r *http.Request) (*url.URL, error) { return choose(r.URL) }, nil
	}
	proxy, err := c.parseSetting("proxy", c.Endpoint.Proxy, "http", "https", "socks5", "socks5h")
	return http.ProxyURL(proxy), err
}

// Proxy is the proxy that requests go through, without secrets, or "" if they go direct.
func (c *Caller) Proxy() string {
	proxy, err := c.transport.Proxy(&http.Request{URL: c.Base})
	if err != nil || proxy == nil {
		return ""
	}
	return Shown(proxy)
}
