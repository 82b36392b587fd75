package client_test

import (
	"regexp"
	"testing"
	"time"

	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
	"github.com/inferpace/inferpace/internal/wire/apis"
)

func TestEveryAPISendsTheTraceThatItRecords(t *testing.T) {
	mock := startFastMock(t)
	seen := map[string]bool{}
	for _, api := range apis.ServedBy("mock") {
		e, url := NewEndpoint(api), mock.URL()
		if apis.Traits(api).GRPC {
			url = mock.GRPCAddr()
		}
		e.APIKey = "key"
		for _, e.Traceparent = range []bool{true, true, false} {
			request := NewRequest()
			request.Model, request.Prompts[0].OutputTokens = "", 2
			mock.ClearRequests()
			result := Do(t, connect(t, e, url), request)
			WantSuccess(t, result)
			for len(mock.Requests(1)) == 0 && t.Context().Err() == nil {
				time.Sleep(time.Millisecond) // a stream's last event can outrun its entry
			}
			arrived := mock.Requests(1)[0]
			sent := arrived.Header.Get("Traceparent")
			if !e.Traceparent {
				Same(t, api+" without the flag", []string{sent, result.TraceID}, []string{"", ""})
				continue
			}
			parts := regexp.MustCompile(`^00-([0-9a-f]{32})-[0-9a-f]{16}-01$`).FindStringSubmatch(sent)
			if parts == nil || parts[1] != result.TraceID || seen[result.TraceID] || arrived.Path == "" {
				t.Errorf("%s sent %q to %q, and recorded %q", api, sent, arrived.Path, result.TraceID)
			}
			seen[result.TraceID] = true
		}
	}
}
