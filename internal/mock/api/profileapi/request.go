package profileapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

// dialect is the server that a client takes the mock for.
type dialect uint8

const (
	either dialect = iota
	vllm
	sglang
)

// The stages, as trace events name them.
const (
	prefill = "prefill"
	decode  = "decode"
)

const maxPrefixLength = 100

var unsafeInName = regexp.MustCompile(`^\.|[^\w.-]`)

// request is what a body of /start_profile asks for.
type request struct {
	dialect           dialect
	outputDir, prefix string
	// first is the first step to record, counting from 1, and limit how many: of each stage if stages is set. 0 is no limit.
	first, limit int
	// stages, if set, are recorded in a file each.
	stages []string
}

// count is a number of steps, which SGLang's clients also send as a string.
type count int

func (c *count) UnmarshalJSON(data []byte) error {
	n, err := strconv.ParseUint(string(bytes.Trim(data, `"`)), 10, 31)
	if err != nil {
		return fmt.Errorf("a number of steps must be a whole number from 0, not %.20s", data)
	}
	*c = count(n)
	return nil
}

func (c *count) value() int {
	if c == nil {
		return 0
	}
	return int(*c)
}

func parseRequest(body []byte) (request, error) {
	var fields struct {
		Prefix string `json:"profile_prefix"`

		Delay *count `json:"delay_iterations"`
		Max   *count `json:"max_iterations"`

		OutputDir  string   `json:"output_dir"`
		StartStep  *count   `json:"start_step"`
		NumSteps   *count   `json:"num_steps"`
		Activities []string `json:"activities"`
		ByStage    bool     `json:"profile_by_stage"`
		Stages     []string `json:"profile_stages"`
	}
	if len(bytes.TrimSpace(body)) > 0 {
		if err := json.Unmarshal(body, &fields); err != nil {
			return request{}, fmt.Errorf("cannot read the body: %w", err)
		}
	}
	prefix := unsafeInName.ReplaceAllString(fields.Prefix, "_")
	r := request{
		outputDir: fields.OutputDir,
		prefix:    prefix[:min(len(prefix), maxPrefixLength)],
		first:     cmp.Or(fields.Delay.value(), fields.StartStep.value()),
		limit:     cmp.Or(fields.Max.value(), fields.NumSteps.value()),
	}
	switch {
	case fields.Delay != nil || fields.Max != nil:
		r.dialect = vllm
	case fields.OutputDir != "" || fields.StartStep != nil || fields.NumSteps != nil || fields.Activities != nil || fields.ByStage:
		r.dialect = sglang
	}
	if fields.ByStage {
		r.stages = slices.DeleteFunc([]string{prefill, decode}, func(stage string) bool {
			return len(fields.Stages) > 0 && !slices.Contains(fields.Stages, stage)
		})
		if len(r.stages) == 0 {
			return request{}, fmt.Errorf("profile_stages must name %s or %s", prefill, decode)
		}
	}
	return r, nil
}
