package tritonapi_test

import (
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/text/tokenizer"
	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

const (
	whole  = "/v2/models/ensemble/generate"
	stream = "/v2/models/ensemble/generate_stream"
	bls    = "/v2/models/tensorrt_llm_bls/generate_stream"
)

// ask is a generate body with some more keys.
func ask(more string) string { return `{"text_input":"Count:","max_tokens":10` + more + `}` }

type mock struct {
	*mockserver.Server
	t *testing.T
}

func start(t *testing.T, changes ...func(*config.Config)) mock {
	t.Helper()
	return mock{mockserver.StartTest(t, func(c *config.Config) {
		c.TPS, c.GRPCPort = 2000, new(0)
		for _, change := range changes {
			change(c)
		}
	}), t}
}

type answer struct {
	*http.Response
	body string
}

func (m mock) open(ctx context.Context, method, path, body string, header ...string) *http.Response {
	m.t.Helper()
	request, _ := http.NewRequestWithContext(ctx, method, m.URL()+path, strings.NewReader(body))
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		m.t.Fatal(err)
	}
	return response
}

func (m mock) do(method, path, body string, header ...string) answer {
	m.t.Helper()
	response := m.open(m.t.Context(), method, path, body, header...)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		m.t.Fatal(err)
	}
	return answer{response, string(text)}
}

func (m mock) get(path string) answer { return m.do(http.MethodGet, path, "") }

func (m mock) post(path, body string, header ...string) answer {
	return m.do(http.MethodPost, path, body, header...)
}

// awaitMetric polls until /metrics has a line.
func (m mock) awaitMetric(line string) {
	m.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !strings.Contains(m.get("/metrics").body, line+"\n"); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			m.t.Fatalf("/metrics never had %s", line)
		}
	}
}

func (a answer) at(path string) gjson.Result { return gjson.Get(a.body, path) }

func (a answer) events() (events []gjson.Result) {
	for event := range strings.SplitSeq(strings.TrimSuffix(a.body, "\n\n"), "\n\n") {
		events = append(events, gjson.Parse(strings.TrimPrefix(event, "data: ")))
	}
	return events
}

func ids(event gjson.Result) (list []int) {
	for _, id := range event.Get("output_ids").Array() {
		list = append(list, int(id.Int()))
	}
	return list
}

