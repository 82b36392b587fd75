package routerapi

import (
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/mock/kvevents"
	"github.com/inferpace/inferpace/internal/version"
)

// olderLoad is the route of SGLang before 1.0, whose tokens sglang-router still compares.
func (a *API) olderLoad(c echo.Context) error {
	var list []object
	for _, load := range a.svc.Loads() {
		list = append(list, object{
			"dp_rank": load.Rank, "num_reqs": load.Running + load.Waiting, "num_waiting_reqs": load.Waiting,
			"num_tokens": load.ContextTokens + load.WaitingTokens,
		})
	}
	return c.JSON(http.StatusOK, list)
}

// loads gives SGLang's core figures, whatever sections ?include asks for.
func (a *API) loads(c echo.Context) error {
	if format := c.QueryParam("format"); format != "" && format != "json" {
		return generate.Errorf(generate.Invalid, "The only format is json. /metrics has the load for Prometheus.")
	}
	list, rank := []object{}, c.QueryParam("dp_rank")
	for _, load := range a.svc.Loads() {
		if rank != "" && rank != strconv.Itoa(load.Rank) {
			continue
		}
		list = append(list, object{
			"dp_rank": load.Rank, "num_running_reqs": load.Running, "num_waiting_reqs": load.Waiting,
			"num_waiting_uncached_tokens": load.WaitingTokens, "num_used_tokens": load.ContextTokens,
			"num_total_tokens": load.ContextTokens + load.WaitingTokens, "max_total_num_tokens": load.PoolTokens(),
			"max_running_requests": load.Config.MaxNumSeqs, "token_usage": load.KVUsage(),
			"gen_throughput": load.Throughput, "cache_hit_rate": load.HitRate(),
		})
	}
	return c.JSON(http.StatusOK, object{"timestamp": time.Now().UTC().Format(time.RFC3339Nano), "version": version.String(), "loads": list})
}

// KVEventSource says where one rank's KV events are.
type KVEventSource struct{ Endpoint, ReplayEndpoint, Topic string }

// Advertise sets what /kv_event_sources lists, in the order of the ranks.
func (a *API) Advertise(sources []KVEventSource) { a.sources.Store(&sources) }

func (a *API) kvEventSources(c echo.Context) error {
	byRank := map[int]object{}
	for rank, source := range *a.sources.Load() {
		byRank[rank] = object{
			"enable_kv_cache_events": true, "publisher": "zmq", "endpoint": source.Endpoint, "replay_endpoint": source.ReplayEndpoint,
			"topic": source.Topic, "buffer_steps": kvevents.KeptBatches, "hwm": kvevents.KeptBatches, "max_queue_size": kvevents.KeptBatches,
			// vLLM leaves these two out, and without them vllm-router silently does not subscribe.
			"encoding": "msgpack", "schema_version": 1,
		}
	}
	return c.JSON(http.StatusOK, byRank)
}
