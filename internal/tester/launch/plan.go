package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/text/printable"
	"github.com/inferpace/inferpace/internal/wire/apis"
	"github.com/inferpace/inferpace/loadtest/backend"
)

// makePlan asks the backend for its plan, checks it, and fills in the API, the model and the environment.
func makePlan(ctx context.Context, b backend.Backend, opts Options) (backend.Plan, error) {
	traits := traitsOf(b)
	if opts.API != "" && traits.apis != nil && !slices.Contains(traits.apis, opts.API) {
		return backend.Plan{}, settings.Invalid("api", "must be one of %s with the %s backend, not %q",
			strings.Join(traits.apis, ", "), b.Name(), opts.API)
	}
	if opts.URL != "" && !traits.takesCommand {
		return backend.Plan{}, settings.Invalid("url", "names a running server, but the %s backend starts its own: give one or the other", b.Name())
	}
	if opts.URL != "" && !strings.Contains(opts.URL, "://") {
		opts.URL = "http://" + opts.URL
	}
	port, err := askedPort(opts.URL)
	if err != nil {
		return backend.Plan{}, err
	}
	req := backend.Request{
		Protocol: backend.Protocol,
		Model:    opts.Model,
		API:      cmp.Or(opts.API, traits.defaultAPI(), apis.Default),
		Port:     port,
		Args:     traits.arguments(opts.ExtraArgs, opts.Args),
	}
	plan, err := b.Plan(ctx, req)
	if err != nil {
		return backend.Plan{}, err
	}
	plan.URL = cmp.Or(opts.URL, plan.URL)
	if err := checkPlan(plan); err != nil {
		return backend.Plan{}, fmt.Errorf("the %s backend gave a plan that cannot be used: %w", b.Name(), err)
	}
	plan.API = cmp.Or(opts.API, plan.API, req.API)
	plan.Model = cmp.Or(plan.Model, opts.Model)
	plan.Version = printable.Line(plan.Version, longestVersion)
	env := map[string]string{}
	maps.Copy(env, plan.Env)
	maps.Copy(env, opts.Env)
	plan.Env = env
	return plan, nil
}

// askedPort is the port of the user's URL, or else a free one.
func askedPort(rawURL string) (int, error) {
	if rawURL == "" {
		ports, err := freePorts(1)
		if err != nil {
			return 0, err
		}
		return ports[0], nil
	}
	if err := checkURL(rawURL); err != nil {
		return 0, settings.Invalid("url", "%v", err)
	}
	return addressOf(rawURL).port, nil
}

func checkPlan(plan backend.Plan) error {
	if len(plan.Command) == 0 || plan.Command[0] == "" {
		return errors.New(`"command" must list a program and its arguments`)
	}
	if err := checkURL(plan.URL); err != nil {
		return fmt.Errorf(`"url" %w`, err)
	}
	if plan.API != "" && !slices.Contains(apis.Names(), plan.API) {
		return fmt.Errorf(`"api" must be one of %s, not %q`, strings.Join(apis.Names(), ", "), plan.API)
	}
	for key, value := range map[string]string{"ready_url": plan.ReadyURL, "metrics_url": plan.MetricsURL} {
		if err := checkURL(value); value != "" && err != nil {
			return fmt.Errorf("%q %w", key, err)
		}
	}
	for name := range plan.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return fmt.Errorf(`"env" has %q, which cannot name a variable`, name)
		}
	}
	return nil
}

func checkURL(rawURL string) error {
	parsed, err := url.Parse(rawURL)
	if err != nil || parsed.Hostname() == "" || parsed.Port() == "0" || !slices.Contains([]string{"http", "https"}, parsed.Scheme) {
		return fmt.Errorf("must look like http://127.0.0.1:8000, not %q", rawURL)
	}
	return nil
}
