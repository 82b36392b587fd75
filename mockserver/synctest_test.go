package mockserver_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

func TestTheHandlerFollowsAFakeClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := config.Default()
		cfg.TPS = 1
		mock, err := mockserver.New(cfg)
		if err != nil {
			t.Fatal(err)
		}
		defer mock.Close()
		body := `{"messages":[{"role":"user","content":"hi"}],"max_tokens":60,"ignore_eos":true,"stream":true}`
		response := httptest.NewRecorder()
		start := time.Now()
		mock.ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/v1/chat/completions", strings.NewReader(body)))
		if took := time.Since(start); response.Code != http.StatusOK || took != time.Minute {
			t.Errorf("60 tokens at 1 a second: status %d after %v", response.Code, took)
		}
	})
}
