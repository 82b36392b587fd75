package core

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/record"
)

// mockSource names the mock's own timings, which outrank the native ones that it sends beside them.
const mockSource = "inferpace"

// ReadMock takes the JSON under the mock's key. Anything else is ignored, such as a request's overrides echoed back.
func (x *Exchange) ReadMock(text string) {
	var report timings.Report
	if text == "" || json.Unmarshal([]byte(text), &report) != nil || report.Server.E2EMS <= 0 {
		return
	}
	measured := report.Server
	x.Server = &record.Server{
		Source: mockSource, IncludesQueue: true,
		QueueMS: &measured.QueueMS, FirstTokenMS: &measured.FirstTokenMS, TTFTMS: &measured.TTFTMS, E2EMS: &measured.E2EMS,
		Writes: measured.Writes, EventsMS: measured.EventsMS, TextHash: x.caller.tidy(report.TextHash),
	}
	if h := report.Handover; h != nil {
		h.Kind, h.PrefillReplica = x.caller.tidy(h.Kind), x.caller.tidy(h.PrefillReplica)
		x.Server.Handover = new(record.Handover(*h))
	}
	x.Expected = new(record.Expected(report.Expected))
	x.counts.timedOutput = report.Tokens
}

// WillAskMock says that the mock's timings are fetched afterwards, if the response lacks them.
func (x *Exchange) WillAskMock() bool { return len(x.caller.timingsURLs) > 0 }

// HasMockTimings says whether the mock's own timings have arrived.
func (x *Exchange) HasMockTimings() bool { return x.Server != nil && x.Server.Source == mockSource }

// fetchMockTimings asks each mock in turn for timings that did not survive the way here. If none has them, they stay absent.
func (x *Exchange) fetchMockTimings(ctx context.Context) {
	for _, mock := range x.caller.timingsURLs {
		if x.Outcome != record.Succeeded || x.HasMockTimings() {
			return
		}
		if body, err := x.caller.askTimings(ctx, mock, x.Request.ID); err == nil {
			x.ReadMock(body)
		}
	}
}

// askTimings sends the API key along, since the mock is the server that a gateway passes it on to.
func (c *Caller) askTimings(ctx context.Context, mock *url.URL, id string) (string, error) {
	ctx, stop := context.WithTimeout(ctx, AskTimeout)
	defer stop()
	call := c.NewCall(http.MethodGet, WithPath(mock, rootOf(mock)+timings.Route+id), nil)
	if key := c.header["Authorization"]; key != nil && mock.User == nil {
		call.Header["Authorization"] = key
	}
	reply, err := c.Fetch(ctx, call)
	return reply.Body, err
}

// CheckTimingsURL finds out before a run what would otherwise only show as timings that are absent.
func (c *Caller) CheckTimingsURL(ctx context.Context) error {
	for _, mock := range c.timingsURLs {
		if _, err := c.askTimings(ctx, mock, "unknown"); err != nil && StatusOf(err) != http.StatusNotFound {
			return fmt.Errorf("cannot fetch timings from --timings-url %s: %w", Shown(mock), c.Safe(err))
		}
	}
	return nil
}
