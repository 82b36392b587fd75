package launch

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/wire/apis"
	"github.com/inferpace/inferpace/loadtest/backend"
	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/mockserver/config"
)

// MockFleet is the mock with several replicas in its one process. Each has an admin port, on loopback by default.
func MockFleet(replicas int) backend.Backend {
	fleet := mock()
	fleet.replicas = replicas
	fleet.apis = slices.DeleteFunc(slices.Clone(fleet.apis), func(api string) bool { return apis.Traits(api).GRPC })
	fleet.plan = func(_ context.Context, req backend.Request) (backend.Plan, error) {
		program, release, err := inferpaceProgram()
		if err != nil {
			return backend.Plan{}, err
		}
		line := newCommandLine(req.Args)
		if line.has("--replicas") {
			return backend.Plan{}, errReplicasAfterDashes
		}
		line.ensure("--replicas", strconv.Itoa(replicas))
		line.ensure("--host", loopback)
		line.ensure("--port", "0")
		line.ensure("--admin-port", "0")
		// The replicas choose their ports, and say which. Until then a free port stands in for the URL.
		unknown := address{host: loopback, port: req.Port}
		return backend.Plan{Command: append([]string{program, "serve"}, line.args...), URL: unknown.url(), Version: release}, nil
	}
	return fleet
}

// IsFleet says that a backend is a MockFleet.
func IsFleet(b backend.Backend) bool { return traitsOf(b).replicas > 0 }

var errReplicasAfterDashes = settings.Invalid("after --", "the mock is given replicas that the test would not know of: put --replicas N before --")

// asksForReplicas spots a fleet among the arguments of a single mock, of which only the first replica would be tested.
func asksForReplicas(line *commandLine) bool {
	file, _ := line.value("--config")
	cfg, err := config.Load(file) // the mock reports a bad file
	return line.has("--replicas") || err == nil && cfg.Replicas > 1
}

// roll collects the addresses that serve prints for each of its replicas.
type roll struct {
	size int
	// full is closed once every replica is listed.
	full chan struct{}

	mu       sync.Mutex
	replicas []record.ReplicaAddress
	// These two are of the replica whose last line has yet to come.
	adminURL, role string
}

func newRoll(size int) *roll { return &roll{size: size, full: make(chan struct{})} }

func (r *roll) read(line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	line = strings.TrimSpace(line)
	if url, found := strings.CutPrefix(line, "admin on "); found {
		r.adminURL = url
	}
	if role, found := strings.CutPrefix(line, "role "); found {
		r.role = role
	}
	url, found := strings.CutPrefix(line, "listening on ")
	if !found || checkURL(url) != nil || len(r.replicas) == r.size {
		return
	}
	r.replicas = append(r.replicas, record.ReplicaAddress{URL: url, AdminURL: r.adminURL, Role: r.role})
	r.adminURL, r.role = "", ""
	if len(r.replicas) == r.size {
		close(r.full)
	}
}

// await waits until every replica is listed and ready.
func (r *roll) await(ctx context.Context, notYet func(error)) error {
	select {
	case <-r.full:
	case <-ctx.Done():
		return errNothingListens
	}
	for _, replica := range r.replicas {
		own := backend.Plan{URL: replica.URL, ReadyPath: readyPath}
		if err := poll(ctx, func() error { return probe(ctx, own) }, notYet); err != nil {
			return err
		}
	}
	return nil
}
