package tritonclient

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/client/core"
	"github.com/inferpace/inferpace/internal/wire/kserve"
	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/triton"
)

// overridePair is one of the mock's overrides, as in "tps=100".
var overridePair = regexp.MustCompile(`(\w+)\s*=\s*[^,;\s]*`)

// grpcAdapter speaks ModelStreamInfer, which every model serves, with a call for each request.
type grpcAdapter struct {
	*core.Caller
	// configs holds the models that have been looked up. Tensors need their names, types and shapes.
	mu      sync.Mutex
	configs map[string]*kserve.ModelConfig
}

// NewGRPC returns the adapter for the gRPC service.
func NewGRPC(c *core.Caller) (core.Adapter, error) {
	return &grpcAdapter{Caller: c, configs: map[string]*kserve.ModelConfig{}}, nil
}

func (t *grpcAdapter) Probe(ctx context.Context) error {
	var ready kserve.Health
	if err := t.AskGRPC(ctx, kserve.Method("ServerReady"), &kserve.Empty{}, &ready); err != nil || ready.Ok {
		return err
	}
	return errors.New("it says that it is not ready")
}

func (t *grpcAdapter) Model(ctx context.Context) (string, error) {
	_, err := t.config(ctx, triton.Ensemble)
	return triton.Ensemble, err
}

func (t *grpcAdapter) config(ctx context.Context, model string) (*kserve.ModelConfig, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.configs[model] == nil {
		var found kserve.ModelConfigResponse
		if err := t.AskGRPC(ctx, kserve.Method("ModelConfig"), &kserve.ModelRequest{Name: model}, &found); err != nil {
			return nil, err
		}
		t.configs[model] = cmp.Or(found.Config, &kserve.ModelConfig{})
	}
	return t.configs[model], nil
}

func (t *grpcAdapter) Prepare(r *core.Request) (core.SendFunc, error) {
	ctx, stop := context.WithTimeout(context.Background(), min(core.AskTimeout, t.Endpoint.Timeout))
	defer stop()
	config, refused := t.config(ctx, cmp.Or(r.Model, triton.Ensemble))
	m := modelOf(config)
	flat, err := generateCall(t.Caller, r, m)
	if err != nil {
		return nil, err
	}
	if refused != nil {
		// A server that is down, or lacks the model, fails this request and not the run.
		return func(context.Context, *core.Exchange) error { return refused }, nil
	}
	request, err := inferRequest(flat.Body, t.NewCall(http.MethodPost, t.Base, nil).Header, config)
	if err != nil {
		return nil, settings.Invalid("model", "cannot take the request: %w", t.Safe(err))
	}
	call, err := t.GRPCCall(kserve.Method("ModelStreamInfer"), request)
	if err != nil {
		return nil, err
	}
	if r.ID != "" {
		call.Header.Set("X-Request-Id", r.ID)
	}
	maps.Copy(call.Header, r.Header)
	return func(ctx context.Context, x *core.Exchange) error { return t.stream(ctx, x, call, m) }, nil
}

// modelOf takes a config, which may be nil.
func modelOf(config *kserve.ModelConfig) model {
	m := model{
		backend: config.GetBackend(),
		style:   styleOf(config.GetPlatform(), config.GetParameters()[accumulateParameter].GetStringValue()),
	}
	for _, input := range config.GetInput() {
		m.inputs = append(m.inputs, input.Name)
	}
	return m
}

// inferRequest makes tensors of a flat body, as Triton's own generate routes would.
func inferRequest(body []byte, header http.Header, config *kserve.ModelConfig) (*kserve.InferRequest, error) {
	request, err := kserve.ParseGenerate(body, config, timings.Key)
	if err != nil {
		return nil, err
	}
	if request.Parameters == nil {
		request.Parameters = map[string]*kserve.Parameter{}
	}
	request.Parameters[kserve.EnableEmptyFinal] = kserve.Bool(true)
	if overrides := bodyOverrides(body, header); overrides != "" {
		request.Parameters[timings.Key] = kserve.String(overrides)
	}
	return request, nil
}

// bodyOverrides spells the mock's key in a body as a parameter. A parameter outranks the header, and the
// body must not, so the keys that the header sets are left out.
func bodyOverrides(body []byte, header http.Header) string {
	given := gjson.GetBytes(body, timings.Key)
	text := given.Str
	if given.IsObject() {
		for key, value := range given.ForEach {
			text += " " + key.Str + "=" + value.String()
		}
	}
	inHeader := map[string]bool{}
	for _, pair := range overridePair.FindAllStringSubmatch(strings.Join(header.Values(timings.Header), ","), -1) {
		inHeader[pair[1]] = true
	}
	text = overridePair.ReplaceAllStringFunc(text, func(pair string) string {
		if inHeader[overridePair.FindStringSubmatch(pair)[1]] {
			return ""
		}
		return pair
	})
	return strings.Trim(text, " ,;")
}

func (t *grpcAdapter) stream(ctx context.Context, x *core.Exchange, call *core.HTTPCall, m model) error {
	reply := newReader(x, t.Tokenizer, m)
	var flat []byte
	return x.ReadGRPC(ctx, call, func(data []byte) error {
		var message kserve.StreamResponse
		if err := proto.Unmarshal(data, &message); err != nil {
			return core.Fail(record.KindMalformed, "the server sent something other than a Triton response: %v", err)
		}
		if message.ErrorMessage != "" {
			return core.Fail(record.KindServer, "%s", message.ErrorMessage)
		}
		response := cmp.Or(message.InferResponse, &kserve.InferResponse{})
		flat = response.AppendGenerate(flat[:0])
		if err := reply.read(flat); err != nil {
			return err
		}
		if response.Parameters[kserve.FinalResponse].GetBoolParam() {
			reply.finish()
			x.End()
		}
		return nil
	})
}
