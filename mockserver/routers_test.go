package mockserver_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

// routerView calls a mock as a router does.
type routerView struct {
	*mockserver.Server
	t *testing.T
}

func startForRouter(t *testing.T, change func(*config.Config)) routerView {
	t.Parallel()
	return routerView{mockserver.StartTest(t, fast, change), t}
}

func (r routerView) get(path string) answer {
	return call(r.t.Context(), http.MethodGet, r.URL()+path, "")
}

func (r routerView) post(path, body string, headers ...string) answer {
	return call(r.t.Context(), http.MethodPost, r.URL()+path, body, headers...)
}

// fortyTokens is a request whose prompt has 40 tokens.
var fortyTokens = `{"max_tokens":8,"min_tokens":8,"prompt":[` + strings.Repeat("5,", 39) + `5]}`

// hold starts a request that makes no token until it is cancelled.
func (r routerView) hold(headers ...string) context.CancelFunc {
	ctx, cancel := context.WithCancel(r.t.Context())
	go call(ctx, http.MethodPost, r.URL()+"/v1/completions", fortyTokens, append(headers, "X-Inferpace", "ttft=10m")...)
	return cancel
}

func TestEveryFormOfTheLoadAgrees(t *testing.T) {
	mock := startForRouter(t, func(c *config.Config) { c.MaxNumSeqs = 1 })
	mock.get("/get_load").want(t, 200, `"num_tokens":0`)
	for range 3 {
		defer mock.hold()()
	}
	awaitMetric(t, mock.Server, waiting+"2")
	use := fmt.Sprint(3.0 / 65536) // 48 tokens are three blocks
	mock.get("/get_load").want(t, 200, `[{"dp_rank":0,"num_reqs":3,"num_tokens":120,"num_waiting_reqs":2}]`)
	mock.get("/v1/loads?include=core").want(t, 200,
		`"num_running_reqs":1`, `"num_waiting_uncached_tokens":80`, `"num_total_tokens":120`, `"max_total_num_tokens":1048576`)
	mock.get("/v1/loads?dp_rank=1").want(t, 200, `"loads":[]`)
	mock.get("/metrics").want(t, 200,
		`vllm:kv_cache_usage_perc{engine="0",model_name="mock"} `+use, `vllm:gpu_cache_usage_perc{engine="0",model_name="mock"} `+use,
		`sglang:token_usage{model_name="mock"} `+use, `sglang:num_pages{model_name="mock"} 65536`, `sglang:page_size{model_name="mock"} 16`,
		`nv_trt_llm_request_metrics{model="mock",request_type="waiting",version="1"} 2`,
		`nv_trt_llm_kv_cache_block_metrics{kv_cache_block_type="fraction",model="mock",version="1"} `+use)
	mock.get("/prometheus/metrics").want(t, 200, `trtllm_num_requests_waiting{model_name="mock"} 2`, `utilization{model_name="mock"} `+use)
}

func TestOlderNamesOfVLLM(t *testing.T) {
	mock := startForRouter(t, func(c *config.Config) { c.PrefixCache = true })
	for range 2 {
		mock.post("/v1/completions", fortyTokens).want(t, 200)
	}
	const labels = `{engine="0",model_name="mock"} `
	mock.get("/metrics").want(t, 200, "vllm:gpu_prefix_cache_hits_total"+labels+"32\n", "vllm:gpu_prefix_cache_queries_total"+labels+"80\n",
		"vllm:time_per_output_token_seconds_count"+labels+"14\n")
}

func TestRenderGivesTheTokensThatRun(t *testing.T) {
	mock := startForRouter(t, func(c *config.Config) { c.MaxModelLen = 300 })
	const chat = `{"messages":[{"role":"user","content":"Hello there"}],"max_tokens":1,"return_token_ids":true}`
	ran := gjson.Get(mock.post("/v1/chat/completions", chat).text, "prompt_token_ids").Raw
	mock.post("/v1/chat/completions/render", chat).want(t, 200, `{"token_ids":`+ran+`}`)
	mock.post("/v1/responses/render", `{"input":"Hello there"}`).want(t, 200, `{"token_ids":`+ran+`}`)
	mock.post("/v1/completions/render", `{"prompt":[[1,2],[3]]}`).want(t, 200, `[{"token_ids":[1,2]},{"token_ids":[3]}]`)
	mock.post("/v1/completions/render", `{"prompt":"`+strings.Repeat("a b ", 300)+`"}`).want(t, 400, "maximum context length is 300")
	mock.post("/v1/chat/completions/render", `{}`).want(t, 400, "`messages` is required")
	if got := len(mock.Requests(10)); got != 1 {
		t.Errorf("%d requests ran, want 1", got)
	}
}

