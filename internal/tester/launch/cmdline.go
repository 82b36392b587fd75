package launch

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/inferpace/inferpace/internal/settings"
)

// helpTimeout is long because a Python server imports PyTorch before it prints its help.
const helpTimeout = 3 * time.Minute

// commandLine is a server's arguments. What the user gave always stands; a launcher adds only what is missing.
type commandLine struct {
	args []string
	// err is the first argument that could not be read.
	err error
}

func newCommandLine(args []string) *commandLine { return &commandLine{args: slices.Clone(args)} }

func isFlag(arg string) bool { return strings.HasPrefix(arg, "-") }

// value is what the last of the named flags is set to. Underscores count as dashes, as they do in vLLM and llama.cpp.
func (c *commandLine) value(names ...string) (value string, found bool) {
	for i, arg := range c.args {
		name, inline, assigns := strings.Cut(arg, "=")
		if !slices.Contains(names, strings.ReplaceAll(name, "_", "-")) {
			continue
		}
		value, found = inline, true
		if !assigns && i+1 < len(c.args) && !isFlag(c.args[i+1]) {
			value = c.args[i+1]
		}
	}
	return value, found
}

func (c *commandLine) has(names ...string) bool {
	_, found := c.value(names...)
	return found
}

// ensure adds the flag unless it is there, and returns the value that holds.
func (c *commandLine) ensure(name, fallback string) string {
	if value, found := c.value(name); found {
		return value
	}
	c.args = append(c.args, name, fallback)
	return fallback
}

// port ensures a port flag. A port of 0 is overridden, because we could not know what the server chose.
func (c *commandLine) port(name string, free int) int {
	value := c.ensure(name, strconv.Itoa(free))
	port, err := strconv.ParseUint(value, 10, 16)
	if err != nil {
		c.err = settings.Invalid("backend", "was given %s %q, which is not a port", name, value)
	} else if port == 0 {
		c.args = append(c.args, name, strconv.Itoa(free))
		return free
	}
	return int(port)
}

// listen ensures a host and a port, on loopback unless the user chose, and says where to reach them.
func (c *commandLine) listen(hostFlag, portFlag string, free int) address {
	return address{host: reachable(c.ensure(hostFlag, loopback)), port: c.port(portFlag, free)}
}

// reachable turns a host to listen on into one to connect to.
func reachable(host string) string {
	switch ip := net.ParseIP(host); {
	case host == "" || ip.Equal(net.IPv4zero):
		return loopback
	case ip.IsUnspecified():
		return "::1"
	default:
		return host
	}
}

// enable adds each switch that the help lists, unless the user has turned it on or off.
func (c *commandLine) enable(help string, switches ...string) {
	for _, name := range switches {
		if lists(help, name) && !c.has(name, "--no-"+strings.TrimPrefix(name, "--")) {
			c.args = append(c.args, name)
		}
	}
}

func lists(help, flag string) bool {
	return regexp.MustCompile(regexp.QuoteMeta(flag) + `($|[^\w-])`).MatchString(help)
}

// helpOf returns what a program prints, and whether it succeeded. Some print their help and then fail.
func helpOf(ctx context.Context, program string, args ...string) (string, bool) {
	ctx, cancel := context.WithTimeout(ctx, helpTimeout)
	defer cancel()
	var out cappedBuffer
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = &out, &out
	err := runBriefly(ctx, cmd)
	return out.kept.String(), err == nil
}

// cappedBuffer keeps the start of a program's output, and drops the rest.
type cappedBuffer struct{ kept bytes.Buffer }

func (b *cappedBuffer) Write(data []byte) (int, error) {
	const limit = 1 << 20
	b.kept.Write(data[:min(len(data), limit-b.kept.Len())])
	return len(data), nil
}

// findProgram checks that a server's program is installed, and says how to get it if not.
func findProgram(name, howToGet string) (string, error) {
	if _, err := exec.LookPath(name); err != nil {
		return "", fmt.Errorf("%s is not on PATH: %s", name, howToGet)
	}
	return name, nil
}

// findPython returns the first Python on PATH that has the package.
func findPython(ctx context.Context, pkg, howToGet string) (string, error) {
	const hasPackage = "import importlib.util, sys; sys.exit(importlib.util.find_spec(sys.argv[1]) is None)"
	for _, python := range []string{"python3", "python"} {
		if _, ok := helpOf(ctx, python, "-c", hasPackage, pkg); ok {
			return python, nil
		}
	}
	return "", fmt.Errorf("no Python on PATH has the %s package: activate its environment, or %s", pkg, howToGet)
}
