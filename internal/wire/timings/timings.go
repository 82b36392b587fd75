// Package timings is the format in which the mock tells a client what it planned and what it measured.
package timings

import (
	"crypto/sha256"
	"encoding/hex"
	"time"
)

const (
	// Key is the top-level JSON key of a response's Report, and of a request's overrides.
	Key = "inferpace"
	// Header carries a request's overrides, as "tps=100, ttft=50ms".
	Header = "X-Inferpace"
	// Route returns the Report of the recent request whose id follows it.
	Route = "/inferpace/timings/"
	// ProfileDirHeader answers /start_profile with the folder that the trace will be written to.
	ProfileDirHeader = "X-Inferpace-Profile-Dir"
)

// Report is one response's timings. Every time counts from the request's arrival.
type Report struct {
	ID       string   `json:"id"`
	Tokens   int      `json:"tokens"`
	Expected Expected `json:"expected"`
	Server   Server   `json:"server"`
	// Replica names the mock that answered, if it has a name.
	Replica string `json:"replica,omitempty"`
	// Handover is set where prefill and decode ran apart, or were meant to.
	Handover *Handover `json:"handover,omitempty"`
	// TextHash is HashText of the first choice. It is sent only with events=true.
	TextHash string `json:"text_hash,omitempty"`
}

// Expected is what the engine planned.
type Expected struct {
	QueueMS float64 `json:"queue_ms"`
	TTFTMS  float64 `json:"ttft_ms"`
	E2EMS   float64 `json:"e2e_ms"`
}

// Server is what the mock measured itself doing.
type Server struct {
	QueueMS float64 `json:"queue_ms"`
	// FirstTokenMS is when the first token was made, which can be before it was sent.
	FirstTokenMS float64 `json:"first_token_ms"`
	TTFTMS       float64 `json:"ttft_ms"`
	E2EMS        float64 `json:"e2e_ms"`
	// Writes counts the output events, those of one millisecond as one, so that a client can tell whether they were merged on the way.
	Writes int `json:"writes"`
	// EventsMS holds the write time of each output event. It is sent only with events=true.
	EventsMS []float64 `json:"events_ms,omitempty"`
}

// HashText identifies a reply: its reasoning, text and tool arguments, joined in the order they were sent.
func HashText(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// MS is d in milliseconds, to the microsecond, as every file and response gives durations.
func MS(d time.Duration) float64 { return float64(d.Round(time.Microsecond).Microseconds()) / 1e3 }

// Duration is the inverse of MS.
func Duration(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }
