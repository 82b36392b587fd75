package client

import "context"

// Preconnect opens connections until n wait for a call. It needs the server to have answered one, as in WaitReady.
func (c *Client) Preconnect(ctx context.Context, n int) error { return c.caller.Preconnect(ctx, n) }
