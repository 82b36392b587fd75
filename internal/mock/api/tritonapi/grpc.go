package tritonapi

import (
	"context"
	"net/http"
	"runtime/debug"

	"google.golang.org/grpc"
	_ "google.golang.org/grpc/encoding/gzip" // Triton's clients can ask for it.
	"google.golang.org/grpc/metadata"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/spec/bound"
	"github.com/inferpace/inferpace/internal/wire/kserve"
	"github.com/inferpace/inferpace/internal/wire/timings"
)

// Register adds the gRPC inference service.
func (a *API) Register(server *grpc.Server) {
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: kserve.Service,
		Methods: []grpc.MethodDesc{
			unary("ServerLive", func(context.Context, *kserve.Empty) (any, error) {
				return &kserve.Health{Ok: true}, nil
			}),
			unary("ServerReady", func(context.Context, *kserve.Empty) (any, error) {
				return &kserve.Health{Ok: a.svc.Ready()}, nil
			}),
			unary("ModelReady", func(_ context.Context, r *kserve.ModelRequest) (any, error) {
				return &kserve.Health{Ok: a.modelReady(r.Name, r.Version)}, nil
			}),
			unary("ServerMetadata", func(ctx context.Context, _ *kserve.Empty) (any, error) {
				return serverMetadata(), a.svc.Authorize(headerOf(ctx))
			}),
			unary("RepositoryIndex", func(ctx context.Context, r *kserve.RepositoryIndexRequest) (any, error) {
				return a.index(r.Ready), a.svc.Authorize(headerOf(ctx))
			}),
			unary("ModelMetadata", a.about(func(m *model) any { return m.config.Metadata(version) })),
			unary("ModelConfig", a.about(func(m *model) any { return &kserve.ModelConfigResponse{Config: m.config} })),
			unary("ModelStatistics", a.modelStatistics),
		},
		Streams: []grpc.StreamDesc{
			{StreamName: "ModelInfer", Handler: a.modelInfer},
			{StreamName: "ModelStreamInfer", ClientStreams: true, ServerStreams: true, Handler: a.modelStreamInfer},
		},
	}, nil)
}

func unary[Request any](name string, handle func(context.Context, *Request) (any, error)) grpc.MethodDesc {
	handler := func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		request := new(Request)
		if err := decode(request); err != nil {
			return nil, err
		}
		response, err := handle(ctx, request)
		return response, grpcError(err)
	}
	return grpc.MethodDesc{MethodName: name, Handler: handler}
}

// about is a method that describes the model that its request names.
func (a *API) about(describe func(*model) any) func(context.Context, *kserve.ModelRequest) (any, error) {
	return func(ctx context.Context, r *kserve.ModelRequest) (any, error) {
		if err := a.svc.Authorize(headerOf(ctx)); err != nil {
			return nil, err
		}
		m, err := a.find(r.Name, r.Version)
		if err != nil {
			return nil, err
		}
		return describe(m), nil
	}
}

func (a *API) modelStatistics(ctx context.Context, r *kserve.ModelRequest) (any, error) {
	if r.Name == "" {
		return statistics(a.models...), a.svc.Authorize(headerOf(ctx))
	}
	return a.about(func(m *model) any { return statistics(m) })(ctx, r)
}

// survive turns a panic into its request's error, as net/http does and gRPC does not.
func (a *API) survive(err *error) {
	if cause := recover(); cause != nil {
		a.svc.Log().Error("a gRPC request panicked", "cause", cause, "stack", string(debug.Stack()))
		*err = generate.Errorf(generate.Internal, "The request's handler panicked.")
	}
}

// modelInfer is a unary method. It is registered as a stream, which is the same on the wire, so as to read its own request.
func (a *API) modelInfer(_ any, call grpc.ServerStream) error {
	m, err := a.readMessage(call.Context())
	if err != nil {
		return grpcError(err)
	}
	defer m.call.Close()
	response, err := a.inferWhole(call.Context(), m)
	if err != nil {
		return grpcError(err)
	}
	return call.SendMsg(response)
}

func (a *API) inferWhole(ctx context.Context, m message) (_ *kserve.InferResponse, err error) {
	defer a.survive(&err)
	if a.settings.Policy == "decoupled" {
		return nil, m.call.Refuse(withStatus(http.StatusNotImplemented, "ModelInfer RPC doesn't support models with decoupled transaction policy"))
	}
	r, err := a.decode(m)
	if err != nil {
		return nil, m.call.Refuse(err)
	}
	in, err := a.startGRPC(m, r)
	if err != nil {
		return nil, err
	}
	return in.whole(ctx)
}

// startGRPC admits a request. Its string parameter "inferpace" outranks the call's X-Inferpace metadata,
// because metadata is the same for all the requests on a stream.
func (a *API) startGRPC(m message, r *kserve.InferRequest) (*inference, error) {
	overrides := r.Parameters[timings.Key].GetStringParam()
	if len(overrides) > bound.OverrideBytes {
		return nil, m.call.Refuse(generate.Errorf(generate.Invalid, "parameter '%s' is longer than %d bytes", timings.Key, bound.OverrideBytes))
	}
	if overrides != "" {
		m.header.Add(timings.Header, overrides) // the last value outranks the others
	}
	if err := m.call.Admit(); err != nil {
		return nil, err
	}
	model, err := a.find(r.ModelName, r.ModelVersion)
	if err != nil {
		return nil, m.call.Refuse(err)
	}
	return a.start(m.call, model, r)
}

func headerOf(ctx context.Context) http.Header {
	header := http.Header{}
	pairs, _ := metadata.FromIncomingContext(ctx)
	for key, values := range pairs {
		header[http.CanonicalHeaderKey(key)] = values
	}
	return header
}
