package journal

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestTheDoorSaysHowAVisitEnded(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	grpc := func(prefix, code, message string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(prefix+"Grpc-Status", code)
			w.Header().Set(prefix+"Grpc-Message", message)
		}
	}
	var leave context.CancelFunc
	for want, handler := range map[string]http.HandlerFunc{
		`succeeded 200 ""`:                       func(http.ResponseWriter, *http.Request) {},
		`refused 503 ""`:                         status(http.StatusServiceUnavailable),
		`failed 500 ""`:                          status(http.StatusInternalServerError),
		`cancelled 0 ""`:                         func(http.ResponseWriter, *http.Request) { leave() },
		`failed 0 "the response was broken off"`: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		`succeeded 0 ""`:                         grpc(http.TrailerPrefix, "0", ""),
		`refused 0 "Unauthorized"`:               grpc("", "16", "Unauthorized"),
		`refused 0 "unknown route"`:              grpc("", "12", "unknown method /a"),
	} {
		door := Door{Log: New(), OnUnknown: func(string, string) {}}
		func() {
			defer func() { _ = recover() }() // as a server does
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			leave = cancel
			door.Before(handler).ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, "/a", nil))
		}()
		r := door.Log.Find(Filter{All: true}, 1).Requests[0]
		if got := fmt.Sprintf("%s %d %q", r.Outcome, r.Status, r.Error); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestBodiesMakeRoomAndTheLossIsTold(t *testing.T) {
	l := New()
	body := KeepBody(make([]byte, LongestBody))
	for range 40 {
		l.Add(Request{Body: body})
	}
	if page := l.Find(Filter{}, 0); page.Total != 32 || page.Forgotten != 8 {
		t.Errorf("of 40 MiB, %d are kept and %d forgotten", page.Total, page.Forgotten)
	}
	l.Clear()
	if page := l.Find(Filter{}, 0); page.Total != 0 || page.Forgotten != 0 {
		t.Errorf("once cleared: %+v", page)
	}
}
