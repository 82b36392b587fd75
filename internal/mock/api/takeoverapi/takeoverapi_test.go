package takeoverapi_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/inferpace/inferpace/internal/wire/takeover"
	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

func call(ctx context.Context, method, url, body string) (*http.Response, error) {
	request, _ := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	request.Close = true
	return http.DefaultClient.Do(request)
}

// watch returns the status of a watch, and its events. It lasts until ctx ends.
func watch(ctx context.Context, t *testing.T, mock *mockserver.Server, mark string) (int, *json.Decoder) {
	res, err := call(ctx, http.MethodGet, mock.URL()+takeover.Route+mark, "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { res.Body.Close() })
	return res.StatusCode, json.NewDecoder(res.Body)
}

func chat(ctx context.Context, mock *mockserver.Server, prompt string) (string, error) {
	res, err := call(ctx, http.MethodPost, mock.URL()+"/v1/chat/completions", `{"model":"mock","messages":[{"role":"user","content":"`+prompt+`"}]}`)
	if err != nil {
		return "", err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	return string(body), err
}

func TestOtherRequestsAreServedAsUsual(t *testing.T) {
	mock := mockserver.StartTest(t, func(c *config.Config) {
		c.TPS = 20000
		c.Canned = []config.CannedReply{{Match: "the end$", Text: "Read it all"}}
	})
	watch(t.Context(), t, mock, takeover.NewMark())
	reply, err := chat(t.Context(), mock, takeover.NewMark()+strings.Repeat(" more", 20_000)+" the end")
	if err != nil || !strings.Contains(reply, "Read it all") {
		t.Errorf("got %q, %v", reply, err)
	}
}

func TestWatchesAreGuardedAndBounded(t *testing.T) {
	mock := mockserver.StartTest(t)
	if status, _ := watch(t.Context(), t, mock, "hello"); status != http.StatusBadRequest {
		t.Errorf("watching an ordinary word gave %d", status)
	}
	for i, want := range []int{200, 200, 200, 200, 503} {
		if status, _ := watch(t.Context(), t, mock, takeover.NewMark()); status != want {
			t.Errorf("watch %d gave %d, want %d", i, status, want)
		}
	}
}

func TestARequestDoesNotOutliveItsCheck(t *testing.T) {
	mock := mockserver.StartTest(t)
	mark := takeover.NewMark()
	checking, die := context.WithCancel(t.Context())
	defer die()
	_, events := watch(checking, t, mock, mark)
	ended := make(chan error)
	go func() {
		_, err := chat(t.Context(), mock, mark)
		ended <- err
	}()
	var event takeover.Event
	if err := events.Decode(&event); err != nil || !strings.Contains(string(event.Body), mark) {
		t.Fatalf("got %+v, %v", event, err)
	}
	die()
	if err := <-ended; err == nil {
		t.Error("the request succeeded, though nobody answered it")
	}
}
