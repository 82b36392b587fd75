// Package client calls a server on any API, and times what comes back.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/inferpace/inferpace/internal/redact"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
)

const (
	// askTimeout bounds one call that generates nothing.
	askTimeout   = 10 * time.Second
	readyPolling = 100 * time.Millisecond
)

// Client calls one server. It is safe for concurrent use.
type Client struct {
	endpoint  plan.Endpoint
	api       api
	adapter   adapter
	tokenizer *tokenizer.Tokenizer
	// base is the URL as it was given, and root its path without any API's route.
	base *url.URL
	root string
	// header goes with every request to the server, credentials included.
	header     http.Header
	transport  *http.Transport
	timingsURL *url.URL
	secrets    redact.Secrets
	// noReuse is set on meeting llama.cpp, which offers keep-alive and then closes the connection after each stream.
	// A request that followed at once would be lost, and nothing is retried.
	noReuse     *atomic.Bool
	offline     *atomic.Bool
	connections *connections
}

// New makes a client for the server at rawURL, without calling it. Without a tokenizer, events stand in for uncounted tokens.
func New(e plan.Endpoint, rawURL string, tok *tokenizer.Tokenizer) (*Client, error) {
	c := &Client{endpoint: e, tokenizer: tok, noReuse: new(atomic.Bool), offline: new(atomic.Bool), connections: new(connections)}
	var err error
	if c.api, err = findAPI(e.API); err != nil {
		return nil, err
	}
	if err := c.setURLs(rawURL); err != nil {
		return nil, err
	}
	if err := c.setHeader(); err != nil {
		return nil, err
	}
	c.secrets.AddJSON(e.ExtraBody)
	if c.transport, err = c.newTransport(); err != nil {
		return nil, err
	}
	if c.adapter, err = c.api.open(c); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Client) setHeader() error {
	c.header = http.Header{}
	for _, line := range c.endpoint.Headers {
		name, value, ok := strings.Cut(line, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !ok || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return settings.Invalid("header", "must be 'Name: value', on one line")
		}
		c.header.Add(name, value)
		c.secrets.AddHeader(name, value)
	}
	key := strings.TrimSpace(c.endpoint.APIKey)
	if key == "" && c.base.User == nil && c.api.keyVariable != "" {
		key = strings.TrimSpace(os.Getenv(c.api.keyVariable))
	}
	if !httpguts.ValidHeaderFieldValue(key) {
		return settings.Invalid("api_key", "holds a line break or another control character")
	}
	c.secrets.Add(key)
	if key != "" && c.header.Get("Authorization") == "" {
		c.header.Set("Authorization", "Bearer "+key)
	}
	if c.header.Get("User-Agent") == "" {
		c.header.Set("User-Agent", "inferpace")
	}
	return nil
}

// GoOffline makes every call fail, for a dry run. Prepare, which asks some servers what their model takes, then guesses.
func (c *Client) GoOffline() { c.offline.Store(true) }

// Check finds what is wrong with an endpoint whose server is yet to start, and returns every secret that it would be sent.
func Check(e plan.Endpoint) (redact.Secrets, error) {
	e.API = plan.Default().API // The backend may choose another.
	c, err := New(e, cmp.Or(cmp.Or(e.URLs...), "localhost"), nil)
	if err != nil {
		return redact.Secrets{}, err
	}
	return c.secrets, nil
}

// URL is the server's base URL, without secrets.
func (c *Client) URL() string { return shown(c.base) }

// API is the name of the API that the client speaks.
func (c *Client) API() string { return c.endpoint.API }

// Batches says whether one Request can hold several prompts.
func (c *Client) Batches() bool { return c.api.batches }

// WaitReady polls the server until it can take requests, for at most the endpoint's ReadyTimeout.
// Without one, it only checks that the server can be reached.
func (c *Client) WaitReady(ctx context.Context) error {
	check := c.pollReady
	if c.endpoint.ReadyTimeout == 0 {
		check = c.checkReachable
	}
	if err := check(ctx); err != nil {
		return err
	}
	return c.checkTimingsURL(ctx)
}

func (c *Client) pollReady(ctx context.Context) error {
	limited, stop := context.WithTimeout(ctx, c.endpoint.ReadyTimeout)
	defer stop()
	last := errors.New("it gave no answer")
	for {
		attempt, cancel := context.WithTimeout(limited, askTimeout)
		err := c.adapter.probe(attempt)
		if attempt.Err() == nil {
			last = err
		}
		cancel()
		if err == nil {
			return nil
		}
		if pause(limited, readyPolling) != nil {
			return cmp.Or(ctx.Err(), fmt.Errorf("%s was not ready within %v: %w", c.URL(), c.endpoint.ReadyTimeout, c.safe(last)))
		}
	}
}

func (c *Client) checkReachable(ctx context.Context) error {
	limited, stop := context.WithTimeout(ctx, askTimeout)
	defer stop()
	known, ok := errors.AsType[*failure](c.adapter.probe(limited))
	if ctx.Err() != nil || !ok || known.Kind != record.KindConnect {
		return ctx.Err()
	}
	if proxy := c.Proxy(); proxy != "" {
		return fmt.Errorf("cannot reach %s through the proxy %s: %w; --proxy none goes direct", c.URL(), proxy, c.safe(known))
	}
	if strings.Contains(strings.ToLower(known.Message), "tls") { // the server is there, and the message has the fix
		return fmt.Errorf("cannot reach %s: %w", c.URL(), c.safe(known))
	}
	return fmt.Errorf("cannot reach %s: %w; check --url, or wait for the server with --ready-timeout", c.URL(), c.safe(known))
}

// Model returns the endpoint's model, or else asks the server for one.
func (c *Client) Model(ctx context.Context) (string, error) {
	if c.endpoint.Model != "" {
		return c.endpoint.Model, nil
	}
	limited, stop := context.WithTimeout(ctx, askTimeout)
	defer stop()
	name, err := c.adapter.model(limited)
	switch {
	case err == nil || ctx.Err() != nil:
		return name, ctx.Err()
	case limited.Err() != nil:
		return "", fmt.Errorf("%s named no model within %v: name one with --model", c.URL(), askTimeout)
	case statusOf(err) == 0 || statusOf(err) == http.StatusUnauthorized:
		return "", fmt.Errorf("cannot ask %s for its model: %w", c.URL(), c.safe(err))
	}
	return "", fmt.Errorf("cannot ask %s for its model: %w; check --url and --api, or name one with --model", c.URL(), c.safe(err))
}

// Close drops the client's connections.
func (c *Client) Close() {
	if closer, ok := c.adapter.(io.Closer); ok {
		_ = closer.Close() // no result depends on it
	}
	c.transport.CloseIdleConnections()
	c.connections.close()
}
