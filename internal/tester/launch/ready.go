package launch

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/text/printable"
	"github.com/inferpace/inferpace/internal/wire/apis"
	"github.com/inferpace/inferpace/loadtest/backend"
)

const (
	// probeTimeout is long because SGLang's /health generates a token.
	probeTimeout   = 20 * time.Second
	probeBodySize  = 1 << 20
	longestVersion = 100
)

var errNothingListens = errors.New("nothing listens")

// hopelessError is a server that runs on although it will never be ready.
type hopelessError string

func (e hopelessError) Error() string { return string(e) }

func isHopeless(err error) bool {
	_, hopeless := errors.AsType[hopelessError](err)
	return hopeless
}

// awaitReady calls wait, with a context that ends at the limit or with the process.
// Its error is worded to follow the backend's name.
func awaitReady(ctx context.Context, plan backend.Plan, p *process, limit time.Duration, wait func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	go func() {
		select {
		case <-p.died:
			cancel()
		case <-ctx.Done():
		}
	}()

	err := wait(ctx)
	select {
	case <-p.died:
		return fmt.Errorf("ended before it was ready (%s)", p.status)
	default:
	}
	switch {
	case isHopeless(err):
		return err
	case err != nil:
		return fmt.Errorf("was not ready after %v (%w); if it needs longer, raise --start-timeout", limit, err)
	case len(plan.StopCommand) > 0:
		return nil // Such a server is no descendant of ours, so its socket proves nothing.
	}
	for _, at := range addressesOf(plan) {
		if holder := p.group.stranger(at); holder != "" {
			return fmt.Errorf("lost %s to %s, which answered in its place", at, printable.Line(holder, 80))
		}
	}
	return nil
}

// poll probes quickly at first, and less often the longer a server takes. It tells notYet of each refusal,
// and returns the last full answer.
func poll(ctx context.Context, ask func() error, notYet func(error)) error {
	last := errors.New("no answer")
	for began := time.Now(); ; {
		err := ask()
		if err == nil || isHopeless(err) {
			return err
		}
		if ctx.Err() == nil {
			last = err
			notYet(err)
		}
		select {
		case <-ctx.Done():
			return last
		case <-time.After(min(5*time.Millisecond+time.Since(began)/20, 250*time.Millisecond)):
		}
	}
}

// ready is probe, and then whatever else the backend must answer.
func (t traits) ready(ctx context.Context, plan backend.Plan) error {
	if err := probe(ctx, plan); err != nil || t.alsoReady == nil {
		return err
	}
	return t.alsoReady(ctx, plan)
}

// probe asks once whether the server is ready, and says why not.
func probe(ctx context.Context, plan backend.Plan) error {
	at := addressOf(plan.URL)
	if !at.answers(ctx) {
		return fmt.Errorf("%w on %s", errNothingListens, at)
	}
	guessed := plan.ReadyPath == "" && plan.ReadyURL == ""
	api := apis.Traits(plan.API)
	if guessed && api.GRPC {
		return nil
	}
	path := cmp.Or(plan.ReadyPath, api.ReadyPath, readyPath)
	url := cmp.Or(plan.ReadyURL, at.url()+"/"+strings.TrimPrefix(path, "/"))
	status, body, err := get(ctx, url)
	switch {
	case err != nil:
		return err
	case status == http.StatusBadRequest && bytes.Contains(body, []byte("HTTPS")):
		return hopelessError("speaks TLS at " + at.url() + ": name its certificate after --, not in a file, or plan an https URL")
	case status/100 == 2 && api.StatusInBody:
		return cogReady(body)
	case status/100 == 2:
		return nil
	case guessed && lacksRoute(status): // It is up, and has no such route for us to ask.
		return nil
	}
	return fmt.Errorf("%s answers %d", url, status)
}

func lacksRoute(status int) bool {
	return slices.Contains([]int{
		http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented,
	}, status)
}

// cogReady reads Cog's health check, which is 200 in every state.
func cogReady(body []byte) error {
	switch status := gjson.GetBytes(body, "status").String(); status {
	case "SETUP_FAILED", "DEFUNCT":
		return hopelessError("failed to set up its model")
	case "STARTING", "UNKNOWN", "UNHEALTHY":
		return fmt.Errorf("its status is %s", status)
	default:
		return nil
	}
}

// get goes straight to the server, past any proxy. It sends no secret, so it need not trust the certificate.
func get(ctx context.Context, url string) (status int, body []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, nil, err
	}
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	resp, err := client.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(io.LimitReader(resp.Body, probeBodySize))
	return resp.StatusCode, body, err
}

// versionRoute is where a running server tells its version.
type versionRoute struct {
	// paths are tried in turn, and field is a gjson path into the reply.
	paths []string
	field string
}

// read gives "" where the server does not say.
func (v versionRoute) read(ctx context.Context, plan backend.Plan) string {
	base := addressOf(cmp.Or(plan.ReadyURL, plan.URL)).url()
	for _, path := range v.paths {
		if status, body, err := get(ctx, base+path); err == nil && status == http.StatusOK {
			return printable.Line(gjson.GetBytes(body, v.field).String(), longestVersion)
		}
	}
	return ""
}
