package generate

import (
	"bytes"
	"cmp"
	"time"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/settings"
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

const (
	noFault         = "none"
	longestOverride = 4 << 10
)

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
	case len(value.Raw) > longestOverride:
		return settings.Invalid("value", "is longer than %d bytes", longestOverride)
	case value.Type == gjson.String:
		return settings.DecodePairs(value.Str, o)
	case !value.IsObject():
		return settings.Invalid("value", `must be an object, such as {"tps": 100}`)
	}
	return settings.Decode([]byte(value.Get("@ugly").Raw), o)
}

func (o *overrides) validate() error {
	if o.Fault.Probability != nil || o.Fault.Every != 0 {
		return settings.Invalid("fault", "hits its own request, so it takes neither probability nor every")
	}
	if o.Fault.Kind = cmp.Or(o.FaultKind, o.Fault.Kind); o.Fault.Kind == "" && o.Fault.Status != 0 {
		o.Fault.Kind = config.FaultStatus
	}
	if o.Fault.Kind == config.FaultRateLimit {
		o.Fault.Rate = cmp.Or(o.Fault.Rate, 1)
	}
	var fault error
	if o.Fault != (config.Fault{}) && o.Fault != (config.Fault{Kind: noFault}) {
		fault = settings.Within("fault", o.Fault.Validate())
	}
	return cmp.Or(
		fault,
		settings.Positive("tps", *cmp.Or(o.TPS, new(1.0))),
		settings.Positive("buffer_size", *cmp.Or(o.BufferSize, new(1))),
		settings.Positive("tokens", *cmp.Or(o.Tokens, new(1))),
	)
}

// over lays the overrides on top of what the API's own inputs asked for.
func (o *overrides) over(p Pacing) Pacing {
	return Pacing{
		TPS:          *cmp.Or(o.TPS, &p.TPS),
		TTFT:         cmp.Or(o.TTFT, p.TTFT),
		OutputMethod: cmp.Or(o.OutputMethod, p.OutputMethod),
		BufferSize:   *cmp.Or(o.BufferSize, &p.BufferSize),
		Tokens:       *cmp.Or(o.Tokens, &p.Tokens),
	}
}

func (p Pacing) validate() error {
	return cmp.Or(
		settings.Between("tps", cmp.Or(p.TPS, 1), 1e-4, 1e9),
		settings.Between("ttft", *cmp.Or(p.TTFT, new(time.Duration)), 0, 24*time.Hour),
		settings.OneOf("output_method", cmp.Or(p.OutputMethod, config.OutputYield), config.OutputYield, config.OutputBuffer, config.OutputWait),
		settings.NotNegative("buffer_size", p.BufferSize),
		settings.NotNegative("tokens", p.Tokens),
	)
}
