package tritonapi

import (
	"net/http"

	"google.golang.org/protobuf/proto"

	"github.com/inferpace/inferpace/internal/mock/grpcserver"
	"github.com/inferpace/inferpace/internal/wire/kserve"
)

// largestQuestion bounds the request of a method that only describes. An inference has the limits of a body.
const largestQuestion = 128 << 10

// GRPC returns the gRPC inference service, for a server that speaks HTTP/2.
func (a *API) GRPC() http.Handler {
	methods := map[string]grpcserver.Method{
		kserve.Method("ServerLive"): unary(func(*kserve.Empty) (proto.Message, error) {
			return &kserve.Health{Ok: true}, nil
		}),
		kserve.Method("ServerReady"): unary(func(*kserve.Empty) (proto.Message, error) {
			return &kserve.Health{Ok: a.svc.Ready()}, nil
		}),
		kserve.Method("ModelReady"): unary(func(r *kserve.ModelRequest) (proto.Message, error) {
			return &kserve.Health{Ok: a.modelReady(r.Name, r.Version)}, nil
		}),
		kserve.Method("ServerMetadata"): a.needsKey(unary(func(*kserve.Empty) (proto.Message, error) {
			return serverMetadata(), nil
		})),
		kserve.Method("RepositoryIndex"): a.needsKey(unary(func(r *kserve.RepositoryIndexRequest) (proto.Message, error) {
			return a.index(r.Ready), nil
		})),
		kserve.Method("ModelMetadata"):    a.needsKey(unary(a.modelMetadata)),
		kserve.Method("ModelConfig"):      a.needsKey(unary(a.modelConfig)),
		kserve.Method("ModelStatistics"):  a.needsKey(unary(a.modelStatistics)),
		kserve.Method("ModelInfer"):       a.modelInfer,
		kserve.Method("ModelStreamInfer"): a.modelStreamInfer,
	}
	return grpcserver.Handler{Methods: methods, StallTimeout: a.svc.Config().StallTimeout}
}

// pointerTo is a message whose struct is T.
type pointerTo[T any] interface {
	*T
	proto.Message
}

// unary is a method that takes one small message and gives one back.
func unary[T any, Request pointerTo[T]](answer func(Request) (proto.Message, error)) grpcserver.Method {
	return func(call *grpcserver.Call) error {
		request := Request(new(T))
		if err := call.Receive(request, largestQuestion); err != nil {
			return err
		}
		response, err := answer(request)
		if err != nil {
			return grpcError(err)
		}
		return call.Send(response)
	}
}

func (a *API) needsKey(method grpcserver.Method) grpcserver.Method {
	return func(call *grpcserver.Call) error {
		if err := a.svc.Authorize(call.Header()); err != nil {
			return grpcError(err)
		}
		return method(call)
	}
}

func (a *API) modelMetadata(r *kserve.ModelRequest) (proto.Message, error) {
	m, err := a.find(r.Name, r.Version)
	if err != nil {
		return nil, err
	}
	return m.config.Metadata(version), nil
}

func (a *API) modelConfig(r *kserve.ModelRequest) (proto.Message, error) {
	m, err := a.find(r.Name, r.Version)
	if err != nil {
		return nil, err
	}
	return &kserve.ModelConfigResponse{Config: m.config}, nil
}

func (a *API) modelStatistics(r *kserve.ModelRequest) (proto.Message, error) {
	if r.Name == "" {
		return statistics(a.models...), nil
	}
	m, err := a.find(r.Name, r.Version)
	if err != nil {
		return nil, err
	}
	return statistics(m), nil
}
