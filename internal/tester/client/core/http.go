package core

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"

	"github.com/tidwall/gjson"
)

// maxErrorBytes is as much of a refusal's body as is read.
const maxErrorBytes = 64 << 10

// HTTPCall is an HTTP request that is ready to send. It can be sent many times.
type HTTPCall struct {
	method string
	url    *url.URL
	// Header may be added to until the call is sent.
	Header http.Header
	Body   []byte
	grpc   bool
}

// NewCall makes a call with the user's headers. They hold credentials, so no other host gets them.
func (c *Caller) NewCall(method string, u *url.URL, body []byte) *HTTPCall {
	header := http.Header{"User-Agent": c.header["User-Agent"]}
	if u.Scheme == c.Base.Scheme && u.Host == c.Base.Host {
		header = c.header.Clone()
	}
	if u.User != nil && header.Get("Authorization") == "" {
		password, _ := u.User.Password()
		(&http.Request{Header: header}).SetBasicAuth(u.User.Username(), password)
	}
	if body != nil && header.Get("Content-Type") == "" {
		header.Set("Content-Type", "application/json")
	}
	return &HTTPCall{method: method, url: u, Header: header, Body: body}
}

// roundTrip sends a call, and returns a response with a successful status, which the caller closes.
// It goes to the transport itself, which follows no redirect, and cannot replay a body that has no GetBody.
func (c *Caller) roundTrip(ctx context.Context, call *HTTPCall, link *link) (*response, error) {
	if c.offline.Load() {
		return nil, errors.New("the client is offline")
	}
	request := &http.Request{Method: call.method, URL: call.url, Header: call.Header, Host: call.Header.Get("Host")}
	request.Close = c.noReuse.Load()
	if len(call.Body) > 0 {
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(call.Body)), int64(len(call.Body))
	}
	transport := c.transport
	if call.grpc {
		transport = c.grpc
	}
	raw, err := transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(ctx, link.trace()))) //nolint:bodyclose // response.close does
	if err != nil {
		return nil, link.blame(err, c.Endpoint.HTTP2)
	}
	if raw.Header.Get("Server") == "llama.cpp" {
		c.noReuse.Store(true)
	}
	res := &response{raw: raw, body: raw.Body, link: link, at: link.lastRead(), endpoint: &c.Endpoint}
	if raw.StatusCode/100 != 2 {
		defer res.close()
		body, _ := io.ReadAll(io.LimitReader(res, maxErrorBytes)) // the status says enough without it
		return nil, refusal(raw, string(body))
	}
	return res, nil
}

// Reply is a server's answer to a call that is not timed.
type Reply struct {
	// Status is 0 if the server gave none.
	Status int
	Header http.Header
	Body   string
}

// Missing says that the server has no such route.
func (r Reply) Missing() bool {
	return r.Status == http.StatusNotFound || r.Status == http.StatusMethodNotAllowed
}

// Fetch makes a call that is not timed. Any status but a success is also an error.
func (c *Caller) Fetch(ctx context.Context, call *HTTPCall) (Reply, error) {
	res, err := c.roundTrip(ctx, call, &link{})
	if err != nil {
		return Reply{Status: StatusOf(err)}, err
	}
	defer res.close()
	body, err := res.readAll()
	return Reply{Status: res.raw.StatusCode, Header: res.raw.Header, Body: body}, err
}

// Answers returns nil if a server is there. A gateway may lack the route, so any status below 502 will do:
// those from 502 up come from a server that is loading, or from a gateway without a server.
func (c *Caller) Answers(ctx context.Context, u *url.URL) error {
	_, err := c.Fetch(ctx, c.NewCall(http.MethodGet, u, nil))
	if status := StatusOf(err); status != 0 && status < http.StatusBadGateway {
		return nil
	}
	return err
}

// Get fetches a JSON document.
func (c *Caller) Get(ctx context.Context, u *url.URL) (gjson.Result, error) {
	reply, err := c.Fetch(ctx, c.NewCall(http.MethodGet, u, nil))
	if err != nil {
		return gjson.Result{}, err
	}
	return ParseJSON(reply.Body)
}

// GetSchema fetches a document for an adapter's Prepare, which has no context.
func (c *Caller) GetSchema(u *url.URL) (gjson.Result, error) {
	ctx, stop := context.WithTimeout(context.Background(), AskTimeout)
	defer stop()
	return c.Get(ctx, u)
}
