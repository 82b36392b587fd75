package client

import (
	"crypto/rand"
	"encoding/hex"
	"net/http"
)

// beginTrace gives a request the header of a new, sampled trace (https://www.w3.org/TR/trace-context/), and returns its id.
// The ids do not come from the run's seed, or a collector would merge the traces of two runs.
func beginTrace(r *Request) (traceID string) {
	var random [24]byte
	_, _ = rand.Read(random[:]) // it never fails
	traceID = hex.EncodeToString(random[:16])
	r.Header = r.Header.Clone()
	if r.Header == nil {
		r.Header = http.Header{}
	}
	r.Header.Set("Traceparent", "00-"+traceID+"-"+hex.EncodeToString(random[16:])+"-01")
	return traceID
}
