package client

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/inferpace/inferpace/internal/redact"
	"github.com/inferpace/inferpace/internal/settings"
)

// none turns off a setting that has a default.
const none = "none"

// knownRoute matches whatever a user may leave at the end of a base URL.
var knownRoute = regexp.MustCompile(`(/v1)?(/chat/completions|/completions|/responses|/models|/generate|/predictions)?$|/v2(/models/.+)?$`)

func (c *Client) setURLs(rawURL string) (err error) {
	if c.base, err = c.parseURL("url", rawURL, "http", "https"); err != nil {
		return err
	}
	c.root = rootOf(c.base)
	for _, raw := range c.endpoint.MetricsURLs {
		if _, err := c.parseURL("metrics_url", raw, "http", "https"); err != nil {
			return err
		}
	}
	if c.endpoint.TimingsURL != "" {
		c.timingsURL, err = c.parseURL("timings_url", c.endpoint.TimingsURL, "http", "https")
	}
	return err
}

// parseURL also notes the URL's secrets, and so is only for setting a client up.
func (c *Client) parseURL(key, raw string, schemes ...string) (*url.URL, error) {
	parsed, err := parseURL(key, raw, schemes...)
	if err == nil {
		c.secrets.AddURL(parsed.String())
	}
	return parsed, err
}

// parseURL reads a URL as people type one. A missing scheme is the first of schemes.
func parseURL(key, raw string, schemes ...string) (*url.URL, error) {
	full := strings.TrimSpace(raw)
	if !strings.Contains(full, "://") {
		full = schemes[0] + "://" + full
	}
	parsed, err := url.Parse(full)
	if err != nil || parsed.Hostname() == "" || !slices.Contains(schemes, parsed.Scheme) {
		return nil, settings.Invalid(key, "must be a URL such as http://localhost:8000, not %q", redact.URL(raw))
	}
	parsed.Path, parsed.RawPath, parsed.Fragment = strings.TrimRight(parsed.Path, "/"), "", ""
	return parsed, nil
}

func rootOf(base *url.URL) string {
	return base.Path[:knownRoute.FindStringIndex(base.Path)[0]]
}

// url returns the URL of one of the server's routes, such as "/generate".
func (c *Client) url(route string) *url.URL { return withPath(c.base, c.root+route) }

func withPath(base *url.URL, path string) *url.URL {
	changed := *base
	changed.Path = path
	return &changed
}

// shown is a URL without its secrets.
func shown(u *url.URL) string { return redact.URL(u.String()) }
