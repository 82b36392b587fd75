package client_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/inferpace/inferpace/internal/tester/client"
	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
	"github.com/inferpace/inferpace/internal/tester/client/core"
	"github.com/inferpace/inferpace/loadtest/record"
)

func TestTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s := ChatSpeaker()
		Scripted(At(0, s.Text(r.Proto, 1)+s.Finish(1)))(w, r)
	}))
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert, NextProtos: []string{"h2", "http/1.1"}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "both.pem")
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := os.WriteFile(file, both, 0o600); err != nil {
		t.Fatal(err)
	}

	e := NewEndpoint("openai-chat")
	send := func(url string) client.Result { return Do(t, connect(t, e, url), NewRequest()) }
	WantFailure(t, send(server.URL), record.KindConnect, "--ca-cert")
	WantFailure(t, send(strings.Replace(listen(t, oneToken()), "http:", "https:", 1)), record.KindConnect, "http://")
	e.CACert = file
	Same(t, "without a client certificate", send(server.URL).Outcome, record.Failed)
	e.ClientCert = file
	Same(t, "by default", send(server.URL).Texts, []string{"HTTP/1.1"})
	e.HTTP2, e.CACert, e.Insecure = true, "", true
	Same(t, "with HTTP/2", send(server.URL).Texts, []string{"HTTP/2.0"})
}

func TestAdviceForAServerThatCannotBeReached(t *testing.T) {
	const advice = "check --url"
	plain := connect(t, NewEndpoint("openai-chat"), strings.Replace(listen(t, oneToken()), "http:", "https:", 1))
	if err := plain.WaitReady(t.Context()); err == nil || strings.Contains(err.Error(), advice) {
		t.Errorf("a server that is there, without TLS: %v", err)
	}
	for name, dial := range map[string]core.DialFunc{
		"a host whose name holds tls": func(context.Context, string, string) (net.Conn, error) {
			return nil, &net.DNSError{Name: "tls.test", Err: "no such host"}
		},
		"a connection that is dropped in the handshake": func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			go func() {
				_, _ = far.Read(make([]byte, 1<<16))
				far.Close()
			}()
			return near, nil
		},
	} {
		c := connect(t, NewEndpoint("openai-chat"), "https://tls.test")
		c.DialWith(dial)
		if err := c.WaitReady(t.Context()); err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
