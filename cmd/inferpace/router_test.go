package main

import (
	"flag"
	"hash/crc32"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
)

// hashRouter is a gateway for scripts: hash-router -port P -policy turns|session|first URL...
func hashRouter() {
	port, policy := flag.String("port", "", ""), flag.String("policy", "turns", "")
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
	log.Fatal(http.ListenAndServe("127.0.0.1:"+*port, proxy))
}
