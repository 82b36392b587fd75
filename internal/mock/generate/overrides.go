package generate

import (
	"bytes"
	"cmp"
	"time"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/spec/bound"
	"github.com/inferpace/inferpace/internal/spec/output"
	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/mockserver/config"
)

// overrides is what one request changes for itself, in its header or its body.
type overrides struct {
	TPS          *float64       `yaml:"tps"`
	TTFT         *time.Duration `yaml:"ttft"`
	OutputMethod string         `yaml:"output_method"`
	BufferSize   *int           `yaml:"buffer_size"`
	Tokens       *int           `yaml:"tokens"`
	// Events asks for each event's write time and the text's hash.
	Events bool `yaml:"events"`
	// ID stands in for X-Request-Id behind a gateway that drops headers.
	ID string `yaml:"id"`
	// FaultKind replaces the configured faults with one of its own, or with none.
	FaultKind string       `yaml:"fault"`
	Fault     config.Fault `yaml:",inline"`
}

const noFault = "none"

// readOverrides lets the header outrank the body, so that a gateway can set it.
func (c *Call) readOverrides() error {
	o := &c.overrides
	if bytes.Contains(c.Body, []byte(`"`+timings.Key+`"`)) {
		if err := o.readJSON(gjson.GetBytes(c.Body, timings.Key)); err != nil {
			return Errorf(Invalid, "%q: %v", timings.Key, err)
		}
	}
	for _, text := range c.header.Values(timings.Header) {
		if err := settings.DecodePairs(text, o); err != nil {
			return Errorf(Invalid, "%s: %v", timings.Header, err)
		}
	}
	if err := o.validate(); err != nil {
		return Errorf(Invalid, "%s override %v", timings.Key, err)
	}
	return nil
}

// readJSON takes an object, or the header's spelling in a string.
func (o *overrides) readJSON(value gjson.Result) error {
	switch {
	case value.Type == gjson.Null:
		return nil
	case len(value.Raw) > bound.OverrideBytes:
		return settings.Invalid("value", "is longer than %d bytes", bound.OverrideBytes)
	case value.Type == gjson.String:
		return settings.DecodePairs(value.Str, o)
	case !value.IsObject():
		return settings.Invalid("value", `must be an object, such as {"tps": 100}`)
	}
	return settings.Decode([]byte(value.Get("@ugly").Raw), o)
}

func (o *overrides) validate() error {
	if err := o.resolveFault(); err != nil {
		return err
	}
	return cmp.Or(
		settings.Positive("tps", settings.ValueOr(o.TPS, 1)),
		settings.Positive("buffer_size", settings.ValueOr(o.BufferSize, 1)),
		settings.Positive("tokens", settings.ValueOr(o.Tokens, 1)),
	)
}

// resolveFault fills in what the short spellings of a fault leave out, and checks the result.
func (o *overrides) resolveFault() error {
	fault := &o.Fault
	if fault.Probability != nil || fault.Every != 0 {
		return settings.Invalid("fault", "hits its own request, so it takes neither probability nor every")
	}
	if o.FaultKind != "" {
		fault.Kind = o.FaultKind
	}
	if fault.Kind == "" && fault.Status != 0 {
		fault.Kind = config.FaultStatus
	}
	if fault.Kind == config.FaultRateLimit && fault.Rate == 0 {
		fault.Rate = 1
	}
	if *fault == (config.Fault{}) || *fault == (config.Fault{Kind: noFault}) {
		return nil
	}
	return settings.Within("fault", fault.Validate())
}

// over lays the overrides on top of what the API's own inputs asked for.
func (o *overrides) over(p Pacing) Pacing {
	return Pacing{
		TPS:          settings.ValueOr(o.TPS, p.TPS),
		TTFT:         cmp.Or(o.TTFT, p.TTFT),
		OutputMethod: cmp.Or(o.OutputMethod, p.OutputMethod),
		BufferSize:   settings.ValueOr(o.BufferSize, p.BufferSize),
		Tokens:       settings.ValueOr(o.Tokens, p.Tokens),
	}
}

// validate checks the fields that are set.
func (p Pacing) validate() error {
	tps := cmp.Or(p.TPS, 1)
	method := cmp.Or(p.OutputMethod, output.Yield)
	return cmp.Or(
		settings.Between("tps", tps, bound.SlowestTPS, bound.FastestTPS),
		settings.Between("ttft", settings.ValueOr(p.TTFT, 0), 0, bound.Delay),
		settings.OneOf("output_method", method, output.Methods()...),
		settings.NotNegative("buffer_size", p.BufferSize),
		settings.NotNegative("tokens", p.Tokens),
	)
}
