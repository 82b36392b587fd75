// Package tritonapi serves Triton's API on the generation path: the generate routes,
// and KServe v2 over HTTP and gRPC, for a repository of TensorRT-LLM's models.
package tritonapi

import (
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/wire/kserve"
	"github.com/inferpace/inferpace/mockserver/config"
)

// API is Triton's state, which its HTTP and gRPC sides share.
type API struct {
	svc      *generate.Service
	settings config.Triton
	seed     uint64
	models   []*model
	// epoch is the zero of the timing outputs.
	epoch       time.Time
	blsRequests atomic.Uint64
}

// Mount adds the API's routes and metrics.
func Mount(e *echo.Echo, svc *generate.Service) *API {
	cfg := svc.Config()
	a := &API{svc: svc, settings: cfg.Triton, seed: cfg.Seed, models: repository(cfg, svc.Models()), epoch: time.Now()}
	svc.Registry().MustRegister(newCollector(a))
	e.Any("/v2", a.serve)
	e.Any("/v2/*", a.serve)
	return a
}

// serverVersion is the Triton release that the mock's answers were compared with.
const serverVersion = "2.51.0"

func serverMetadata() *kserve.ServerMetadata {
	return &kserve.ServerMetadata{
		Name: "triton", Version: serverVersion,
		Extensions: []string{"model_repository", "model_configuration", "binary_tensor_data", "parameters", "statistics"},
	}
}

func (a *API) modelReady(name, version string) bool {
	_, err := a.find(name, version)
	return err == nil && a.svc.Ready()
}

func (a *API) index(onlyReady bool) *kserve.RepositoryIndex {
	index, state := &kserve.RepositoryIndex{}, "READY"
	if !a.svc.Ready() {
		if onlyReady {
			return index
		}
		state = "LOADING"
	}
	for _, m := range a.models {
		if m.unlisted {
			continue
		}
		index.Models = append(index.Models, &kserve.ModelIndex{Name: m.config.Name, Version: version, State: state})
	}
	return index
}

func statistics(models ...*model) *kserve.Statistics {
	all := &kserve.Statistics{}
	for _, m := range models {
		stats, _ := m.stats.read(m.config.Name)
		all.ModelStats = append(all.ModelStats, stats)
	}
	return all
}
