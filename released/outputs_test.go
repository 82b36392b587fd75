package released

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

// The keys that these runs leave out of summary.json, run.json and the records are held by their tags, among the Go names.
// What depends on timing is taken from kept runs and simulations, so that a busy machine writes the same keys.
func TestRecordOfOutputKeys(t *testing.T) {
	o := &outputs{t: t}
	o.addReports()
	o.addSimulations()
	o.addLiveRuns()
	o.addCalibrations()
	o.addMockReplies()
	hold(t, "outputs.txt", o.lines)
}

// outputs lists the keys of documents, with their types.
type outputs struct {
	t     *testing.T
	lines []string
}

func (o *outputs) addReports() {
	out := o.t.TempDir()
	o.add("summary.json", run(o.t, words("report --json --export csv --export vllm --out", out, keptRun("turns"))...))
	o.addFile(out, "vllm.json")
	header, _, _ := strings.Cut(string(read(o.t, filepath.Join(out, "requests.csv"))), "\n")
	for column := range strings.SplitSeq(strings.TrimSpace(header), ",") {
		o.lines = append(o.lines, "requests.csv "+column)
	}
	o.add("compare.json", run(o.t, words("compare --json --out", o.t.TempDir(), keptRun("turns"), keptRun("triton"))...))
}

func (o *outputs) addSimulations() {
	out := o.t.TempDir()
	run(o.t, words("simulate --seed 1 --requests 4 --replicas 2 --config", keptTwin, "--out", out)...)
	o.addFile(out, "run.json")
	o.addFile(out, "samples.jsonl")
	o.add("sweep.json", run(o.t, words("sweep --json --seed 1 --values 1,2 --requests 4 --simulate", keptTwin, "--out", o.t.TempDir())...))
}

func (o *outputs) addLiveRuns() {
	url := startMock(o.t).URL()
	out := o.t.TempDir()
	run(o.t, words("bench --seed 1 --concurrency 1 --warmup 0 --requests 2 --turns 2 --output-tokens 8 --event-times --save-text --url", url, "--out", out)...)
	o.addFile(out, "run.json")
	o.addFile(out, "requests.jsonl")
	const send = "send --output-format json --output-tokens 8 --url"
	o.add("send", run(o.t, words(send, url, "--logprobs", "--profile", "both")...))
	o.add("send", run(o.t, words(send, url, "--api", "sglang")...))
}

func (o *outputs) addCalibrations() {
	// No step meets this tolerance, so each has a reason.
	const own = "calibrate --json --tps 1000 --latency-tolerance 1ns --max-concurrency 1 --duration 50ms --ramp 0s --output-tokens 8 --out"
	o.add("calibration.json", run(o.t, words(own, o.t.TempDir())...))
	args := words("calibrate --json --tps 1000 --out", o.t.TempDir(), "--", program)
	args = append(args, words("bench --warmup 0 --requests 2 --output-tokens 8 --export vllm --out {out}")...)
	o.add("calibration.json", run(o.t, args...))
}

func (o *outputs) addMockReplies() {
	mock := startMock(o.t)
	call(o.t, http.MethodPost, mock.URL()+"/v1/completions", "id=first, events=true, fault=comment", completion)
	call(o.t, http.MethodPost, mock.URL()+"/v1/completions", "fault=status", completion)
	_, reply := call(o.t, http.MethodGet, mock.URL()+"/inferpace/timings/first", "", "")
	o.add("timings", reply)
	for _, route := range []string{"GET /requests", "GET /config", "PATCH /config", "GET /no-such-route"} {
		method, path, _ := strings.Cut(route, " ")
		_, reply = call(o.t, method, mock.AdminURL()+path, "", `{"tps": 10}`)
		o.add("admin"+path, reply)
	}
}

func (o *outputs) addFile(dir, name string) { o.add(name, read(o.t, filepath.Join(dir, name))) }

func (o *outputs) add(document string, text []byte) {
	for _, value := range decodeAll(o.t, text) {
		o.addValue(document+" ", value)
	}
}

func (o *outputs) addValue(path string, value any) {
	switch value := value.(type) {
	case nil:
		o.lines = append(o.lines, path+":")
	case bool:
		o.lines = append(o.lines, path+": boolean")
	case float64:
		o.lines = append(o.lines, path+": number")
	case string:
		o.lines = append(o.lines, path+": string")
	case []any:
		o.lines = append(o.lines, path+": list")
		for _, item := range value {
			o.addValue(path+"[]", item)
		}
	case map[string]any:
		o.lines = append(o.lines, path+": object")
		// A summary inside another document is that of summary.json, and the names of headers are the client's.
		if strings.HasSuffix(path, ".summary") || strings.HasSuffix(path, ".headers") {
			return
		}
		for key, item := range value {
			o.addValue(path+"."+key, item)
		}
	}
}

// decodeAll reads a JSON document, or lines of them.
func decodeAll(t *testing.T, text []byte) []any {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	var values []any
	for {
		var value any
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return values
		}
		check(t, err)
		values = append(values, value)
	}
}
