package bench

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/client"
	"github.com/inferpace/inferpace/internal/wire/apis"
	"github.com/inferpace/inferpace/internal/wire/attempts"
)

// adminTimeout bounds a call that a mock answers at once.
const adminTimeout = 5 * time.Second

// openAdmin returns a client for the admin API of a replica, once that has answered as the same mock.
func (r *run) openAdmin(ctx context.Context, number int) (*client.Client, error) {
	replica := r.replicas[number]
	var page attempts.Page
	if _, err := getJSON(ctx, replica.Client, attempts.Route, &page); err != nil {
		return nil, settings.Invalid("drill", "breaks only mocks, and replica %d at %s does not answer as one: %w", number, replica.url, err)
	}
	if page.AdminPort == 0 {
		return nil, settings.Invalid("drill", "needs the admin API of replica %d at %s: start that mock with --admin-port", number, replica.url)
	}
	address, err := r.adminURL(number, page.AdminPort)
	if err != nil {
		return nil, err
	}
	endpoint := withAllSecrets(r.plan)
	endpoint.API, endpoint.APIKey, endpoint.Headers = apis.Default, r.plan.AdminKey, nil
	admin, err := client.New(endpoint, address, nil)
	if invalid, ok := errors.AsType[*settings.InvalidError](err); ok && invalid.Key == "url" {
		invalid.Key = "admin_url"
	}
	if err != nil {
		return nil, err
	}
	var listed attempts.Drills
	status, err := getJSON(ctx, admin, attempts.DrillsRoute, &listed)
	switch {
	case status == http.StatusUnauthorized:
		err = settings.Invalid("admin_key", "must be the key of the admin API at %s", admin.URL())
	case err != nil:
		err = settings.Invalid("drill", "cannot reach the admin API of replica %d (%w). Without --admin-key a mock serves it on loopback alone; "+
			"if its port is mapped to another, give --admin-url", number, err)
	case listed.Instance != page.Instance:
		err = settings.Invalid("admin_url", "must be given for each replica, in their order: %s is not the admin API of %s", admin.URL(), replica.url)
	default:
		return admin, nil
	}
	admin.Close()
	return nil, err
}

// adminURL is the one that was given, or that a started mock printed, or else the replica's own host with the port that it names.
func (r *run) adminURL(number, port int) (string, error) {
	if len(r.plan.AdminURLs) > 0 {
		return r.plan.AdminURLs[number], nil
	}
	if printed := r.info.Replicas[number].AdminURL; printed != "" {
		return printed, nil
	}
	own, err := url.Parse(r.replicas[number].url)
	if err != nil {
		return "", err
	}
	return own.Scheme + "://" + net.JoinHostPort(own.Hostname(), strconv.Itoa(port)), nil
}

func getJSON(ctx context.Context, server *client.Client, route string, into any) (status int, err error) {
	ctx, stop := context.WithTimeout(ctx, adminTimeout)
	defer stop()
	answer, err := server.Control(ctx, http.MethodGet, route, nil)
	if err != nil {
		return answer.Status, err
	}
	return answer.Status, json.Unmarshal([]byte(answer.Body), into)
}
