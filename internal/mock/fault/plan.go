package fault

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/inferpace/inferpace/mockserver/config"
)

// Failure is an error that the API's adapter puts into words.
type Failure struct {
	Status     int
	Message    string
	RetryAfter time.Duration
}

// Plan is the faults of one request. The zero Plan has none.
type Plan struct {
	// Refusal ends the request before it is admitted.
	Refusal *Failure
	faults  []config.Fault
}

// Add applies f, whatever its probability.
func (p *Plan) Add(f config.Fault) {
	switch f.Kind {
	case config.FaultStatus:
		status := cmp.Or(f.Status, http.StatusServiceUnavailable)
		p.refuse(&Failure{Status: status, Message: injected(status), RetryAfter: f.RetryAfter})
	case config.FaultRateLimit:
		p.refuse(rateLimited(time.Duration(float64(time.Second) / f.Rate)))
	default:
		p.faults = append(p.faults, f)
	}
}

// Merge adds the faults of another plan.
func (p *Plan) Merge(other Plan) {
	p.refuse(other.Refusal)
	p.faults = append(p.faults, other.faults...)
}

// refuse keeps the first refusal of several.
func (p *Plan) refuse(refusal *Failure) {
	if p.Refusal == nil {
		p.Refusal = refusal
	}
}

func injected(status int) string {
	return cmp.Or(http.StatusText(status), "Error") + " (injected fault)"
}

// Kinds names the faults that touch the response.
func (p *Plan) Kinds() []string {
	var kinds []string
	for _, f := range p.faults {
		kinds = append(kinds, f.Kind)
	}
	return kinds
}

// Harmless reports whether the response goes out untouched.
func (p *Plan) Harmless() bool { return len(p.faults) == 0 }

// Spoils reports whether the client is bound to get a broken response.
func (p *Plan) Spoils() bool { return slices.ContainsFunc(p.faults, breaksBytes) }

func breaksBytes(f config.Fault) bool {
	return f.Kind == config.FaultReset || f.Kind == config.FaultCut || f.Kind == config.FaultMalformed
}

// Delay is how far stalls push back an event, counted from 0.
func (p *Plan) Delay(event int, last bool) time.Duration {
	var delay time.Duration
	for _, f := range p.faults {
		if f.Kind == config.FaultStall && reached(f, event, last) {
			delay += f.Duration
		}
	}
	return delay
}

// Failure is the error that takes the place of an event, if any.
// A transport without bytes of ours to break, such as gRPC, gets an error for those faults too.
func (p *Plan) Failure(event int, last, ownBytes bool) *Failure {
	for _, f := range p.faults {
		standsIn := !ownBytes && breaksBytes(f)
		if (f.Kind == config.FaultError || standsIn) && reached(f, event, last) {
			status := cmp.Or(f.Status, http.StatusInternalServerError)
			return &Failure{Status: status, Message: injected(status)}
		}
	}
	return nil
}

// reached is true of the last event at the latest, so that a fault that was chosen always happens.
func reached(f config.Fault, event int, last bool) bool {
	after := 1
	if f.After != nil {
		after = *f.After
	}
	return last || event >= after
}
