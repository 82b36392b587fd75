package generate

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/inferpace/inferpace/internal/clock/stamp"
)

func TestARequestArrivesWithItsBytesHoweverLateItsHandlerIs(t *testing.T) {
	const delay = 10 * time.Millisecond
	s := newService(t, nil)
	waited := make(chan time.Duration, 1)
	server := httptest.NewUnstartedServer(s.Wrap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		time.Sleep(delay)
		waited <- time.Since(wireOf(r).arrival())
	})))
	server.Listener = stampedListener{server.Listener}
	server.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context { return WithConn(ctx, conn.(*stamp.Conn)) }
	server.Start()
	defer server.Close()

	sent := time.Now()
	response, err := server.Client().Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	if age, roundTrip := <-waited, time.Since(sent); age < delay || age > roundTrip {
		t.Errorf("the request was %v old, want from %v to %v", age, delay, roundTrip)
	}
}
