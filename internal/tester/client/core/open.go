package core

import (
	"bytes"
	"context"
	"io"
	"net/http"
)

// Open sends a call once, and returns its response unread, whatever the status: it is for those who judge
// the response itself. The caller closes the body.
func (c *Caller) Open(ctx context.Context, call *HTTPCall) (*http.Response, error) {
	request := &http.Request{Method: call.method, URL: call.url, Header: call.Header, Host: call.Header.Get("Host")}
	if len(call.Body) > 0 {
		request.Body = io.NopCloser(bytes.NewReader(call.Body))
		request.ContentLength = int64(len(call.Body))
	}
	return c.transport.RoundTrip(request.WithContext(ctx))
}
