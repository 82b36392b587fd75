package profile

import (
	"os"
	"regexp"

	"github.com/inferpace/inferpace/internal/settings"
)

// The values of Options.Stage.
const (
	none    = "none"
	prefill = "prefill"
	decode  = "decode"
	both    = "both"
)

var plainName = regexp.MustCompile(`^([A-Za-z0-9][\w.-]{0,99})?$`)

// Options are the flags that send and bench share. The zero value traces nothing.
type Options struct {
	Stage   string `yaml:"profile" env:"PROFILE" help:"stage to trace with the server's profiler: none, prefill, decode or both"`
	Steps   int    `yaml:"profile_steps" env:"PROFILE_STEPS" help:"most steps to trace (default: all; 5 a stage where SGLang splits them)"`
	ByStage bool   `yaml:"profile_by_stage" env:"PROFILE_BY_STAGE" help:"write a trace for each stage (SGLang and the mock)"`
	Prefix  string `yaml:"profile_prefix" env:"PROFILE_PREFIX" help:"start of the trace files' names"`
	Dir     string `yaml:"profile_dir" env:"PROFILE_DIR" help:"folder for traces, on the server's machine (default with --url: the server's own)"`
}

// Enabled says whether a trace is asked for.
func (o Options) Enabled() bool { return o.Stage != "" && o.Stage != none }

// Validate reports the first option that cannot be used.
func (o Options) Validate() error {
	const needsStage = "needs --profile prefill, decode or both"
	// An explicit none switches the rest off, so that a script can loop over the stages.
	unset := o.Stage == ""
	switch {
	case unset && o.Steps != 0:
		return settings.Invalid("profile_steps", needsStage)
	case unset && o.ByStage:
		return settings.Invalid("profile_by_stage", needsStage)
	case unset && o.Prefix != "":
		return settings.Invalid("profile_prefix", needsStage)
	case unset && o.Dir != "" && o.Dir != os.Getenv("INFERPACE_PROFILE_DIR"): // the variable may be meant for the mock
		return settings.Invalid("profile_dir", needsStage)
	case !plainName.MatchString(o.Prefix):
		return settings.Invalid("profile_prefix", "must be at most 100 letters, digits, dots and dashes, not %q", o.Prefix)
	}
	if !unset {
		if err := settings.OneOf("profile", o.Stage, none, prefill, decode, both); err != nil {
			return err
		}
	}
	return settings.NotNegative("profile_steps", o.Steps)
}
