package main

import (
	"bytes"
	"flag"
	"hash/crc32"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
)

// hashRouter is a gateway for scripts: hash-router -port P -policy turns|session|first [-strip] URL...
func hashRouter() {
	port, policy := flag.String("port", "", ""), flag.String("policy", "turns", "")
	strip := flag.Bool("strip", false, "")
	flag.Int("metrics", 0, "a second port, which must be a number")
	flag.Parse()
	var turn atomic.Uint32
	choose, known := map[string]func(*http.Request) uint32{
		"turns":   func(*http.Request) uint32 { return turn.Add(1) },
		"session": func(r *http.Request) uint32 { return crc32.ChecksumIEEE([]byte(r.Header.Get("X-Session-ID"))) },
		"first":   func(*http.Request) uint32 { return 0 },
	}[*policy]
	if !known {
		log.Fatal("no such policy")
	}
	log.Println("routing to", flag.Args())
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		worker, _ := url.Parse(flag.Arg(int(choose(r.In) % uint32(flag.NArg()))))
		r.SetURL(worker)
	}}
	if *strip {
		proxy.ModifyResponse = stripTimings
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:"+*port, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Otherwise a quick reply closes the request's body while the proxy still reads it, and the proxy drops the stream.
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, r)
	})))
}

// stripTimings renames the mock's key, and keeps the body's length.
func stripTimings(response *http.Response) error {
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(`"inferpace":`), []byte(`"discarded":`))))
	return err
}
