package tritonapi_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	_ "google.golang.org/grpc/encoding/gzip" // for the client
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/inferpace/inferpace/internal/wire/kserve"
	"github.com/inferpace/inferpace/mockserver/config"
)

type client struct {
	*grpc.ClientConn
	t     *testing.T
	model *kserve.ModelConfig
}

func (m mock) dial() client {
	m.t.Helper()
	conn, err := grpc.NewClient(m.GRPCAddr(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(1<<16))
	if err != nil {
		m.t.Fatal(err)
	}
	m.t.Cleanup(func() { conn.Close() })
	var found kserve.ModelConfigResponse
	if err := conn.Invoke(m.t.Context(), kserve.Method("ModelConfig"), &kserve.ModelRequest{Name: "ensemble"}, &found); err != nil {
		m.t.Fatal(err)
	}
	return client{conn, m.t, found.Config}
}

func (c client) request(body string) *kserve.InferRequest {
	c.t.Helper()
	request, err := kserve.ParseGenerate([]byte(body), c.model)
	if err != nil {
		c.t.Fatal(err)
	}
	return request
}

// send opens a stream, and closes its own side after the requests.
func (c client) send(ctx context.Context, bodies ...string) grpc.ClientStream {
	c.t.Helper()
	call, err := c.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, kserve.Method("ModelStreamInfer"))
	for _, body := range bodies {
		if err == nil {
			err = call.SendMsg(c.request(body))
		}
	}
	if err != nil || call.CloseSend() != nil {
		c.t.Fatal(err)
	}
	return call
}

// responses gives a stream's responses by their id, in flat form, and its status.
func responses(call grpc.ClientStream) (map[string][]gjson.Result, error) {
	byID := map[string][]gjson.Result{}
	for {
		var message kserve.StreamResponse
		if err := call.RecvMsg(&message); errors.Is(err, io.EOF) {
			return byID, nil
		} else if err != nil {
			return byID, err
		}
		response := message.InferResponse
		response.Parameters["error"] = kserve.String(message.ErrorMessage)
		byID[response.Id] = append(byID[response.Id], gjson.ParseBytes(response.AppendGenerate(nil)))
	}
}

func TestOneStreamCarriesManyRequests(t *testing.T) {
	m := start(t)
	ctx := metadata.AppendToOutgoingContext(t.Context(), "x-inferpace", "tps=1000, ttft=1ms")
	got, err := responses(m.dial().send(ctx,
		`{"id":"bad","text_input":"a"}`, ask(`,"id":"a","stream":true`), ask(`,"id":"b","stream":true,"inferpace":"ttft=11ms"`)))
	if err != nil || !strings.Contains(got["bad"][0].Get("error").Str, "missing required input") {
		t.Fatalf("got %v, %v", got, err)
	}
	for id, e2e := range map[string]float64{"a": 10, "b": 20} {
		var text strings.Builder
		for i, response := range got[id] {
			if text.WriteString(response.Get("text_output").Str); response.Get(kserve.FinalResponse).Bool() != (i == 9) {
				t.Errorf("response %d is %s", i, response.Raw)
			}
		}
		if report := got[id][9].Get("inferpace").Str; text.String() != m.post(whole, ask("")).at("text_output").Str || gjson.Get(report, "expected.e2e_ms").Num != e2e {
			t.Errorf("%s: %q with %s", id, &text, report)
		}
	}
}

