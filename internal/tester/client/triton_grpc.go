package client

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/wire/kserve"
	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/triton"
)

// tritonGRPC speaks ModelStreamInfer, which every model serves, with a call for each request.
type tritonGRPC struct {
	*Client
	// configs holds the models that have been looked up. Tensors need their names, types and shapes.
	mu      sync.Mutex
	configs map[string]*kserve.ModelConfig
}

func newTritonGRPC(c *Client) (adapter, error) {
	// Metrics and the mock's timings are still fetched on c's own transport.
	own := *c
	own.transport = c.transport.Clone()
	own.transport.Protocols = new(http.Protocols)
	own.transport.Protocols.SetHTTP2(true)
	own.transport.Protocols.SetUnencryptedHTTP2(true)
	return &tritonGRPC{Client: &own, configs: map[string]*kserve.ModelConfig{}}, nil
}

func (t *tritonGRPC) probe(ctx context.Context) error {
	var ready kserve.Health
	if err := t.askGRPC(ctx, "ServerReady", &kserve.Empty{}, &ready); err != nil || ready.Ok {
		return err
	}
	return errors.New("it says that it is not ready")
}

func (t *tritonGRPC) model(ctx context.Context) (string, error) {
	_, err := t.config(ctx, triton.Ensemble)
	return triton.Ensemble, err
}

func (t *tritonGRPC) config(ctx context.Context, model string) (*kserve.ModelConfig, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.configs[model] == nil {
		var found kserve.ModelConfigResponse
		if err := t.askGRPC(ctx, "ModelConfig", &kserve.ModelRequest{Name: model}, &found); err != nil {
			return nil, err
		}
		t.configs[model] = cmp.Or(found.Config, &kserve.ModelConfig{})
	}
	return t.configs[model], nil
}

func (t *tritonGRPC) prepare(r *Request) (sender, error) {
	flat, err := tritonHTTP{Client: t.Client}.generateCall(r)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithTimeout(context.Background(), min(askTimeout, t.endpoint.Timeout))
	defer stop()
	config, refused := t.config(ctx, cmp.Or(r.Model, triton.Ensemble))
	if refused != nil {
		// A server that is down, or lacks the model, fails this request and not the run.
		return func(context.Context, *exchange) error { return refused }, nil
	}
	request, err := inferRequest(flat.body, config)
	if err != nil {
		return nil, settings.Invalid("model", "cannot take the request: %w", t.safe(err))
	}
	call, err := t.grpcCall("ModelStreamInfer", request)
	if err != nil {
		return nil, err
	}
	if r.ID != "" {
		call.header.Set("X-Request-Id", r.ID)
	}
	style := styleOf(config.Platform, config.Parameters[accumulateParameter].GetStringValue())
	return func(ctx context.Context, x *exchange) error { return t.stream(ctx, x, call, style) }, nil
}

// inferRequest makes tensors of a flat body, as Triton's own generate routes would.
func inferRequest(body []byte, config *kserve.ModelConfig) (*kserve.InferRequest, error) {
	request, err := kserve.ParseGenerate(body, config, timings.Key)
	if err != nil {
		return nil, err
	}
	if request.Parameters == nil {
		request.Parameters = map[string]*kserve.Parameter{}
	}
	request.Parameters[kserve.EnableEmptyFinal] = kserve.Bool(true)
	var overrides []string
	for key, value := range gjson.GetBytes(body, timings.Key).ForEach {
		overrides = append(overrides, key.Str+"="+value.String())
	}
	if len(overrides) > 0 {
		request.Parameters[timings.Key] = kserve.String(strings.Join(overrides, ", "))
	}
	return request, nil
}

func (t *tritonGRPC) stream(ctx context.Context, x *exchange, call *httpCall, style streamStyle) error {
	x.client = t.Client
	res, err := x.send(ctx, call)
	if err != nil {
		return err
	}
	defer res.close()
	reply := newTritonReply(x, style)
	var flat []byte
	return res.grpcMessages(func(data []byte) error {
		x.arrive(res.at)
		var message kserve.StreamResponse
		if err := proto.Unmarshal(data, &message); err != nil {
			return fail(record.KindMalformed, "the server sent something other than a Triton response: %v", err)
		}
		if message.ErrorMessage != "" {
			return fail(record.KindServer, "%s", message.ErrorMessage)
		}
		response := cmp.Or(message.InferResponse, &kserve.InferResponse{})
		flat = response.AppendGenerate(flat[:0])
		if err := reply.read(flat); err != nil {
			return err
		}
		if response.Parameters[kserve.FinalResponse].GetBoolParam() {
			reply.finish()
			x.end()
		}
		return nil
	})
}
