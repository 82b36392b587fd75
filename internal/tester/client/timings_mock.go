package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/record"
)

// mockSource names the mock's own timings, which outrank the native ones that it sends beside them.
const mockSource = "inferpace"

// readMock takes the JSON under the mock's key. Anything else is ignored, such as a request's overrides echoed back.
func (x *exchange) readMock(text string) {
	var report timings.Report
	if text == "" || json.Unmarshal([]byte(text), &report) != nil || report.Server.E2EMS <= 0 {
		return
	}
	measured := report.Server
	x.Server = &record.Server{
		Source: mockSource, IncludesQueue: true,
		QueueMS: &measured.QueueMS, FirstTokenMS: &measured.FirstTokenMS, TTFTMS: &measured.TTFTMS, E2EMS: &measured.E2EMS,
		Writes: measured.Writes, EventsMS: measured.EventsMS, TextHash: x.client.tidy(report.TextHash),
	}
	x.Expected = new(record.Expected(report.Expected))
	x.counts.timedOutput = report.Tokens
}

func (x *exchange) hasMockTimings() bool { return x.Server != nil && x.Server.Source == mockSource }

// fetchMockTimings asks the mock for timings that did not survive the way here. If it has none, they stay absent.
func (x *exchange) fetchMockTimings(ctx context.Context) {
	c := x.client
	if c.timingsURL == nil || x.Outcome != record.Succeeded || x.hasMockTimings() {
		return
	}
	if body, err := c.askTimings(ctx, x.request.ID); err == nil {
		x.readMock(body)
	}
}

// askTimings sends the API key along, since the mock is the server that a gateway passes it on to.
func (c *Client) askTimings(ctx context.Context, id string) (string, error) {
	ctx, stop := context.WithTimeout(ctx, askTimeout)
	defer stop()
	call := c.newCall(http.MethodGet, withPath(c.timingsURL, rootOf(c.timingsURL)+timings.Route+id), nil)
	if key := c.header["Authorization"]; key != nil && c.timingsURL.User == nil {
		call.header["Authorization"] = key
	}
	return c.fetch(ctx, call)
}

// checkTimingsURL finds out before a run what would otherwise only show as timings that are absent.
func (c *Client) checkTimingsURL(ctx context.Context) error {
	if c.timingsURL == nil {
		return nil
	}
	if _, err := c.askTimings(ctx, "unknown"); err != nil && statusOf(err) != http.StatusNotFound {
		return fmt.Errorf("cannot fetch timings from --timings-url %s: %w", shown(c.timingsURL), c.safe(err))
	}
	return nil
}
