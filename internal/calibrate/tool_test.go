package calibrate

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// fixtures has the trimmed result files of real runs, each beside the mock's log.
const fixtures = "../../testdata/results"

func fixture(t testing.TB, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(fixtures, filepath.Join(path...)))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func logOf(t testing.TB, tool string) mockLog {
	t.Helper()
	log, err := readLog(bytes.NewReader(fixture(t, tool, "mock.jsonl")))
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func resultsOf(tool string) []result {
	return findResults(filepath.Join(fixtures, tool), nil, time.Time{})
}

func assessed(log mockLog, results ...result) *Calibration {
	c := &Calibration{ToleranceMS: 5}
	c.assess("tool", log, results)
	return c
}

func codes(messages []summary.Message) string {
	var codes []string
	for _, m := range messages {
		codes = append(codes, m.Code)
	}
	return strings.Join(codes, " ")
}

func TestRealResults(t *testing.T) {
	for tool, want := range map[string]string{"vllm": "id", "vllm-rust": "last", "aiperf": "id", "guidellm": "id id"} {
		c := assessed(logOf(t, tool), resultsOf(tool)...)
		var matched []string
		for _, comparison := range c.Tool.Comparisons {
			matched = append(matched, comparison.Matched)
			if len(comparison.Figures) < 11 {
				t.Errorf("%s: only %d figures", tool, len(comparison.Figures))
			}
			for _, f := range comparison.Figures {
				// No client sees a token before it is sent, and these were not out by seconds.
				if (f.Name == "ttft_ms" || f.Name == "e2e_ms") && (*f.Error <= 0 || *f.Error > 1000) {
					t.Errorf("%s: %s %s is out by %v", tool, f.Name, f.Statistic, *f.Error)
				}
			}
		}
		if got := strings.Join(matched, " "); got != want || len(c.Warnings) > 0 {
			t.Errorf("%s: matched %q, want %q; warnings %v", tool, got, want, c.Warnings)
		}
	}
}

// Had the server done just what a tool's own records say, the tool would have no error.
func TestTruthFollowsEachToolsDefinitions(t *testing.T) {
	logs := map[string][]served{}
	for _, benchmark := range gjson.GetBytes(fixture(t, "guidellm", "benchmarks.json"), "benchmarks").Array() {
		for _, r := range benchmark.Get("requests.successful").Array() {
			since := func(key string) float64 {
				return 1000 * (r.Get("info.timings."+key).Num - r.Get("request_start_time").Num)
			}
			logs["guidellm"] = append(logs["guidellm"], served{
				ID: strings.TrimPrefix(r.Get("response_id").Str, "chatcmpl-"), Tokens: int(r.Get("output_tokens").Int()),
				TTFTMS: since("first_token_iteration"), E2EMS: since("last_token_iteration"),
			})
		}
	}
	for line := range bytes.Lines(fixture(t, "aiperf", "profile_export.jsonl")) {
		value := func(key string) float64 { return gjson.GetBytes(line, "metrics."+key+".value").Num }
		logs["aiperf"] = append(logs["aiperf"], served{
			ID: gjson.GetBytes(line, "metadata.x_request_id").Str, Tokens: int(value("output_sequence_length")),
			TTFTMS: value("time_to_first_token"), E2EMS: value("request_latency"),
		})
	}
	for tool, requests := range logs {
		for _, comparison := range assessed(mockLog{requests: requests}, resultsOf(tool)...).Tool.Comparisons {
			for _, f := range comparison.Figures {
				// guidellm's e2e runs on past the last token, to the end of the response.
				if f.offMS() > 1e-6 && (tool != "guidellm" || f.Name != "e2e_ms") {
					t.Errorf("%s: %s %s is out by %v", tool, f.Name, f.Statistic, *f.Error)
				}
			}
		}
	}
}

func TestMatch(t *testing.T) {
	own := strings.Repeat("ab", 16)
	all := []served{{ID: own, Tokens: 9}, {ID: "a", Tokens: 2}, {ID: own, Tokens: 1}, {ID: "b", Tokens: 3}, {ID: "c", Tokens: 4}}
	for name, c := range map[string]struct {
		result result
		shared bool
		want   string
	}{
		"by id":                    {result{requests: 2, ids: []string{"a", "c"}}, true, "id 6"},
		"ids of another server":    {result{requests: 5, ids: []string{"x"}}, false, "none 0"},
		"every request":            {result{requests: 5}, false, "all 19"},
		"warm-up and probes":       {result{requests: 3, measuresLast: true}, false, "id 9"},
		"the last":                 {result{requests: 2, measuresLast: true, outputTokens: new(7.0)}, false, "last 7"},
		"not the last":             {result{requests: 2, measuresLast: true, outputTokens: new(5.0)}, false, "none 0"},
		"maybe a cool-down":        {result{requests: 2, outputTokens: new(7.0)}, false, "none 0"},
		"beside other benchmarks":  {result{requests: 3, measuresLast: true}, true, "none 0"},
		"more than the mock knows": {result{requests: 6, measuresLast: true}, false, "none 0"},
	} {
		requests, how := match(c.result, all, !c.shared)
		if got := fmt.Sprint(how, " ", truthOf(requests).OutputTokens); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestWarnings(t *testing.T) {
	for code, change := range map[string]func(*result){
		"unmatched_requests": func(r *result) { r.requests = 1000 },
		"token_count":        func(r *result) { *r.outputTokens *= 2 },
		"early_ttft":         func(r *result) { *r.claims[0].p50 = 3 },
	} {
		r := resultsOf("vllm")[0]
		change(&r)
		c := assessed(logOf(t, "vllm"), r)
		if got := codes(c.Warnings); got != code {
			t.Errorf("warned of %q, want %s", got, code)
		}
		hasError := slices.ContainsFunc(c.Tool.Comparisons[0].Figures, func(f Figure) bool { return f.Error != nil })
		if hasError == (code == "unmatched_requests") {
			t.Errorf("%s: errors given: %v", code, hasError)
		}
	}
}

func TestLogKeepsEveryRequest(t *testing.T) {
	var text strings.Builder
	text.WriteString("listening on http://127.0.0.1:1\n" + `{"msg":"request cancelled","outcome":"cancelled"}` + "\n" + `{"lines_dropped":3}` + "\n")
	for i := range 5000 {
		end := time.Unix(int64(i), 0).UTC().Format(time.RFC3339)
		fmt.Fprintf(&text, `{"time":%q,"msg":"performance","tokens":10,"server_ttft_ms":100,"server_e2e_ms":1000}`+"\n", end)
	}
	log, err := readLog(strings.NewReader(text.String()))
	truth := truthOf(log.requests)
	if err != nil || log.unfinished != 1 || log.dropped != 3 || truth.Requests != 5000 || *truth.OutputTokensPerS != 10 || truth.TPOTMS.P50 != 100 {
		t.Errorf("got %+v, %d unfinished, %d dropped, %v", truth, log.unfinished, log.dropped, err)
	}
	if got := truthOf([]served{{Tokens: 10, TTFTMS: 5, E2EMS: 5}, {Tokens: 10, TTFTMS: 5, E2EMS: 9, Choices: 2}}); got.TPOTMS != nil {
		t.Errorf("a whole reply, or one of several choices, has a TPOT of %+v", got.TPOTMS)
	}
}

func TestFindResults(t *testing.T) {
	data := fixture(t, "vllm", "result.json")
	t.Chdir(t.TempDir())
	began := time.Now().Add(-time.Minute)
	for name, content := range map[string][]byte{
		"here.json": slices.Concat([]byte(`{"completed":1}`+"\n"), data), "stale.json": data, "cut.json": data[:len(data)-9],
		"named/r.json": data, "unnamed/r.json": data, "other.json": []byte(`{"a":1}`),
	} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, content, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Chtimes("stale.json", time.Time{}, began.Add(-time.Second)); err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, r := range findResults("out", []string{"--output=kind=json,path=named", "here.json"}, began) {
		found = append(found, fmt.Sprint(filepath.Base(r.file), " ", r.requests))
	}
	if want := []string{"here.json 24", "r.json 24"}; !slices.Equal(found, want) {
		t.Errorf("found %q, want %q", found, want)
	}
}

// limitMinimizing keeps the fuzzer fuzzing. Go shrinks each input that reaches new code, for up to a minute,
// and the tries grow with the square of its length. With whole result files as seeds, it would do nothing else.
func limitMinimizing(f *testing.F) {
	limit := flag.Lookup("test.fuzzminimizetime")
	if limit.Value.String() != limit.DefValue {
		return
	}
	if err := limit.Value.Set("10x"); err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = limit.Value.Set(limit.DefValue) })
}

func FuzzResults(f *testing.F) {
	limitMinimizing(f)
	f.Add([]byte(`{"metadata":{"guidellm_version":"1"},"benchmarks":[{"scheduler_metrics":{"measure_end_time":9},` +
		`"requests":{"successful":[{"response_id":"cmpl-a","request_end_time":2}]},` +
		`"metrics":{"request_totals":{"successful":1},"request_latency":{"successful":{"mean":1}}}}]}`))
	f.Add(fixture(f, "vllm", "result.json"))
	f.Add(fixture(f, "aiperf", "profile_export_aiperf.json"))
	f.Add([]byte(`{"metadata":{"guidellm_version":"1"},"benchmarks":[{"metrics":{"request_totals":{"successful":27}}}]}`))
	f.Add([]byte(`{"completed":27,"num_prompts":27,"total_output_tokens":NaN,"mean_ttft_ms":Infinity,"p99_ttft_ms":1}`))
	f.Add(fixture(f, "vllm", "mock.jsonl")[:400])
	log := logOf(f, "vllm")
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := readLog(bytes.NewReader(data)); err != nil {
			t.Fatal(err)
		}
		c := assessed(log, parseResults("result.json", data)...)
		if err := errors.Join(render.JSON(c)(io.Discard), c.Document().Terminal(io.Discard)); err != nil {
			t.Fatal(err)
		}
	})
}
