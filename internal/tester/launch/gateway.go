package launch

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/loadtest/backend"
)

const (
	workersPlaceholder = "{workers}"
	// freePortPlaceholder is for a gateway's other listeners, such as that of its metrics. Routers refuse 0 there.
	freePortPlaceholder = "{free_port}"
)

// placeholder matches {name}, but not a variable such as ${name} in a script that the command holds.
var placeholder = regexp.MustCompile(`(?:^|[^$])(\{[a-z][a-z0-9_]*\})`)

// GatewayCommand is the words of a command that starts a router or a proxy, with {port} and {workers} still in them.
type GatewayCommand []string

// SplitGateway splits a command into words by a shell's rules of quoting. Nothing else of a shell applies.
func SplitGateway(command string) (GatewayCommand, error) {
	words, err := shellquote.Split(command)
	if err != nil {
		return nil, settings.Invalid("gateway", "cannot be split into words: %w", err)
	}
	if len(words) == 0 {
		return nil, settings.Invalid("gateway", "needs a command, as in 'vllm-router --port {port} --worker-urls {workers}'")
	}
	return words, nil
}

// Check finds what would make the command fail, before the servers behind it are started.
func (g GatewayCommand) Check() error {
	known := []string{portPlaceholder, freePortPlaceholder, workersPlaceholder, prefillPlaceholder, bootstrapPlaceholder, decodePlaceholder}
	for _, word := range g {
		for _, match := range placeholder.FindAllStringSubmatch(word, -1) {
			if name := match[1]; !slices.Contains(known, name) {
				return settings.Invalid("gateway", "has %s, which nothing fills in: there are %s, and the name that --vary gives", name, strings.Join(known, ", "))
			}
		}
	}
	if _, err := exec.LookPath(g[0]); err != nil {
		return settings.Invalid("gateway", "cannot be started: %w", err)
	}
	return nil
}

// NamesWorkers says that the command is told its workers' URLs.
func (g GatewayCommand) NamesWorkers() bool {
	command := strings.Join(g, " ")
	return strings.Contains(command, workersPlaceholder) || roleIn(command) != ""
}

// Over returns the gateway of some workers as a backend, with its arguments.
// A word that holds {workers} is repeated for each, so that --backend={workers} works too.
func (g GatewayCommand) Over(workers []string) (gateway backend.Backend, args []string) {
	for _, word := range g {
		if !strings.Contains(word, workersPlaceholder) {
			args = append(args, word)
			continue
		}
		for _, url := range workers {
			args = append(args, strings.ReplaceAll(word, workersPlaceholder, url))
		}
	}
	return builtin{name: "gateway", plan: planGateway, traits: traits{
		takesCommand: true, givenPort: strings.Contains(strings.Join(g, " "), portPlaceholder),
		alsoReady: hasWorkers, withheldEnv: mock().withheldEnv,
	}}, args
}

// planGateway is planExec, with another free port for each {free_port}.
func planGateway(ctx context.Context, req backend.Request) (backend.Plan, error) {
	ports, err := freePorts(strings.Count(strings.Join(req.Args, " "), freePortPlaceholder), req.Port)
	if err != nil {
		return backend.Plan{}, err
	}
	for i := range req.Args {
		for strings.Contains(req.Args[i], freePortPlaceholder) {
			req.Args[i] = strings.Replace(req.Args[i], freePortPlaceholder, strconv.Itoa(ports[0]), 1)
			ports = ports[1:]
		}
	}
	return planExec(ctx, req)
}

// hasWorkers is for sglang-router and its kin, whose /health is 200 before they have found any worker.
func hasWorkers(ctx context.Context, plan backend.Plan) error {
	url := addressOf(plan.URL).url() + "/readiness"
	if status, _, err := get(ctx, url); err == nil && status == http.StatusServiceUnavailable {
		return fmt.Errorf("%s answers %d", url, status)
	}
	return nil
}
