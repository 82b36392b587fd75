package client

import (
	"context"
	"net/http"
	"net/url"
)

// Query is Control for a GET whose route takes parameters. They are added to any that the base URL has.
func (c *Client) Query(ctx context.Context, route string, query url.Values) (Answer, error) {
	u := c.caller.URL(route)
	if u.RawQuery != "" {
		u.RawQuery += "&"
	}
	u.RawQuery += query.Encode()
	reply, err := c.caller.Fetch(ctx, c.caller.NewCall(http.MethodGet, u, nil))
	return reply, c.caller.Safe(err)
}
