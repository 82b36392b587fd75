package cogapi_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

// receiver answers webhooks with the given statuses, and then with 200. A redirect points back at it.
func receiver(t *testing.T, statuses ...int) (host string, calls chan gjson.Result) {
	calls = make(chan gjson.Result, 100)
	var count atomic.Int64
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/hook" {
			t.Errorf("%s was called", r.URL)
		}
		body, _ := io.ReadAll(r.Body)
		if n := int(count.Add(1)); n <= len(statuses) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(statuses[n-1])
		}
		calls <- gjson.ParseBytes(body)
	}))
	t.Cleanup(hook.Close)
	return hook.Listener.Addr().String(), calls
}

func TestWebhooksFollowAPredictionInOrderAndNoRedirect(t *testing.T) {
	host, calls := receiver(t, http.StatusTemporaryRedirect)
	s := start(t, func(c *config.Config) { c.Cog.WebhookHosts = []string{host} })
	s.call(http.StatusAccepted, "PUT /predictions/a", `{"webhook":"http://`+host+`/hook",`+endless[1:], async)
	s.want(<-calls, "id", `"a"`, "status", `"starting"`)
	s.want(<-calls, "status", `"processing"`, "output.#", "1")
	s.call(http.StatusOK, "POST /predictions/a/cancel", "")
	s.want(<-calls, "status", `"canceled"`, "output.#", "1")
}

func TestTheLastWebhookIsRetriedAndAFilterHolds(t *testing.T) {
	host, calls := receiver(t, http.StatusServiceUnavailable)
	s := start(t, func(c *config.Config) { c.Cog.WebhookHosts = []string{"127.0.0.1"} })
	s.call(http.StatusOK, "POST /predictions", `{"webhook":"http://`+host+`/hook","webhook_events_filter":["completed"]}`)
	for range 2 {
		s.want(<-calls, "status", `"succeeded"`, "output.#", "128", "inferpace.tokens", "128")
	}
}

func TestWebhooksReachOnlyNamedHosts(t *testing.T) {
	host, calls := receiver(t)
	other, _ := receiver(t)
	s := start(t)
	refused := func(url string) {
		got := s.call(http.StatusUnprocessableEntity, "POST /predictions", `{"webhook":"`+url+`"}`, async)
		s.want(got, "detail.0.loc", `["body","webhook"]`)
	}
	refused("http://" + host + "/hook")

	s.url = mockserver.StartTest(t, func(c *config.Config) { c.Cog.WebhookHosts = []string{other} }).URL()
	refused("http://" + host + "/hook")
	refused("http://" + other + "@" + host + "/hook")
	refused("http://" + strings.Replace(other, "127.0.0.1", "localhost", 1) + "/hook")
	refused("ftp://" + other + "/hook")
	if len(calls) > 0 {
		t.Errorf("got %s", (<-calls).Raw)
	}
}
