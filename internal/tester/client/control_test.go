package client_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
)

func TestAResetThatIsDeclinedIsNotTakenAsDone(t *testing.T) {
	for route, decline := range map[string]func(http.ResponseWriter){
		"/reset_prefix_cache": func(w http.ResponseWriter) { fmt.Fprint(w, `{"success":false}`) },
		"/flush_cache":        func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadRequest) },
	} {
		reset := func(refusals int32) (asked int32, err error) {
			var calls atomic.Int32
			server := http.NewServeMux()
			server.HandleFunc(route, func(w http.ResponseWriter, _ *http.Request) {
				if calls.Add(1) <= refusals {
					decline(w)
				}
			})
			synctest.Test(t, func(t *testing.T) { err = InMemory(t, NewEndpoint("openai-chat"), server).ResetCache(t.Context()) })
			return calls.Load(), err
		}
		if asked, err := reset(2); asked != 3 || err != nil {
			t.Errorf("%s, declined twice: asked %d times, %v", route, asked, err)
		}
		if _, err := reset(1e6); err == nil || !strings.Contains(err.Error(), "declined to reset") {
			t.Errorf("%s, always declined: %v", route, err)
		}
	}
}
