// Package tritonclient speaks Triton's generate routes, and its gRPC service.
package tritonclient

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/inferpace/inferpace/internal/tester/client/core"
	"github.com/inferpace/inferpace/triton"
)

// modelInURL finds the model in a URL that goes as far as its route.
var modelInURL = regexp.MustCompile(`/v2/models/(.+?)(/generate|/generate_stream)?$`)

// httpAdapter speaks Triton's generate routes.
type httpAdapter struct {
	*core.Caller
	// models holds each model that has been looked up.
	models *sync.Map
}

// NewHTTP returns the adapter for the generate routes.
func NewHTTP(c *core.Caller) (core.Adapter, error) { return httpAdapter{c, new(sync.Map)}, nil }

func (t httpAdapter) Probe(ctx context.Context) error {
	_, err := t.Fetch(ctx, t.NewCall(http.MethodGet, t.URL(triton.ReadyPath), nil))
	if core.LacksRoute(err) {
		return nil // A gateway may pass on nothing but the generate routes.
	}
	return err
}

func (t httpAdapter) Model(ctx context.Context) (string, error) {
	name := triton.Ensemble
	if match := modelInURL.FindStringSubmatch(t.Base.Path); match != nil {
		name = match[1]
	}
	// Any answer will do: the call is made so that a server that cannot be reached is reported before the load.
	switch err := t.Probe(ctx); {
	case err == nil || core.StatusOf(err) != 0:
		return name, nil
	case strings.Contains(err.Error(), "malformed HTTP"): // net/http has no type for this error
		return "", errors.New("it does not answer in HTTP/1.1: for Triton's gRPC port, use --api triton-grpc")
	default:
		return "", err
	}
}

func (t httpAdapter) Prepare(r *core.Request) (core.SendFunc, error) {
	m := t.lookUp(cmp.Or(r.Model, triton.Ensemble))
	call, err := generateCall(t.Caller, r, m)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, x *core.Exchange) error {
		reply := newReader(x, t.Tokenizer, m)
		if err := x.Read(ctx, call, func(_, data string) error { return reply.read([]byte(data)) }); err != nil {
			return err
		}
		// Most models' streams have no ending of their own, so a clean end of the body is all there is to check.
		reply.finish()
		return nil
	}, nil
}

// lookUp asks for a model's config once. A gateway may not pass that route on.
func (t httpAdapter) lookUp(name string) model {
	if name == triton.Ensemble {
		return model{style: incremental}
	}
	ask, _ := t.models.LoadOrStore(name, sync.OnceValue(func() model {
		config, _ := t.GetSchema(t.URL(triton.ModelPath(name) + "/config"))
		m := model{
			backend: config.Get("backend").Str,
			style:   styleOf(config.Get("platform").Str, config.Get("parameters."+accumulateParameter+".string_value").Str),
		}
		for _, input := range config.Get("input.#.name").Array() {
			m.inputs = append(m.inputs, input.Str)
		}
		return m
	}))
	return ask.(func() model)()
}
