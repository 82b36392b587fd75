package launch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/inferpace/inferpace/internal/text/printable"
	"github.com/inferpace/inferpace/loadtest/backend"
)

const (
	pluginPrefix = "inferpace-backend-"
	// A plugin only prints, so it has no reason to take long.
	planTimeout     = 10 * time.Second
	describeTimeout = 2 * time.Second
)

// plugin is an executable that turns a request into a plan.
type plugin struct {
	name, path string
	timeout    time.Duration
}

func (p plugin) Name() string { return p.name }

func (p plugin) Plan(ctx context.Context, req backend.Request) (backend.Plan, error) {
	input, err := json.Marshal(req)
	if err != nil {
		return backend.Plan{}, err
	}
	var plan backend.Plan
	output, err := p.run(ctx, p.timeout, append(input, '\n'))
	if err == nil {
		plan, err = parsePlan(output)
	}
	if err != nil {
		return backend.Plan{}, fmt.Errorf("the plugin %s %w", printable.Line(p.path, 300), err)
	}
	return plan, nil
}

// run returns what the plugin printed. Its error is worded to follow the plugin's name.
func (p plugin) run(ctx context.Context, limit time.Duration, input []byte, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var stdout, stderr cappedBuffer
	cmd := exec.Command(p.path, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), &stdout, &stderr
	err := runBriefly(ctx, cmd)
	switch said := strings.TrimSpace(stderr.kept.String()); {
	case err == nil:
		return stdout.kept.Bytes(), nil
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("did not finish within %v: it must print its plan and exit, not run the server", limit)
	case said != "":
		lines := strings.Split(said, "\n")
		return nil, fmt.Errorf("failed (%w): %s", err, printable.Line(strings.Join(lines[max(0, len(lines)-3):], "\n"), 600))
	default:
		return nil, fmt.Errorf("failed (%w)", err)
	}
}

// parsePlan ignores unknown keys, so that a plugin written for a later release still works.
func parsePlan(output []byte) (backend.Plan, error) {
	output = bytes.TrimSpace(bytes.TrimPrefix(output, []byte("\ufeff")))
	if len(output) == 0 {
		return backend.Plan{}, errors.New("printed no plan on standard output")
	}
	var plan backend.Plan
	err := json.Unmarshal(output, &plan)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return backend.Plan{}, fmt.Errorf("printed a plan with a %s in %q: commands are lists of strings, and every other value is a string", mismatch.Value, mismatch.Field)
	}
	if err != nil {
		firstLine, _, _ := strings.Cut(string(output), "\n")
		return backend.Plan{}, fmt.Errorf("must print one JSON object and nothing else (%w), but began with: %s", err, printable.Line(firstLine, 60))
	}
	return plan, nil
}
