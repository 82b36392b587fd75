package workload_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/inferpace/inferpace/internal/tester/workload"
	"github.com/inferpace/inferpace/loadtest/plan"
)

const (
	traces = "../../../testdata/traces/"
	// sampleReplay is what every sample trace holds.
	sampleReplay = "0s 500 20, 500ms 1200 8, 2s 30 40"
	azureHeader  = "TIMESTAMP,ContextTokens,GeneratedTokens\n"
)

func replay(t *testing.T, change func(*plan.Prompts)) string {
	t.Helper()
	source, err := tryOpen(t, 1, change)
	if err != nil {
		return err.Error()
	}
	var rows []string
	for _, item := range take(t, source.Item, source.Len()) {
		sent := len(builtin().Encode(item.Turns[0].Messages[0].Content))
		rows = append(rows, fmt.Sprint(item.At, sent, item.Turns[0].OutputTokens))
	}
	if _, err := source.Item(source.Len()); !errors.Is(err, io.EOF) {
		t.Errorf("after the end: %v", err)
	}
	return strings.Join(rows, ", ")
}

func withTimes(separator string, times ...string) string {
	return strings.ReplaceAll(fmt.Sprintf("time|ContextTokens|GeneratedTokens\n%s|500|20\n%s|1200|8\n%s|30|40\n", times[0], times[1], times[2]), "|", separator)
}

func TestTracesReplayHoweverSaved(t *testing.T) {
	for name, unit := range map[string]string{"azure.csv": "", "burstgpt.csv": "", "mooncake.jsonl": "", "guidellm.jsonl": "s"} {
		for way, content := range savedWays(t, traces+name) {
			if got := replay(t, func(p *plan.Prompts) { p.Trace, p.TraceUnit = write(t, name, content), unit }); got != sampleReplay {
				t.Errorf("%s, %s: %s", name, way, got)
			}
		}
	}
}

func TestOtherSpellingsOfATrace(t *testing.T) {
	for _, content := range []string{
		withTimes(",", "2024-05-10 00:00:01+00:00", "2024-05-10 00:00:01.500000+00:00", "2024-05-10 05:30:03+05:30"),
		withTimes("\t", "2024-05-10T23:59:59Z", "2024/05/10 23:59:59.5", "11 May 2024 00:00:01"),
		withTimes(";", "10.05.2024 18:20:01", "10.05.2024 18:20:01,5", "10.05.24 18:20:03"),
		withTimes(",", "5/12/2024 11:59:59 PM", "5/12/2024 11:59:59.5 PM", "5/13/2024 12:00:01 AM"),
		withTimes(", ", "31/01/2024 23:59:59", "31/01/2024 23:59:59.5", "01/02/2024 00:00:01"),
		withTimes(",", "1715299200000", "1715299200500", "1715299202000"),
		"Exported today\nsep=;\n\nresponse TOKENS; note ;Timestamp;request_tokens\n20;a;1,000;500\n;;;\n8;b;1,5;1.200\n40,0;c;3;30;\n",
		"timestamp (ms),input_tokens,output_tokens\n2000,30,40\n0,5e2,20\n500,\"1,200\",8.0\n",
		`[{"created_time": "2024-05-10T00:00:00Z", "input_tokens": "500", "output_tokens": 20},
		  {"created_time": "2024-05-10T00:00:00.5Z", "input_tokens": 1200, "output_tokens": 8},
		  {"created_time": "2024-05-10T00:00:02Z", "input_tokens": 30, "output_tokens": 40}]`,
	} {
		if got := replay(t, func(p *plan.Prompts) { p.Trace = write(t, "trace", content) }); got != sampleReplay {
			t.Errorf("%s\n%s", content, got)
		}
	}
}

