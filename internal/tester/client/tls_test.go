package client

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/inferpace/inferpace/loadtest/record"
)

func TestTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s := chatSpeaker()
		scripted(write{0, s.text(r.Proto, 1) + s.finish(1)})(w, r)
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

	e := testEndpoint("openai-chat")
	send := func(url string) Result { return do(t, connect(t, e, url), testRequest()) }
	wantFailure(t, send(server.URL), record.KindConnect, "--ca-cert")
	wantFailure(t, send(strings.Replace(listen(t, oneToken()), "http:", "https:", 1)), record.KindConnect, "http://")
	e.CACert = file
	same(t, "without a client certificate", send(server.URL).Outcome, record.Failed)
	e.ClientCert = file
	same(t, "by default", send(server.URL).Texts, []string{"HTTP/1.1"})
	e.HTTP2, e.CACert, e.Insecure = true, "", true
	same(t, "with HTTP/2", send(server.URL).Texts, []string{"HTTP/2.0"})
}