func TestAdaptersComeAndGo(t *testing.T) {
	mock := startForRouter(t, func(c *config.Config) { c.Name = "base" })
	const adapter, request = `{"lora_name":"sql","lora_path":"/x"}`, `{"model":"sql","prompt":"Hi","max_tokens":1}`
	mock.post("/v1/completions", request).want(t, 404)
	mock.post("/v1/load_lora_adapter", adapter).want(t, 200, "Success: LoRA adapter 'sql' added")
	mock.post("/v1/load_lora_adapter", adapter).want(t, 400, "InvalidUserInput", "already been loaded")
	mock.post("/v1/load_lora_adapter", `{"lora_name":"sql","lora_path":"/y","load_inplace":true}`).want(t, 200)
	for _, bad := range []string{`{"lora_name":"base","lora_path":"/x"}`, `{"lora_name":"a,b","lora_path":"/x"}`, `{"lora_name":"a"}`, `[]`} {
		mock.post("/v1/load_lora_adapter", bad).want(t, 400)
	}
	if err := mock.Update(func(c *config.Config) { c.TPS = 3000 }); err != nil {
		t.Error(err)
	}
	mock.post("/v1/completions", request).want(t, 200)
	mock.get("/v1/models").want(t, 200, `"id":"sql"`)
	mock.get("/metrics").want(t, 200, `max_lora="1"`)
	mock.post("/load_lora_adapter", `{"lora_name":"b","lora_path":"/x"}`).want(t, 200, `"loaded_adapters":{"b":"b","sql":"sql"},"success":true`)
	mock.post("/v1/unload_lora_adapter", adapter).want(t, 200, "removed successfully")
	mock.post("/v1/unload_lora_adapter", adapter).want(t, 404, "NotFoundError")
	mock.post("/unload_lora_adapter", adapter).want(t, 400, `"success":false`)
	mock.post("/v1/completions", request).want(t, 404)
}

func TestASleepingMockQueuesAndForgetsItsCache(t *testing.T) {
	mock := startForRouter(t, func(c *config.Config) { c.PrefixCache = true })
	mock.post("/v1/completions", fortyTokens).want(t, 200)
	release := mock.hold()
	awaitMetric(t, mock.Server, running+"1")
	mock.post("/sleep?mode=abort", "").want(t, 400, "use mode=wait")
	mock.post("/sleep?level=3", "").want(t, 400)
	answers := make(chan answer)
	go func() { answers <- mock.post("/sleep", "") }()
	awaitMetric(t, mock.Server, `sleep_state="weights_offloaded"} 1`)
	release()
	(<-answers).want(t, 200, `{"level":1,"status":"sleeping"}`)

	go func() { answers <- mock.post("/v1/completions", fortyTokens) }()
	awaitMetric(t, mock.Server, waiting+"1")
	mock.post("/wake_up?tags=weights", "").want(t, 200, `"status":"sleeping"`)
	mock.get("/is_sleeping").want(t, 200, "true")
	mock.get("/metrics").want(t, 200, waiting+"1", `sleep_state="awake"} 0`)
	mock.post("/wake_up?tags=kv_cache", "").want(t, 200, `"status":"awake"`)
	(<-answers).want(t, 200, `"cached_tokens":0`)
	mock.get("/is_sleeping").want(t, 200, "false")
}

func TestControlsNeedTheKey(t *testing.T) {
	mock := startForRouter(t, func(c *config.Config) { c.APIKey = "key" })
	for _, path := range []string{"/sleep", "/wake_up", "/release_memory_occupation", "/v1/load_lora_adapter", "/unload_lora_adapter", "/v1/completions/render"} {
		mock.post(path, "{}").want(t, 401)
	}
	mock.get("/is_sleeping").want(t, 200, "false")
}

