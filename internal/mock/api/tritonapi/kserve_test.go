package tritonapi_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/wire/kserve"
	"github.com/inferpace/inferpace/mockserver/config"
)

const (
	infer     = "/v2/models/ensemble/infer"
	inferBody = `{"id":"7","inputs":[{"name":"text_input","datatype":"BYTES","shape":[1,1],"data":["Count:"]},
		{"name":"max_tokens","datatype":"INT32","shape":[1,1],"data":[10]}]}`
)

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	fmt.Fprint(writer, text)
	writer.Close()
	return packed.String()
}

func TestInfer(t *testing.T) {
	m := start(t, func(c *config.Config) { c.MaxBodyBytes = 4096 })
	want := m.post(whole, ask("")).at("text_output").Str
	for _, got := range []answer{m.post(infer, inferBody), m.post(infer, gzipped(inferBody), "Content-Encoding", "gzip")} {
		if got.at("outputs.0.data.0").Str != want || got.at("[id,outputs.1.shape]").Raw != `["7",[1,10]]` {
			t.Errorf("got %s", got.body)
		}
	}
	header := `{"outputs":[{"name":"text_output","parameters":{"binary_data":true}}],"inputs":[
		{"name":"text_input","datatype":"BYTES","shape":[1,1],"parameters":{"binary_data_size":10}},
		{"name":"max_tokens","datatype":"INT32","shape":[1,1],"parameters":{"binary_data_size":4}}]}`
	got := m.post(infer, header+"\x06\x00\x00\x00Count:\x0a\x00\x00\x00", kserve.HeaderLength, strconv.Itoa(len(header)))
	if split, _ := strconv.Atoi(got.Header.Get(kserve.HeaderLength)); got.body[split:] != string(kserve.AppendText(nil, want)) {
		t.Errorf("got %q", got.body)
	}
	if got := m.post(infer, gzipped(inferBody+strings.Repeat(" ", 4096)), "Content-Encoding", "gzip"); got.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("a body that inflates past the limit gave %d %s", got.StatusCode, got.body)
	}
}

func TestAOneToOneModelRefusesToStream(t *testing.T) {
	m := start(t, func(c *config.Config) { c.Triton.Policy = "one-to-one" })
	if got := m.get("/v2/models/ensemble/config").at("model_transaction_policy.decoupled"); got.Raw != "false" {
		t.Errorf("decoupled is %s", got.Raw)
	}
	if got := m.post(stream, ask(`,"stream":true`)); !strings.Contains(got.body, "Streaming is only supported") {
		t.Errorf("got %s", got.body)
	}
}

func TestEachModelIsServedUnderItsName(t *testing.T) {
	m := start(t, func(c *config.Config) {
		c.Models = []config.Model{c.Model, c.Model}
		c.Models[0].Name, c.Models[1].Name, c.Models[1].TPS, c.Models[1].LoRAs = "first", "org/second", 1000, []string{"tuned"}
	})
	if got := m.post("/v2/repository/index", "").at("#.name").Raw; got != `["ensemble","tensorrt_llm_bls","first","org/second","tuned"]` {
		t.Errorf("the index has %s", got)
	}
	for name, e2e := range map[string]float64{"ensemble": 5, "first": 5, "org/second": 10, "org%2Fsecond/versions/1": 10, "tuned": 10} {
		if got := m.post("/v2/models/"+name+"/generate", ask("")); got.at("inferpace.expected.e2e_ms").Num != e2e {
			t.Errorf("%s gave %s", name, got.body)
		}
	}
}

func TestReadinessAndTheKey(t *testing.T) {
	loading := start(t, func(c *config.Config) { c.StartupDelay = time.Hour })
	locked := start(t, func(c *config.Config) { c.APIKey = "secret" })
	for path, want := range map[string][2]int{
		"/v2/health/live": {200, 200}, "/v2/health/ready": {400, 200}, "/v2/models/ensemble/ready": {400, 200},
		"/v2": {200, 401}, "/v2/models/stats": {200, 401},
	} {
		if got := [2]int{loading.get(path).StatusCode, locked.get(path).StatusCode}; got != want {
			t.Errorf("%s gave %v, want %v", path, got, want)
		}
	}
	if got := [2]int{loading.post(whole, ask("")).StatusCode, locked.post(whole, ask("")).StatusCode}; got != [2]int{503, 401} {
		t.Errorf("generate gave %v", got)
	}
}

// checkKeys holds that got has all that the real document has.
func checkKeys(t *testing.T, path string, captured, got gjson.Result) {
	t.Helper()
	if got.Type != captured.Type {
		t.Errorf("%s is %q, and the real one %s", path, got.Raw, captured.Raw)
	}
	if captured.IsArray() && len(captured.Array()) > 0 {
		checkKeys(t, path+".0", captured.Get("0"), got.Get("0"))
	}
	for key, value := range captured.Map() {
		checkKeys(t, path+"."+key, value, got.Get(key))
	}
}

func TestStatisticsAndMetricsAreTheRealServers(t *testing.T) {
	m := start(t)
	page := m.get("/metrics").body
	for line := range strings.Lines(capture(t, "metrics.txt")) {
		if series, _, isSample := strings.Cut(line, "} "); isSample {
			line = series + "} 0\n"
		}
		if !strings.HasPrefix(line, "# HELP") && !strings.Contains(page, line) {
			t.Errorf("at start-up, /metrics lacks %s", line)
		}
	}
	m.post(whole, `{"text_input":["a","b"],"max_tokens":[10,10]}`)
	m.post(whole, "{")
	got := m.get("/v2/models/ensemble/stats")
	checkKeys(t, "stats", gjson.Parse(capture(t, "stats.json")), got.at("@this"))
	counts := got.at("model_stats.0.[inference_count,execution_count,inference_stats.success.count,inference_stats.fail.count]").Raw
	if counts != "[2,1,1,1]" || got.at("model_stats.0.inference_stats.success.ns").Int() < 5e6 {
		t.Errorf("got %s", got.body)
	}
}
