package grpcserver

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	_ "google.golang.org/grpc/encoding/gzip" // for the client
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const oddMessage = "100% 猫\nsecond line"

var testHandler = Handler{StallTimeout: time.Minute, Methods: map[string]Method{
	"/test/Echo": func(call *Call) error {
		var text wrapperspb.StringValue
		if err := call.Receive(&text, 100); err != nil {
			return err
		}
		return call.Send(&text)
	},
	"/test/Refuse": func(*Call) error { return status.Error(codes.NotFound, oddMessage) },
	"/test/FailLate": func(call *Call) error {
		if err := call.Send(wrapperspb.String("first")); err != nil {
			return err
		}
		return status.Error(codes.Aborted, oddMessage)
	},
	"/test/Listen": func(call *Call) error {
		_, err := call.Next()
		return err
	},
}}

func TestWhatGRPCGoSees(t *testing.T) {
	server := httptest.NewUnstartedServer(testHandler)
	server.Config.Protocols = &http.Protocols{}
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	defer server.Close()
	conn, err := grpc.NewClient(server.Listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour) // so that the client sends a grpc-timeout
	defer cancel()

	for _, c := range []struct {
		method, text string
		code         codes.Code
		message      string
	}{
		{"Echo", "hello", codes.OK, ""},
		{"Echo", "", codes.OK, ""},
		{"Echo", strings.Repeat("a", 1000), codes.ResourceExhausted, "the request is larger than the limit of 100 bytes"},
		{"Refuse", "", codes.NotFound, oddMessage},
		{"FailLate", "", codes.Aborted, oddMessage},
		{"Other", "", codes.Unimplemented, "unknown method /test/Other"},
	} {
		for _, compressor := range []string{"identity", "gzip"} {
			var reply wrapperspb.StringValue
			got := status.Convert(conn.Invoke(ctx, "/test/"+c.method, wrapperspb.String(c.text), &reply, grpc.UseCompressor(compressor)))
			if got.Code() != c.code || got.Message() != c.message {
				t.Errorf("%s, %s: got %v, want %v with %q", c.method, compressor, got, c.code, c.message)
			}
			if c.code == codes.OK && reply.Value != c.text {
				t.Errorf("%s: %q came back as %q", compressor, c.text, reply.Value)
			}
		}
	}
}

func TestTheServerKeepsTheClientsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silence, _ := io.Pipe()
		r := httptest.NewRequest(http.MethodPost, "/test/Listen", silence)
		r.ProtoMajor = 2
		r.Header = http.Header{"Content-Type": {contentType}, "Grpc-Timeout": {"250m"}}
		w := httptest.NewRecorder()
		start := time.Now()
		testHandler.ServeHTTP(w, r)
		if code, took := w.Header().Get("Grpc-Status"), time.Since(start); code != "4" || took != 250*time.Millisecond {
			t.Errorf("status %q after %v, want DEADLINE_EXCEEDED after 250ms", code, took)
		}
	})
}

func TestTimeoutsAtTheirEdges(t *testing.T) {
	if got, err := parseTimeout("99999999H"); err != nil || got < math.MaxInt64/2 {
		t.Errorf("the longest timeout is %v, %v", got, err)
	}
	for _, text := range []string{"S", "5", "-1S", "1s"} {
		if got, err := parseTimeout(text); err == nil {
			t.Errorf("%q was taken for %v", text, got)
		}
	}
}

func TestAMessageThatIsCutShortIsAnError(t *testing.T) {
	r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader("\x00\x00\x00\x00\x09abc"))
	message, err := newCall(httptest.NewRecorder(), r, time.Minute).Next()
	if err != nil {
		t.Fatal(err)
	}
	defer message.Close()
	if _, err := io.ReadAll(message); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}