func TestEachRankHasItsOwnCacheAndEvents(t *testing.T) {
	mock := startForRouter(t, func(c *config.Config) { c.DataParallelSize, c.PrefixCache, c.KVEventsPort = 2, true, new(0) })
	const header = "X-data-parallel-rank"
	mock.post("/v1/completions", fortyTokens, header, "1").want(t, 200, `"cached_tokens":0`)
	mock.post("/v1/completions", fortyTokens, header, "1").want(t, 200, `"cached_tokens":32`)
	mock.post("/v1/completions", fortyTokens, header, "0").want(t, 200, `"cached_tokens":0`)
	mock.post("/v1/completions", fortyTokens, header, "2").want(t, 400, "data_parallel_rank 2 is out of range [0, 2).")
	defer mock.hold(header, "0")()
	awaitMetric(t, mock.Server, running+"1")
	for range 2 {
		mock.post("/v1/completions", fortyTokens).want(t, 200)
	}
	mock.get("/metrics").want(t, 200, `vllm:prompt_tokens_total{engine="1",model_name="mock"} 160`, `sglang:num_running_reqs{dp_rank="0",model_name="mock"} 1`)
	mock.get("/server_info").want(t, 200, `"dp_size":2`)
	if models := gjson.Get(mock.get("/v1/models").text, "data.#").Int(); models != 1 {
		t.Errorf("%d models are listed", models)
	}

	sources := gjson.Parse(mock.get("/kv_event_sources").text)
	if got, want := sources.Get("1.topic").Str, "kv@"+strings.TrimPrefix(mock.URL(), "http://")+"@mock"; got != want {
		t.Errorf("the topic is %q, want %q", got, want)
	}
	for _, key := range []string{"0.endpoint", "0.replay_endpoint", "1.endpoint", "1.replay_endpoint"} {
		port, onLoopback := strings.CutPrefix(sources.Get(key).Str, "tcp://127.0.0.1:")
		if !onLoopback {
			t.Fatalf("%s is not on loopback: %s", key, sources.Raw)
		}
		socket, err := net.Dial("tcp", "127.0.0.1:"+port)
		if err != nil {
			t.Fatal(err)
		}
		socket.Close()
	}
}

func TestPresentingAsOneServer(t *testing.T) {
	for server, other := range map[string]struct{ route, series string }{"vllm": {"/server_info", "sglang:"}, "sglang": {"/version", "vllm:"}} {
		t.Run(server, func(t *testing.T) {
			mock := startForRouter(t, func(c *config.Config) { c.PresentAs = server })
			mock.get("/v1/models").want(t, 200, `"owned_by":"`+server+`"`)
			mock.get(other.route).want(t, 404)
			mock.get("/kv_event_sources").want(t, 200, "{}")
			mock.post("/v1/completions", fortyTokens).want(t, 200)
			page := mock.get("/metrics")
			page.want(t, 200, server+":time_to_first_token_seconds_count")
			if strings.Contains(page.text, other.series) {
				t.Errorf("the metrics have %s", other.series)
			}
		})
	}
}

func TestSettingsForRoutersThatCannotWork(t *testing.T) {
	for want, change := range map[string]func(*config.Config){
		"set --prefix-cache too":   func(c *config.Config) { c.KVEventsPort = new(0) },
		"set --kv-events-port too": func(c *config.Config) { c.KVEventsFormat = "array" },
		"kv_events_format":         func(c *config.Config) { c.PrefixCache, c.KVEventsPort, c.KVEventsFormat = true, new(0), "json" },
		"present_as":               func(c *config.Config) { c.PresentAs = "tgi" },
		"overlaps": func(c *config.Config) {
			c.PrefixCache, c.Replicas, c.KVEventsPort, c.KVEventsReplayPort = true, 2, new(5557), new(5558)
		},
		"both replicas and ranks": func(c *config.Config) {
			c.PrefixCache, c.Replicas, c.DataParallelSize, c.KVEventsPort = true, 2, 2, new(5557)
		},
	} {
		cfg := config.Default()
		change(&cfg)
		if _, err := cfg.EachReplica(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
