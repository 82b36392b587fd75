package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/spec/bound"
)

// The kinds of fault.
const (
	FaultStatus    = "status"     // refuse with an HTTP status
	FaultRateLimit = "rate_limit" // refuse with 429 beyond a rate
	FaultError     = "error"      // end with an error inside the stream
	FaultStall     = "stall"      // pause the stream
	FaultReset     = "reset"      // reset the connection
	FaultCut       = "cut"        // end the body without the protocol's ending
	FaultMalformed = "malformed"  // send one event whose JSON is broken
	FaultSplit     = "split"      // send a few bytes to a write
	FaultMerge     = "merge"      // send several events to a write
	FaultComment   = "comment"    // send a comment before each event
)

// Fault is one way to misbehave, and the requests that it hits: all, unless Probability or Every is set.
type Fault struct {
	Kind        string   `yaml:"kind"`
	Probability *float64 `yaml:"probability,omitempty"`
	Every       int      `yaml:"every,omitempty"`

	// Status is 503 for a status fault and 500 for an error, unless it is set.
	Status     int           `yaml:"status,omitempty"`
	RetryAfter time.Duration `yaml:"retry_after,omitempty"`
	// Rate is in requests per second. Burst is 1 unless it is set.
	Rate  float64 `yaml:"rate,omitempty"`
	Burst int     `yaml:"burst,omitempty"`
	// After is how many events go out unharmed: 1 unless it is set, and never the last.
	After    *int          `yaml:"after,omitempty"`
	Duration time.Duration `yaml:"duration,omitempty"`
	// Size is the bytes of a split write (1 unless it is set), or the events of a merged one (4).
	Size int `yaml:"size,omitempty"`
}

// UnmarshalText reads a fault as a flag spells it: "stall, after=3, duration=2s". A status alone needs no kind.
func (f *Fault) UnmarshalText(text []byte) error {
	*f = Fault{}
	spec := strings.TrimSpace(string(text))
	if end := strings.IndexAny(spec+",", "=,; "); (spec + ",")[end] != '=' {
		spec = "kind=" + spec
	}
	err := settings.DecodePairs(spec, f)
	if f.Kind == "" && f.Status != 0 {
		f.Kind = FaultStatus
	}
	return cmp.Or(err, f.Validate())
}

// Validate reports the first option that is wrong, missing, or of no use to the fault's kind.
func (f Fault) Validate() error {
	takes := map[string][]string{
		FaultStatus: {"status", "retry_after"}, FaultRateLimit: {"rate", "burst"},
		FaultError: {"status", "after"}, FaultStall: {"duration", "after"},
		FaultReset: {"after"}, FaultCut: {"after"}, FaultMalformed: {"after"},
		FaultSplit: {"size"}, FaultMerge: {"size"}, FaultComment: {},
	}
	if err := settings.OneOf("kind", f.Kind, slices.Sorted(maps.Keys(takes))...); err != nil {
		return err
	}
	given := map[string]bool{
		"status": f.Status != 0, "retry_after": f.RetryAfter != 0, "rate": f.Rate != 0, "burst": f.Burst != 0,
		"after": f.After != nil, "duration": f.Duration != 0, "size": f.Size != 0,
	}
	for _, option := range slices.Sorted(maps.Keys(given)) {
		if given[option] && !slices.Contains(takes[f.Kind], option) {
			return settings.Invalid(option, "does not apply to a %s fault", f.Kind)
		}
	}
	switch {
	case f.Probability != nil && f.Every != 0:
		return settings.Invalid("every", "cannot go with probability: set one of them")
	case f.Kind == FaultStall && f.Duration <= 0:
		return settings.Invalid("duration", "must be above 0 for a stall, such as duration=2s")
	case f.Kind == FaultRateLimit && !(f.Rate > 0):
		return settings.Invalid("rate", "must be above 0 for a rate limit, such as rate=10")
	}
	return cmp.Or(
		settings.Between("probability", settings.ValueOr(f.Probability, 1), 0, 1),
		settings.NotNegative("every", f.Every),
		settings.Between("status", cmp.Or(f.Status, 500), 400, 599),
		settings.NotNegative("retry_after", f.RetryAfter),
		settings.NotNegative("rate", f.Rate),
		settings.NotNegative("burst", f.Burst),
		settings.NotNegative("after", settings.ValueOr(f.After, 0)),
		settings.Between("duration", f.Duration, 0, bound.Delay),
		settings.NotNegative("size", f.Size),
	)
}
