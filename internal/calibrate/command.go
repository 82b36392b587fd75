package calibrate

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// stopTimeout is how long a tool gets to end once it has been asked to.
const stopTimeout = 5 * time.Second

// runCommand runs another tool against the mock at base, with a folder for its results.
// The tool stays in the terminal's foreground group, where it can draw its progress.
func runCommand(ctx context.Context, command []string, base, out string, output io.Writer) error {
	address, err := url.Parse(base)
	if err != nil {
		return err
	}
	fill := strings.NewReplacer("{url}", base, "{host}", address.Hostname(), "{port}", address.Port(), "{out}", out)
	args := slices.Clone(command[1:])
	for i, arg := range args {
		args[i] = fill.Replace(arg)
	}
	cmd := exec.CommandContext(ctx, command[0], args...)
	cmd.Env = append(os.Environ(),
		"INFERPACE_URL="+base, "INFERPACE_TOOL_DIR="+out, "OPENAI_BASE_URL="+base+"/v1",
		// Clients insist on a key, and the user's own has no business here.
		"OPENAI_API_KEY=unused",
	)
	// A proxy would add its own delay, if it could reach the mock at all.
	bypass := address.Hostname()
	if others := cmp.Or(os.Getenv("no_proxy"), os.Getenv("NO_PROXY")); others != "" {
		bypass = strings.TrimSuffix(bypass+","+others, ",")
	}
	cmd.Env = append(cmd.Env, "NO_PROXY="+bypass, "no_proxy="+bypass)
	cmd.Stdout, cmd.Stderr = output, output
	cmd.WaitDelay = stopTimeout
	cmd.Cancel = func() error {
		err := cmd.Process.Signal(syscall.SIGTERM)
		if err != nil { // Windows has no such signal
			return cmd.Process.Kill()
		}
		return nil
	}
	err = cmd.Run()
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%s failed: %w", command[0], err)
}
