package tritonapi

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/wire/kserve"
)

// stream is one call of ModelStreamInfer, which carries many requests at once.
type stream struct {
	api  *API
	call grpc.ServerStream
	// stop ends the call with a status.
	stop context.CancelCauseFunc
	// strict is Triton's triton_grpc_error: the first error ends the call, in place of travelling on it.
	strict bool

	sending    sync.Mutex
	stall      *time.Timer
	stallLimit time.Duration
}

func (a *API) modelStreamInfer(_ any, call grpc.ServerStream) error {
	header := headerOf(call.Context())
	if err := a.svc.Authorize(header); err != nil {
		return grpcError(err)
	}
	ctx, stop := context.WithCancelCause(call.Context())
	defer stop(nil)
	s := &stream{
		api: a, call: call, stop: stop,
		strict:     strings.EqualFold(header.Get("triton_grpc_error"), "true"),
		stallLimit: a.svc.Config().StallTimeout,
	}
	s.stall = time.AfterFunc(s.stallLimit, func() { stop(status.Error(codes.DeadlineExceeded, "the client stopped reading")) })
	s.stall.Stop()
	// Only returning from here interrupts a receive or a send, so they cannot be done here.
	go func() { stop(s.receive(ctx)) }()
	<-ctx.Done()
	if err := context.Cause(ctx); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// receive runs requests until the client has sent its last, and they have all been answered.
func (s *stream) receive(ctx context.Context) error {
	var running errgroup.Group
	limit := s.api.settings.MaxStreamRequests
	running.SetLimit(limit)
	for {
		m, err := s.api.readMessage(ctx)
		if errors.Is(err, io.EOF) {
			_ = running.Wait() // Requests report their own errors.
			return err
		} else if err != nil {
			return grpcError(err)
		}
		if !running.TryGo(func() error { s.answer(ctx, m, nil); return nil }) {
			s.answer(ctx, m, generate.Errorf(generate.Invalid, "the stream has %d requests in flight, which is its limit (--triton-max-stream-requests)", limit))
		}
	}
}

// answer runs a request, unless there is a refusal for it, which needs its id all the same.
func (s *stream) answer(ctx context.Context, m message, refusal error) {
	defer m.call.Close()
	request, err := s.api.decode(m)
	if err = cmp.Or(err, refusal); err != nil {
		s.fail(request, m.call.Refuse(err))
		return
	}
	s.fail(request, s.run(ctx, m, request))
}

func (s *stream) run(ctx context.Context, m message, request *kserve.InferRequest) (err error) {
	defer s.api.survive(&err)
	in, err := s.api.startGRPC(m, request)
	if err != nil {
		return err
	}
	final := &kserve.Parameter_BoolParam{}
	in.response.Parameters[kserve.FinalResponse] = &kserve.Parameter{Choice: final}
	response := &kserve.StreamResponse{}
	if s.api.settings.Policy == "one-to-one" {
		if response.InferResponse, err = in.whole(ctx); err != nil {
			return err
		}
		final.BoolParam = true
		return s.send(response)
	}
	err = in.job.Each(ctx, func(d generate.Delta) error {
		response.InferResponse, final.BoolParam = in.next(d), d.Final
		return s.send(response)
	})
	in.end(err)
	return err
}

func (s *stream) fail(request *kserve.InferRequest, err error) {
	switch {
	case err == nil:
	case s.strict:
		s.stop(grpcError(err))
	default:
		_ = s.send(&kserve.StreamResponse{ // If the call is over, there is nobody left to tell.
			ErrorMessage: worded(err).Message,
			InferResponse: &kserve.InferResponse{
				ModelName:  request.ModelName,
				Id:         request.Id,
				Parameters: map[string]*kserve.Parameter{kserve.FinalResponse: kserve.Bool(true)},
			},
		})
	}
}

func (s *stream) send(response *kserve.StreamResponse) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	s.stall.Reset(s.stallLimit)
	defer s.stall.Stop()
	if err := s.call.SendMsg(response); err != nil {
		return generate.Errorf(generate.Gone, "%v", err)
	}
	return nil
}
