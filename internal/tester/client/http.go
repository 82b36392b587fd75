package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/wire/timings"
)

// maxErrorBytes is as much of a refusal's body as is read.
const maxErrorBytes = 64 << 10

// httpCall is an HTTP request that is ready to send.
type httpCall struct {
	method string
	url    *url.URL
	header http.Header
	body   []byte
}

// newCall makes a call with the user's headers. They hold credentials, so no other host gets them.
func (c *Client) newCall(method string, u *url.URL, body []byte) *httpCall {
	header := http.Header{"User-Agent": c.header["User-Agent"]}
	if u.Scheme == c.base.Scheme && u.Host == c.base.Host {
		header = c.header.Clone()
	}
	if u.User != nil && header.Get("Authorization") == "" {
		password, _ := u.User.Password()
		(&http.Request{Header: header}).SetBasicAuth(u.User.Username(), password)
	}
	if body != nil && header.Get("Content-Type") == "" {
		header.Set("Content-Type", "application/json")
	}
	return &httpCall{method: method, url: u, header: header, body: body}
}

// post encodes a generation request, with its id, the user's extra fields and what the mock is asked to report.
// Nested objects must be of type map[string]any for extra fields to merge into them.
func (c *Client) post(u *url.URL, r *Request, body map[string]any) (*httpCall, error) {
	// Gateways drop headers, so these go in the body too. Only the mock is sure to accept the key.
	if c.endpoint.EventTimes {
		merge(body, map[string]any{timings.Key: map[string]any{"events": true}})
	}
	if c.timingsURL != nil {
		merge(body, map[string]any{timings.Key: map[string]any{"id": r.ID}})
	}
	if c.endpoint.ExtraBody != "" {
		extra, err := decodeObject(c.endpoint.ExtraBody)
		if err != nil {
			return nil, err
		}
		merge(body, extra)
	}
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	call := c.newCall(http.MethodPost, u, encoded)
	if r.ID != "" {
		call.header.Set("X-Request-Id", r.ID)
	}
	if overrides := strings.Join(call.header.Values(timings.Header), ", "); c.endpoint.EventTimes && !strings.Contains(overrides, "events") {
		call.header.Set(timings.Header, strings.TrimPrefix(overrides+", events=true", ", "))
	}
	r.posted = call
	return call, nil
}

// decodeObject keeps numbers as they were written: a 64-bit seed does not survive a float.
func decodeObject(text string) (object map[string]any, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return object, decoder.Decode(&object)
}

// merge applies a JSON merge patch (RFC 7386).
func merge(object, patch map[string]any) {
	for key, value := range patch {
		inner, isObject := object[key].(map[string]any)
		innerPatch, patchesObject := value.(map[string]any)
		switch {
		case value == nil:
			delete(object, key)
		case isObject && patchesObject:
			merge(inner, innerPatch)
		default:
			object[key] = value
		}
	}
}

// roundTrip sends a call, and returns a response with a successful status, which the caller closes.
// It goes to the transport itself, which follows no redirect, and cannot replay a body that has no GetBody.
func (c *Client) roundTrip(ctx context.Context, call *httpCall, link *link) (*response, error) {
	if c.offline.Load() {
		return nil, errors.New("the client is offline")
	}
	request := &http.Request{Method: call.method, URL: call.url, Header: call.header, Host: call.header.Get("Host")}
	request.Close = c.noReuse.Load()
	if len(call.body) > 0 {
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(call.body)), int64(len(call.body))
	}
	raw, err := c.transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(ctx, link.trace()))) //nolint:bodyclose // response.close does
	if err != nil {
		return nil, link.blame(err, c.endpoint.HTTP2)
	}
	if raw.Header.Get("Server") == "llama.cpp" {
		c.noReuse.Store(true)
	}
	res := &response{raw: raw, body: raw.Body, link: link, at: link.lastRead(), endpoint: &c.endpoint}
	if raw.StatusCode/100 != 2 {
		defer res.close()
		body, _ := io.ReadAll(io.LimitReader(res, maxErrorBytes)) // the status says enough without it
		return nil, refusal(raw, string(body))
	}
	return res, nil
}

// fetch makes a call that is not timed, and returns its body.
func (c *Client) fetch(ctx context.Context, call *httpCall) (string, error) {
	res, err := c.roundTrip(ctx, call, &link{})
	if err != nil {
		return "", err
	}
	defer res.close()
	return res.readAll()
}

// answers takes any status for readiness, since a gateway may lack the route,
// but those of a server that is loading, or of a gateway without a server.
func (c *Client) answers(ctx context.Context, u *url.URL) error {
	_, err := c.fetch(ctx, c.newCall(http.MethodGet, u, nil))
	if status := statusOf(err); status != 0 && status < http.StatusBadGateway {
		return nil
	}
	return err
}

// get fetches a JSON document.
func (c *Client) get(ctx context.Context, u *url.URL) (gjson.Result, error) {
	body, err := c.fetch(ctx, c.newCall(http.MethodGet, u, nil))
	if err != nil {
		return gjson.Result{}, err
	}
	return parseJSON(body)
}

// getSchema fetches a document that prepare needs, and prepare has no context.
func (c *Client) getSchema(u *url.URL) (gjson.Result, error) {
	ctx, stop := context.WithTimeout(context.Background(), askTimeout)
	defer stop()
	return c.get(ctx, u)
}

// sender is for an API on which a request is one call, and read takes its response.
func (call *httpCall) sender(read func(*exchange, *response) error) sender {
	return func(ctx context.Context, x *exchange) error {
		res, err := x.send(ctx, call)
		if err != nil {
			return err
		}
		defer res.close()
		return read(x, res)
	}
}

// send makes a timed call. The first of an exchange gives its times to a connection and to headers.
// The caller closes the response.
func (x *exchange) send(ctx context.Context, call *httpCall) (*response, error) {
	link := &link{}
	res, err := x.client.roundTrip(ctx, call, link)
	if at := link.connectedAt(); x.ConnectMS == nil && !at.IsZero() {
		x.ConnectMS = x.since(at)
	}
	if err != nil {
		return nil, err
	}
	if x.HeadersMS == nil {
		x.HeadersMS = x.since(res.at)
	}
	res.exchange = x
	return res, nil
}

// since is a time as a record holds it.
func (x *exchange) since(at time.Time) *float64 { return new(timings.MS(max(at.Sub(x.start), 0))) }