func TestErrorsBecomeStatuses(t *testing.T) {
	c := start(t).dial()
	_, err := responses(c.send(metadata.AppendToOutgoingContext(t.Context(), "triton_grpc_error", "true"), `{"text_input":"a"}`))
	if status.Code(err) != codes.InvalidArgument {
		t.Errorf("with triton_grpc_error: %v", err)
	}
	unknown := c.request(ask(""))
	unknown.ModelName = "other"
	for request, want := range map[*kserve.InferRequest]codes.Code{
		c.request(ask("")): codes.OK, unknown: codes.NotFound, c.request(ask(`,"inferpace":"tps=-1"`)): codes.InvalidArgument,
	} {
		if err := c.Invoke(t.Context(), kserve.Method("ModelInfer"), request, &kserve.InferResponse{}); status.Code(err) != want {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	c = start(t, func(c *config.Config) { c.Triton.Policy = "decoupled" }).dial()
	if err := c.Invoke(t.Context(), kserve.Method("ModelInfer"), c.request(ask("")), &kserve.InferResponse{}); status.Code(err) != codes.Unimplemented {
		t.Errorf("a decoupled model gave %v", err)
	}
}

func TestAStreamHasALimitAndEndsItsWorkWithIt(t *testing.T) {
	m := start(t, func(c *config.Config) { c.Triton.MaxStreamRequests = 1 })
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	var message kserve.StreamResponse
	err := m.dial().send(ctx, ask(`,"inferpace":"tps=0.01"`), ask("")).RecvMsg(&message)
	if err != nil || !strings.Contains(message.ErrorMessage, "--triton-max-stream-requests") {
		t.Errorf("got %v, %v", &message, err)
	}
	leave()
	m.awaitMetric(`nv_inference_request_failure{model="ensemble",reason="CANCELED",version="1"} 1`)
}

func TestAStalledReaderIsDropped(t *testing.T) {
	m := start(t, func(c *config.Config) { c.TPS, c.StallTimeout = 1e5, 200*time.Millisecond })
	m.dial().send(t.Context(), `{"text_input":"a","max_tokens":5000,"stream":true}`)
	m.awaitMetric(`nv_inference_request_failure{model="ensemble",reason="CANCELED",version="1"} 1`)
}

func TestTooManyValuesAreRefusedBeforeTheyAreDecoded(t *testing.T) {
	m := start(t, func(c *config.Config) { c.MaxValues = 100 })
	c := m.dial()
	infer := func(more ...*kserve.Tensor) error {
		request := c.request(`{"text_input":"` + strings.Repeat("a ", 100) + `","max_tokens":1}`)
		request.Inputs = append(request.Inputs, more...)
		return c.Invoke(t.Context(), kserve.Method("ModelInfer"), request, &kserve.InferResponse{})
	}
	if err := infer(); err != nil {
		t.Errorf("a long text: %v", err)
	}
	for _, contents := range []*kserve.TensorContents{{IntContents: make([]int32, 100)}, {BytesContents: make([][]byte, 100)}} {
		if err := infer(&kserve.Tensor{Contents: contents}); status.Code(err) != codes.InvalidArgument || !strings.Contains(err.Error(), "--max-values") {
			t.Errorf("got %v", err)
		}
		if got := m.Requests(1)[0]; got.ID == "" || !strings.Contains(got.Error, "--max-values") {
			t.Errorf("booked as %+v", got)
		}
	}
}

func TestMessagesHaveTheLimitsOfBodies(t *testing.T) {
	c := start(t, func(c *config.Config) { c.MaxBodyBytes = 3 << 20 }).dial()
	for size, want := range map[int]codes.Code{2 << 20: codes.OK, 3 << 20: codes.ResourceExhausted} {
		request := c.request(ask(`,"decoder_text_input":"` + strings.Repeat("a", size) + `"`))
		for _, compressor := range []string{"identity", "gzip"} {
			err := c.Invoke(t.Context(), kserve.Method("ModelInfer"), request, &kserve.InferResponse{}, grpc.UseCompressor(compressor))
			if status.Code(err) != want || err != nil && !strings.Contains(err.Error(), "--max-body-bytes") {
				t.Errorf("%d bytes, %s: got %v, want %v", size, compressor, err, want)
			}
		}
	}
}

// beginMessage sends 2 MiB of a message of 4, and returns the call's status once it has one.
func (m mock) beginMessage(ctx context.Context) string {
	transport := &http.Transport{Protocols: &http.Protocols{}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	body, sender := io.Pipe()
	defer body.Close()
	go func() { _, _ = sender.Write(append([]byte{0, 0, 0x40, 0, 0}, make([]byte, 2<<20)...)) }()
	defer context.AfterFunc(ctx, func() { body.Close() })()
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+m.GRPCAddr()+kserve.Method("ModelInfer"), body)
	request.Header.Set("Content-Type", "application/grpc")
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	return response.Header.Get("Grpc-Message")
}

func TestMessagesInFlightShareALimit(t *testing.T) {
	m := start(t, func(c *config.Config) { c.MaxPendingBytes = 5 << 20 })
	ctx, leave := context.WithCancel(t.Context())
	ended := make(chan string)
	for range 2 {
		go func() { ended <- m.beginMessage(ctx) }()
	}
	if got := <-ended; !strings.Contains(got, "--max-pending-bytes") {
		t.Errorf("got %q", got)
	}
	leave()
	<-ended
}

func TestAStalledSenderIsDropped(t *testing.T) {
	m := start(t, func(c *config.Config) { c.StallTimeout = 50 * time.Millisecond })
	if got := m.beginMessage(t.Context()); !strings.Contains(got, "--stall-timeout") {
		t.Errorf("got %q", got)
	}
}

func TestRequestsGiveBackTheirRoom(t *testing.T) {
	m := start(t, func(c *config.Config) { c.MaxHeldBytes = 1 })
	c := m.dial()
	for _, body := range []string{ask(`,"stream":true`), `{"text_input":"a"}`, ask(`,"inferpace":"tps=-1"`), ask("")} {
		// A call's status is sent after its handler has returned.
		if _, err := responses(c.send(t.Context(), body)); err != nil {
			t.Errorf("%s: %v", body, err)
		}
	}
}

func TestUnfinishedMessagesStayWithinTheMemoryLimit(t *testing.T) {
	const senders, fitting = 24, 2
	m := start(t, func(c *config.Config) { c.MaxPendingBytes = fitting * 4 << 20 })
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	before := liveHeap()
	ended := make(chan string, senders)
	for range senders {
		go func() { ended <- m.beginMessage(ctx) }()
	}
	for range senders - fitting {
		if got := <-ended; !strings.Contains(got, "--max-pending-bytes") {
			t.Fatalf("got %q", got)
		}
	}
	// Unbounded, the server would hold 48 MiB or more. The senders that remain are in this heap too.
	if grown := liveHeap() - before; grown > 32<<20 {
		t.Errorf("the heap grew by %d MiB", grown>>20)
	}
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
