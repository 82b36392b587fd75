package launch

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/loadtest/backend"
)

const portPlaceholder = "{port}"

func anyCommand() builtin {
	return builtin{
		name: "exec", summary: "the command after --, which finds its port in {port} or $PORT, or listens at --url",
		plan:   planExec,
		traits: traits{takesCommand: true},
	}
}

func planExec(_ context.Context, req backend.Request) (backend.Plan, error) {
	if len(req.Args) == 0 {
		return backend.Plan{}, settings.Invalid("backend", "exec needs a command, as in: exec -- my-server --port {port}")
	}
	at := address{host: loopback, port: req.Port}
	if !slices.ContainsFunc(req.Args, func(arg string) bool { return strings.Contains(arg, portPlaceholder) }) {
		given, _ := newCommandLine(req.Args).value("--port")
		if port, err := strconv.ParseUint(given, 10, 16); err == nil && port != 0 {
			at.port = int(port)
		}
	}
	port := strconv.Itoa(at.port)
	command := make([]string, len(req.Args))
	for i, arg := range req.Args {
		command[i] = strings.ReplaceAll(arg, portPlaceholder, port)
	}
	return backend.Plan{Command: command, URL: at.url(), Env: map[string]string{"PORT": port, "INFERPACE_PORT": port}}, nil
}
