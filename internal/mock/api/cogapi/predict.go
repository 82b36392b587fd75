package cogapi

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/spec/bound"
	"github.com/inferpace/inferpace/mockserver/config"
)

// delivery is how a prediction's result reaches its client.
type delivery uint8

const (
	blocking delivery = iota
	streaming
	asynchronous
)

// request is a checked body of /predictions.
type request struct {
	// id is empty unless the client chose one.
	id      string
	inputs  inputs
	webhook *webhook
}

func pathID(c echo.Context) string {
	id := c.Param("id")
	// Echo routes on the raw path where that differs from the usual spelling.
	if plain, err := url.PathUnescape(id); err == nil && c.Request().URL.RawPath != "" {
		return plain
	}
	return id
}

func deliveryOf(header http.Header) delivery {
	switch {
	case strings.Contains(header.Get("Accept"), eventStream):
		return streaming
	case header.Get("Prefer") == "respond-async":
		return asynchronous
	}
	return blocking
}

func parseRequest(body []byte, idInPath string, known map[string]field, settings config.Cog) (req request, err error) {
	parsed := gjson.ParseBytes(body)
	id := parsed.Get("id")
	switch req.id = cmp.Or(idInPath, id.Str); {
	case len(body) > 0 && (!gjson.ValidBytes(body) || !parsed.IsObject()):
		return req, invalid("", "the body must be a JSON object")
	case id.Type != gjson.Null && id.Type != gjson.String, len(req.id) > bound.NameBytes:
		return req, invalid("id", "must be a string of at most %d bytes", bound.NameBytes)
	case id.Str != "" && id.Str != req.id:
		return req, invalid("id", "prediction ID must match the ID supplied in the URL")
	}
	if req.inputs, err = parseInputs(parsed.Get("input"), known); err != nil {
		return req, err
	}
	req.webhook, err = parseWebhook(parsed, settings.WebhookHosts)
	return req, err
}

// freeSlots is how many predictions may be open. Cog has no queue, unless the mock was given one.
// Requests of other APIs take slots too.
func (a *api) freeSlots() int {
	models := a.svc.Models()
	if models[0].MaxNumSeqs == 0 || models[0].MaxQueue != nil || models[0].QueueTimeout > 0 {
		return math.MaxInt
	}
	if stats := a.svc.Stats(); len(models) == 1 && stats.Running+stats.Waiting >= models[0].MaxNumSeqs {
		return 0
	}
	return models[0].MaxNumSeqs
}

func (a *api) predict(c echo.Context) error {
	r, cfg := c.Request(), a.svc.Config()
	call, err := a.svc.Accept(r, "cog")
	if err != nil {
		return refuse(c, err)
	}
	// A prediction keeps its inputs both as sent and decoded, and repeats them in its response.
	if err := call.Hold(2 * len(call.Body)); err != nil {
		return refuse(c, call.Refuse(err))
	}
	req, err := parseRequest(call.Body, pathID(c), a.fields, cfg.Cog)
	if err != nil {
		return refuse(c, call.Refuse(err))
	}
	mode, lifetime := deliveryOf(r.Header), r.Context()
	if mode == asynchronous {
		lifetime = a.svc.Closed()
	}
	ctx, cancel := context.WithCancel(lifetime)
	p := newPrediction(req, call.Arrived, cancel)
	p.logsPerformance = cfg.LogPerformanceMetrics || req.inputs.logsPerformance()
	if mode == asynchronous || req.webhook != nil {
		p.backgroundBytes = int64(len(call.Body)) + 1
	}
	if earlier, err := a.running.add(p, a.freeSlots(), cfg); err != nil {
		cancel()
		return refuse(c, call.Refuse(err))
	} else if earlier != nil {
		cancel()
		_ = call.Refuse(errors.New("a prediction with this id is running")) // It starts no job.
		return a.show(c, earlier, mode, http.StatusAccepted)
	}

	job, err := a.start(call, p, mode, cfg)
	if err != nil {
		p.finish(generate.Delta{}, cmp.Or(raised(err), err))
		if raised(err) == nil {
			a.running.leaveBackground(p)
			return refuse(c, err)
		}
	}
	if p.backgroundBytes > 0 {
		go a.attend(p, req.webhook)
	}
	return a.run(ctx, c, p, job, mode)
}

func (a *api) start(call *generate.Call, p *prediction, mode delivery, cfg config.Config) (*generate.Job, error) {
	asked, err := p.inputs.generation(cfg.MaxBodyBytes)
	if err == nil {
		err = call.Hold(len(asked.Prompts[0].Text)) // for the logs
	}
	if err != nil {
		return nil, call.Refuse(err)
	}
	asked.Streamed = mode != blocking
	job, err := call.Start(asked)
	if err == nil {
		p.begin(job, asked.Prompts[0].Text)
	}
	return job, err
}

// run takes the job, which is nil if the predictor has already failed, to its end.
func (a *api) run(ctx context.Context, c echo.Context, p *prediction, job *generate.Job, mode delivery) error {
	switch {
	case job == nil && mode == asynchronous:
		return a.show(c, p, mode, http.StatusAccepted)
	case job == nil:
	case mode == streaming:
		setStreamHeaders(c)
		defer p.finish(generate.Delta{}, context.Canceled) // if the client left
		enc := newEncoder(p)
		return job.Stream(c.Request().WithContext(ctx), enc, generate.StreamOptions{Preamble: enc.start})
	case mode == asynchronous:
		accepted := p.view(p.snapshot())
		go p.runInBackground(ctx, job)
		return c.JSONBlob(http.StatusAccepted, accepted.encode())
	default:
		if result, err := job.Wait(ctx); err != nil {
			p.finish(generate.Delta{}, err)
		} else {
			p.cut(job.Pacing)
			p.finish(result.Choices[0], nil)
		}
	}
	return a.show(c, p, mode, http.StatusOK)
}

// show answers with a prediction that this request does not drive.
func (a *api) show(c echo.Context, p *prediction, mode delivery, status int) error {
	if mode == streaming {
		setStreamHeaders(c)
		follow(c, p, a.svc.Config().StallTimeout)
		return nil
	}
	return c.JSONBlob(status, p.view(p.snapshot()).encode())
}

// attend keeps a prediction's place in the background until it has ended and its webhook knows.
func (a *api) attend(p *prediction, hook *webhook) {
	defer a.running.leaveBackground(p)
	if hook != nil {
		hook.report(a.svc.Closed(), a.webhooks, p, a.svc.Log())
	}
	p.await(a.svc.Closed(), state.ended)
}
