package cogapi

import (
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/mock/jsonbuf"
	"github.com/inferpace/inferpace/internal/wire/cog"
)

const eventStream = "text/event-stream"

func setStreamHeaders(c echo.Context) {
	c.Response().Header().Set(echo.HeaderContentType, eventStream)
	c.Response().Header().Set(echo.HeaderCacheControl, "no-cache")
}

// encoder writes a prediction's server-sent events.
type encoder struct {
	p     *prediction
	event jsonbuf.Buffer
}

func newEncoder(p *prediction) *encoder { return &encoder{p: p, event: jsonbuf.New(256)} }

func (e *encoder) start(out *generate.Frames) {
	out.Named(cog.EventStart, e.event.Reset().Raw(`{"id":`).Quote(e.p.id).Key("status").Quote(cog.Processing).Raw("}").Bytes)
}

func (e *encoder) Event(out *generate.Frames, d generate.Delta) {
	if index, added := e.p.yield(d.To); added {
		e.output(out, index, e.p.job.Choices[0].Slice(d.From, d.To))
	}
	if d.Last {
		e.p.finish(d, nil)
		e.completed(out, e.p.snapshot())
	}
}

func (e *encoder) Fail(out *generate.Frames, err *generate.Error) {
	e.p.finish(generate.Delta{}, err)
	e.completed(out, e.p.snapshot())
}

func (e *encoder) output(out *generate.Frames, index int, text string) {
	out.Named(cog.EventOutput, e.event.Reset().Raw(`{"chunk":`).Quote(text).Key("index").Int(index).Raw("}").Bytes)
}

// completed is how every prediction ends, a failed one too.
func (e *encoder) completed(out *generate.Frames, s state) {
	final := e.p.view(s)
	if final.Status == cog.Succeeded {
		for line := range strings.Lines(final.Logs) {
			out.Named(cog.EventLog, e.event.Reset().Raw(`{"source":"stdout","data":`).Quote(line).Raw("}").Bytes)
		}
		for _, name := range []string{cog.InputTokenCount, cog.OutputTokenCount} {
			e.event.Reset().Raw(`{"name":`).Quote(name).Key("value").Value(final.Metrics[name])
			out.Named(cog.EventMetric, e.event.Raw(`,"mode":"replace"}`).Bytes)
		}
	}
	out.Named(cog.EventCompleted, final.encode())
}

// follow streams a prediction that another request drives, from its start, as Cog does for a repeated PUT.
func follow(c echo.Context, p *prediction, stallTimeout time.Duration) {
	ctx, w := c.Request().Context(), c.Response().Writer
	control, enc := http.NewResponseController(w), newEncoder(p)
	defer control.SetWriteDeadline(time.Time{}) //nolint:errcheck // a foreign server may have no deadlines
	var out generate.Frames
	enc.start(&out)
	for sent, s := 0, p.snapshot(); ctx.Err() == nil; out.Reset() {
		for ; sent < len(s.ends); sent++ {
			enc.output(&out, sent, s.item(sent))
		}
		if s.ended() {
			enc.completed(&out, s)
		}
		_ = control.SetWriteDeadline(time.Now().Add(stallTimeout))
		if _, err := w.Write(out.Bytes()); err != nil || control.Flush() != nil || s.ended() {
			return
		}
		s = p.await(ctx, func(s state) bool { return s.ended() || len(s.ends) > sent })
	}
}
