package handover

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Route is where a decode in another process claims a room. The claim lasts as long as the response stays open,
// so a decode that dies frees the blocks, and one that queues needs to renew nothing.
const Route = "/inferpace/handover"

const longestAnswer = 4096

type answer struct {
	Claim *Claim `json:"claim,omitempty"`
	Error string `json:"handover_error,omitempty"`
}

// Serve answers Route. Patience is as for Claim.
func (d *Desk) Serve(w http.ResponseWriter, r *http.Request, patience time.Duration) {
	key := r.URL.Query().Get("key")
	if !IsRoomKey(key) {
		patience = 0
	}
	// The headers go first: they show the decode that its peer is alive, however long the prefill takes.
	w.Header().Set("Content-Type", "application/json")
	control := http.NewResponseController(w)
	if control.Flush() != nil {
		return
	}
	claim, err := d.Claim(r.Context(), key, patience)
	if err != nil {
		_ = json.NewEncoder(w).Encode(answer{Error: err.Error()}) // only a decode that left can fail it
		return
	}
	defer claim.Release()
	if json.NewEncoder(w).Encode(answer{Claim: &claim}) == nil && control.Flush() == nil {
		<-r.Context().Done()
	}
}

// Peers claims rooms in other processes, on the hosts that it was given and no others.
type Peers struct {
	allowed   []string
	scheme    string
	transport *http.Transport
}

// NewPeers takes host names, addresses and CIDR ranges. Peers are taken to speak TLS if this mock does.
func NewPeers(allowed []string, secure bool, patience time.Duration) *Peers {
	// A bare transport uses no proxy and follows no redirect. On HTTP/2, ending a claim keeps the connection.
	p := &Peers{allowed: allowed, scheme: "http", transport: &http.Transport{
		Protocols:             &http.Protocols{},
		HTTP2:                 &http.HTTP2Config{SendPingTimeout: patience, PingTimeout: patience},
		DialContext:           (&net.Dialer{Timeout: patience}).DialContext,
		TLSHandshakeTimeout:   patience,
		ResponseHeaderTimeout: patience,
		IdleConnTimeout:       time.Second,
	}}
	p.transport.Protocols.SetHTTP2(true)
	p.transport.Protocols.SetUnencryptedHTTP2(true)
	if secure {
		p.scheme = "https"
	}
	return p
}

// Close drops the idle connections.
func (p *Peers) Close() { p.transport.CloseIdleConnections() }

// Allows reports whether a host may be dialled. A name must be listed as it is: none is resolved to find out.
func (p *Peers) Allows(host string) bool {
	address, notAddress := netip.ParseAddr(host)
	return slices.ContainsFunc(p.allowed, func(allowed string) bool {
		if network, err := netip.ParsePrefix(allowed); err == nil {
			return notAddress == nil && network.Contains(address)
		}
		return strings.EqualFold(allowed, host)
	})
}

// Claim is Desk.Claim on the mock that a ticket names. The claim ends with ctx at the latest.
func (p *Peers) Claim(ctx context.Context, t Ticket) (Claim, error) {
	if !p.Allows(t.Host) {
		return Claim{}, fmt.Errorf("its prefill is in another process, on %.100q, and no --transfer-peer allows that host", t.Host)
	}
	if t.Port == 0 {
		return Claim{}, errors.New("it names no port for its prefill: give the router the prefill mock's own port as the bootstrap port")
	}
	address := net.JoinHostPort(t.Host, strconv.Itoa(t.Port))
	target := url.URL{Scheme: p.scheme, Host: address, Path: Route, RawQuery: url.Values{"key": {t.Key}}.Encode()}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return Claim{}, err
	}
	response, err := p.transport.RoundTrip(request)
	if err != nil {
		return Claim{}, fmt.Errorf("no prefill mock answers at %s, which must be its own HTTP port: %w", address, err)
	}
	release := func() { _ = response.Body.Close() } // nothing more is read from it
	var said answer
	err = json.NewDecoder(io.LimitReader(response.Body, longestAnswer)).Decode(&said)
	if err == nil && said.Claim != nil {
		said.Claim.Release = release
		return *said.Claim, nil
	}
	release()
	if said.Error != "" {
		return Claim{}, errors.New(said.Error)
	}
	return Claim{}, fmt.Errorf("the server at %s went away, or is no inferpace mock", address)
}