func TestSpeedUnitAndDateOrder(t *testing.T) {
	dates := write(t, "trace", withTimes(",", "01/02/2024 00:00", "01/02/2024 01:00", "02/02/2024 00:00"))
	for want, change := range map[string]func(*plan.Prompts){
		"0s 500 20, 125ms 1200 8, 500ms 30 40":     func(p *plan.Prompts) { p.Trace, p.TraceSpeed = traces+"azure.csv", 4 },
		"0s 500 20, 8m20s 1200 8, 33m20s 30 40":    func(p *plan.Prompts) { p.Trace, p.TraceUnit = traces+"mooncake.jsonl", "s" },
		"0s 500 20, 1h0m0s 1200 8, 24h0m0s 30 40":  func(p *plan.Prompts) { p.Trace, p.TraceDateOrder = dates, "dmy" },
		"0s 500 20, 1h0m0s 1200 8, 744h0m0s 30 40": func(p *plan.Prompts) { p.Trace, p.TraceDateOrder = dates, "mdy" },
		"0s 6 20, 500ms 12 8, 2s 11 40":            func(p *plan.Prompts) { inFileOrder(datasets + "prompts.csv")(p); p.Trace = traces + "azure.csv" },
	} {
		if got := replay(t, change); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnAmbiguousOrBadTraceIsRefused(t *testing.T) {
	const first = azureHeader + "2024-05-10 00:00:01,5,5\n"
	const row = `{"timestamp": %d, "input_length": %d, "output_length": 5, "hash_ids": [0]}` + "\n"
	for content, want := range map[string]string{
		withTimes(",", "0", "500", "2000"):                                      "set --trace-unit",
		fmt.Sprintf(row+row, 0, 5, 2, 5):                                        "set --trace-unit",
		fmt.Sprintf(row+row, 0, 5, 2, 5000):                                     "line 2: has 1 hash_ids for 5000 tokens, which at 512 tokens each need 10; set --trace-block-tokens",
		withTimes(",", "1/2/2024 10:00", "1/2/2024 11:00", "1/2/2024 12:00"):    "set --trace-date-order",
		withTimes(",", "13/2/2024 10:00", "2/14/2024 11:00", "15/2/2024 12:00"): `line 3: time "2/14/2024 11:00" is not a date`,
		withTimes(";", "1", "1,500", "2,000"):                                   "may have decimals or thousands",
		withTimes(",", "1", "NaN", "2"):                                         `line 3: time "NaN" is not a number`,
		first + "20:01.1,5,5\n":                                                 `line 3: timestamp "20:01.1" is not a date`,
		first + "\n2024-05-10 00:00:02,-5,5\n":                                  `line 4: ContextTokens "-5" is not a whole number`,
		first + "2024-05-10 00:00:02,5,99999999999\n":                           "line 3: GeneratedTokens",
		first + "2024-05-10 00:00:02,5\n":                                       "line 3: has no GeneratedTokens",
		first + "2924-05-10 00:00:02,5,5\n":                                     "over 100 years",
		azureHeader:                                                             "has no requests",
		"when,in,out\n1,2,3\n":                                                  "has no header",
	} {
		_, err := tryOpen(t, 1, func(p *plan.Prompts) { p.Trace = write(t, "trace", content) })
		wantInvalid(t, err, want)
	}
}

func TestTimesThatWereRoundedGetANote(t *testing.T) {
	for content, want := range map[string]bool{
		azureHeader + strings.Repeat("11/16/2023 18:20,5,5\n", 8) + strings.Repeat("11/16/2023 18:21,5,5\n", 4): true,
		withTimes(",", "2024-05-10 00:00:01", "2024-05-10 00:00:01", "2024-05-10 00:00:02"):                     false,
	} {
		notes, err := open(t, 1, func(p *plan.Prompts) { p.Trace = write(t, "trace", content) }).Check(0)
		if err != nil || strings.Contains(fmt.Sprint(notes), "bursts of 6") != want || !want && len(notes) > 0 {
			t.Errorf("%s: %q, %v", content, notes, err)
		}
	}
}

func TestEqualHashIDsShareAPrefixAndNoMore(t *testing.T) {
	const row = `{"timestamp": 0, "input_length": %d, "output_length": 5, "hash_ids": %s}` + "\n"
	content := fmt.Sprintf(row+row+row+row, 1100, "[0, 1, 2]", 1300, "[0, 1, 3]", 600, "[4, 5]", 700, "[0, 1]")
	items := take(t, open(t, 1, func(p *plan.Prompts) { p.Trace = write(t, "trace", content) }).Item, 4)
	first := items[0].Turns[0].IDs
	for i, want := range []int{1024, 0, 700} {
		ids, asked := items[i+1].Turns[0].IDs, items[i+1].Asked
		if !slices.Equal(ids[:want], first[:want]) || len(ids) > want && slices.Equal(ids[:want+8], first[:want+8]) {
			t.Errorf("row %d does not share just %d tokens", i+2, want)
		}
		if asked.RepeatedPrefix != (want > 0) || want > 0 && asked.PrefixTokens != want {
			t.Errorf("row %d: %+v", i+2, asked)
		}
	}
}

func TestALongTraceIsStreamed(t *testing.T) {
	const rows = 6000
	content := []byte("time_ms,input_length,output_length\n0,0,0\n")
	for i := range rows {
		content = fmt.Appendf(content, "%d,4,%d\n", i, i%1000+1)
	}
	path := write(t, "trace", string(content))
	source := open(t, 1, func(p *plan.Prompts) { p.Trace = path })
	for _, index := range []int{0, 7, 1999, 3, rows - 1} {
		if item, err := source.Item(index); err != nil || item.At != time.Duration(index)*time.Millisecond || item.Asked.OutputTokens != index%1000+1 {
			t.Errorf("row %d: at %v, %+v, %v", index, item.At, item.Asked, err)
		}
	}
	if err := os.WriteFile(path, content[:100], 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := source.Item(500); err == nil || errors.Is(err, io.EOF) {
		t.Errorf("a trace that was cut short gives %v", err)
	}
	_, err := tryOpen(t, 1, func(p *plan.Prompts) { p.Trace = write(t, "trace", string(content)+"5,4,4\n") })
	wantInvalid(t, err, "line 6003: is earlier")
}

func FuzzTrace(f *testing.F) {
	for _, name := range []string{"azure.csv", "burstgpt.csv", "mooncake.jsonl"} {
		content, _ := os.ReadFile(traces + name)
		f.Add(string(content))
	}
	f.Add(withTimes(";", "1/2/24 1:00", "13/2/24 1:00", "1.500,5"))
	f.Fuzz(func(t *testing.T, content string) {
		source, err := tryOpen(t, 1, func(p *plan.Prompts) { p.Trace, p.Dataset = write(t, "trace", content), datasets+"plain.txt" })
		if err != nil {
			wantInvalid(t, err, "trace: ")
			return
		}
		items := take(t, source.Sketch, source.Len())
		if items[0].At != 0 || !slices.IsSortedFunc(items, func(a, b workload.Item) int { return cmp.Compare(a.At, b.At) }) {
			t.Error("arrivals do not rise from 0")
		}
	})
}