func capture(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("../../../../testdata/captures/triton/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func decode(t *testing.T, ids []int) string {
	t.Helper()
	tok, err := tokenizer.Load(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	return tok.Decode(ids)
}

func TestEveryModeGivesTheSameReply(t *testing.T) {
	m := start(t)
	want := m.post(whole, ask("")).at("text_output").Str
	for overrides, sizes := range map[string][]int{
		"output_method=yield":                 slices.Repeat([]int{1}, 10),
		"output_method=buffer, buffer_size=4": {4, 4, 2},
		"output_method=wait":                  {10},
	} {
		got := m.post(stream, ask(`,"stream":true`), "X-Inferpace", overrides)
		var text string
		var counts []int
		for i, event := range got.events() {
			text, counts = text+event.Get("text_output").Str, append(counts, len(ids(event)))
			if decode(t, ids(event)) != event.Get("text_output").Str || event.Get("inferpace").IsObject() != (i == len(sizes)-1) {
				t.Errorf("%s: event %d is %s", overrides, i, event.Raw)
			}
		}
		if text != want || !slices.Equal(counts, sizes) || got.Header.Get("Content-Type") != "text/event-stream; charset=utf-8" {
			t.Errorf("%s: %q in events of %v, want %q in %v", overrides, text, counts, want, sizes)
		}
	}
	if events := m.post(stream, ask("")).events(); len(events) != 1 || events[0].Get("text_output").Str != want {
		t.Errorf("without the input stream: %v", events)
	}
}

func TestEventsHaveTheRealServersShape(t *testing.T) {
	captured := answer{body: capture(t, "stream.sse")}.events()[2]
	got := start(t).post(stream, ask(`,"id":"7","stream":true,"return_perf_metrics":true`)).events()[9]
	for key, value := range captured.Map() {
		if got.Get(key).Type != value.Type {
			t.Errorf("%s is %s, and the real one %s", key, got.Get(key).Raw, value.Raw)
		}
	}
	if e2e := float64(got.Get("last_token_time_ns").Int()-got.Get("arrival_time_ns").Int()) / 1e6; e2e < 5-1e-3 || e2e > got.Get("inferpace.server.e2e_ms").Num {
		t.Errorf("the timing outputs give %v ms in %s", e2e, got.Raw)
	}
}

func TestRefusalsMatchTheRealServers(t *testing.T) {
	m := start(t, func(c *config.Config) { c.Triton.Policy = "decoupled" })
	for line := range strings.Lines(capture(t, "refusals.jsonl")) {
		captured := gjson.Parse(line)
		got := m.do(captured.Get("method").Str, captured.Get("path").Str, captured.Get("body").Str)
		message, want := got.at("error").Str, captured.Get("error").Str
		// The wording differs in the middle or at one end, where it names the parser's position or the input.
		alike := strings.HasPrefix(message, want[:min(len(want), 15)]) || strings.HasSuffix(message, want[max(0, len(want)-15):]) || strings.Contains(want, "size mismatch")
		if got.StatusCode != int(captured.Get("status").Int()) || message == "" || !alike {
			t.Errorf("%sgave %d %s", line, got.StatusCode, got.body)
		}
	}
}

func TestTheModelsRefusalsAreEvents(t *testing.T) {
	m := start(t, func(c *config.Config) { c.MaxModelLen = 16 })
	for body, want := range map[string]string{
		`{"text_input":"` + strings.Repeat(" a", 20) + `","max_tokens":1,"stream":true}`: "Prompt length (20) exceeds maximum input length (15).",
		`{"text_input":"a","max_tokens":0}`:                                              "max_tokens must be greater than 0, not 0",
		ask(`,"top_p":1.5`):                                                              "top_p must be from 0 to 1, not 1.5",
	} {
		if got := m.post(stream, body); got.StatusCode != http.StatusBadRequest || got.body != `data: {"error":"`+want+"\"}\n\n" {
			t.Errorf("%s gave %d %s", body, got.StatusCode, got.body)
		}
	}
	if got := m.post(whole, `{"text_input":"Count:","max_tokens":99,"min_length":99}`); len(ids(got.at("@this"))) != 14 {
		t.Errorf("a reply beyond the context was not shortened: %s", got.body)
	}
	got := m.post(stream, ask(`,"stream":true`), "X-Inferpace", "fault=error, after=2")
	if events := got.events(); got.StatusCode != http.StatusOK || len(events) != 3 || events[2].Get("error").Str == "" {
		t.Errorf("a later error gave %d %s", got.StatusCode, got.body)
	}
}

func TestInputs(t *testing.T) {
	m := start(t)
	text := func(more string) string { return m.post(whole, ask(more)).at("text_output").Str }
	plain := text("")
	if text(`,"seed":1`) == plain || text(`,"seed":1`) != text(`,"parameters":{"random_seed":1}`) {
		t.Error("seed and random_seed differ, or do nothing")
	}
	if got := text(`,"stop_words":[],"bad_words":"","top_p":0,"top_k":0,"pad_id":2,"end_id":2,"length_penalty":1,"other":1.5`); got != plain {
		t.Errorf("cog-triton's defaults gave %q", got)
	}
	if got := text(`,"guided_decoding_guide_type":"json_schema","guided_decoding_guide":"{\"type\":\"boolean\"}"`); !gjson.Parse(got).IsBool() {
		t.Errorf("a schema gave %q", got)
	}
	echoed := m.post(whole, ask(`,"exclude_input_in_output":false`)).at("@this")
	stopped := m.post(whole, ask(`,"stop_words":["`+plain[10:12]+`"]`)).at("@this")
	for _, event := range []gjson.Result{echoed, stopped} {
		if decode(t, ids(event)) != event.Get("text_output").Str {
			t.Errorf("the ids are not the text in %s", event.Raw)
		}
	}
	if echoed.Get("text_output").Str != "Count:"+plain || len(ids(stopped)) >= 10 {
		t.Errorf("echoed %s, stopped %s", echoed.Raw, stopped.Raw)
	}
	got := m.post(whole, ask(`,"return_log_probs":true,"return_num_input_tokens":true,"return_num_output_tokens":true`))
	if got.at("[output_log_probs.#,num_input_tokens,num_output_tokens]").Raw != "[10,2,10]" || got.at("cum_log_probs").Num >= 0 {
		t.Errorf("got %s", got.body)
	}
}

func TestBatchesAreIndexed(t *testing.T) {
	counts := map[string]int{}
	body := `{"text_input":["a","b"],"max_tokens":[2,3],"stream":[true,true],"num_return_sequences":[2,2]}`
	for _, event := range start(t).post(stream, body).events() {
		counts[event.Get("[batch_index,sequence_index]").Raw]++
	}
	if want := map[string]int{"[0,0]": 2, "[0,1]": 2, "[1,0]": 3, "[1,1]": 3}; !maps.Equal(counts, want) {
		t.Errorf("got %v, want %v", counts, want)
	}
}

func TestSettingsChooseTheOutputs(t *testing.T) {
	for outputs, absent := range map[string]string{"text": "output_ids", "ids": "text_output"} {
		m := start(t, func(c *config.Config) { c.Triton.Outputs, c.Triton.FlatTimings = outputs, true })
		got := m.post(whole, ask(""))
		if strings.Contains(got.body+m.get("/v2/models/ensemble").body, absent) || got.at("[text_output,output_ids].#").Int() != 1 {
			t.Errorf("%s gave %s", outputs, got.body)
		}
		if gjson.Get(got.at("inferpace").Str, "tokens").Int() != 10 {
			t.Errorf("the timings are not a string in %s", got.body)
		}
	}
}

func TestBLSAccumulatesAndIsErratic(t *testing.T) {
	m := start(t, func(c *config.Config) { c.Triton.BLSAccumulate, c.Triton.BLSLatency = true, 5*time.Millisecond })
	plain := m.post(whole, ask(""))
	seen := map[float64]bool{}
	for range 3 {
		events := m.post(bls, ask(`,"stream":true`)).events()
		if len(ids(events[4])) != 5 || events[9].Get("text_output").Str != plain.at("text_output").Str || events[9].Get("sequence_id").Exists() {
			t.Errorf("got %v", events)
		}
		seen[events[9].Get("inferpace.expected.ttft_ms").Num] = true
	}
	if len(seen) != 3 || slices.Min(slices.Collect(maps.Keys(seen))) <= 0.5 || plain.at("inferpace.expected.e2e_ms").Num != 5 {
		t.Errorf("BLS planned TTFTs of %v, and the ensemble %s", seen, plain.at("inferpace.expected").Raw)
	}
}

func TestHeadersWaitForTheFirstToken(t *testing.T) {
	m, began := start(t), time.Now()
	response := m.open(t.Context(), http.MethodPost, stream, ask(`,"stream":true,"inferpace":{"ttft":"80ms"}`))
	defer response.Body.Close()
	if took := time.Since(began); took < 80*time.Millisecond {
		t.Errorf("the headers came after %v", took)
	}
}

func TestAFullQueueRefusesAndADepartedClientFreesItsSlot(t *testing.T) {
	m := start(t, func(c *config.Config) { c.MaxNumSeqs, c.MaxQueue = 1, new(1) })
	running := m.open(t.Context(), http.MethodPost, stream, ask(`,"stream":true`), "X-Inferpace", "ttft=1ms, tps=0.01")
	queued := make(chan answer)
	go func() { queued <- m.post(whole, ask("")) }()
	m.awaitMetric(`nv_inference_pending_request_count{model="ensemble",version="1"} 1`)
	if got := m.post(stream, ask("")); got.StatusCode != http.StatusServiceUnavailable || got.at("error").Str != "Exceeds maximum queue size" {
		t.Errorf("got %d %s", got.StatusCode, got.body)
	}
	running.Body.Close()
	if got := <-queued; got.at("inferpace.server.queue_ms").Num <= 0 {
		t.Errorf("got %s", got.body)
	}
	m.awaitMetric(`nv_inference_request_failure{model="ensemble",reason="CANCELED",version="1"} 1`)
	m.awaitMetric(`nv_inference_request_failure{model="ensemble",reason="REJECTED",version="1"} 1`)
	m.awaitMetric(`nv_inference_request_success{model="ensemble",version="1"} 1`)
}

func FuzzRoutes(f *testing.F) {
	cfg := config.Default()
	cfg.TPS, cfg.MaxModelLen, cfg.MaxChoices = 1e6, 64, 4
	server, err := mockserver.New(cfg)
	if err != nil {
		f.Fatal(err)
	}
	defer server.Close()
	f.Add(stream, ask(`,"stream":true,"stop_words":["e"],"beam_width":2,"return_log_probs":true,"return_perf_metrics":true,"end_id":-1`))
	f.Add(whole, ask(`,"exclude_input_in_output":false,"lora_config":[1,2,3],"guided_decoding_guide_type":"json","min_tokens":3`))
	f.Add("/v2/models/mock/versions/1/infer", inferBody)
	f.Fuzz(func(t *testing.T, path, body string) {
		ctx, stop := context.WithTimeout(t.Context(), time.Second)
		defer stop()
		request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", strings.NewReader(body))
		request.URL.Path = "/v2/" + strings.TrimPrefix(path, "/v2/")
		got := httptest.NewRecorder()
		server.ServeHTTP(got, request)
		for _, event := range (answer{body: got.Body.String()}).events() {
			if got.Code != http.StatusOK && event.Get("error").Str == "" {
				t.Errorf("got %d %s", got.Code, got.Body)
			}
		}
	})
}

func TestThePaddingOfABatchCountsAsTokens(t *testing.T) {
	m := start(t, func(c *config.Config) { c.MaxRequestTokens = 100 })
	got := m.post(whole, `{"text_input":["a","b","c"],"max_tokens":[50,1,1]}`)
	if got.StatusCode != http.StatusBadRequest || !strings.Contains(got.body, "--max-request-tokens") {
		t.Errorf("got %d %s", got.StatusCode, got.body)
	}
}

func TestPatternsAndGrammarsGuideTheReply(t *testing.T) {
	m := start(t)
	for kind, guide := range map[string]string{"regex": `"ye{2}s"`, "ebnf_grammar": `"root ::= \"yees\""`} {
		if got := m.post(whole, ask(`,"guided_decoding_guide_type":"`+kind+`","guided_decoding_guide":`+guide)); got.at("text_output").Str != "yees" {
			t.Errorf("%s: got %s", kind, got.body)
		}
	}
}
