package sglangapi_test

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

type server struct {
	*testing.T
	url string
}

func start(t *testing.T, changes ...func(*config.Config)) server {
	t.Parallel()
	fast := []func(*config.Config){func(c *config.Config) { c.TPS = 5000 }}
	return server{t, mockserver.StartTest(t, append(fast, changes...)...).URL()}
}

func (s server) open(ctx context.Context, method, path, body string) *http.Response {
	s.Helper()
	req, _ := http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body))
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		s.Fatal(err)
	}
	return res
}

func (s server) call(method, path, body string) (int, string) {
	s.Helper()
	res := s.open(s.Context(), method, path, body)
	defer res.Body.Close()
	reply, _ := io.ReadAll(res.Body)
	return res.StatusCode, string(reply)
}

func (s server) whole(body string) gjson.Result {
	s.Helper()
	status, reply := s.call(http.MethodPost, "/generate", body)
	if status != http.StatusOK || !gjson.Valid(reply) {
		s.Fatalf("got %d %s", status, reply)
	}
	return gjson.Parse(reply)
}

// events is as strict as SGLang's own benchmark: only data lines, each of them JSON, and then [DONE].
func (s server) events(body string) (events []gjson.Result) {
	s.Helper()
	status, reply := s.call(http.MethodPost, "/generate", `{"stream":true,`+body[1:])
	reply, ended := strings.CutSuffix(reply, "\n\ndata: [DONE]\n\n")
	for event := range strings.SplitSeq(reply, "\n\n") {
		data, ok := strings.CutPrefix(event, "data: ")
		if status != http.StatusOK || !ended || !ok || !gjson.Valid(data) {
			s.Fatalf("got %d %s", status, reply)
		}
		events = append(events, gjson.Parse(data))
	}
	return events
}

// want checks pairs of a gjson path and the JSON that it should find.
func (s server) want(got gjson.Result, pairs ...string) {
	s.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if found := got.Get(pairs[i]).Raw; found != pairs[i+1] {
			s.Errorf("%s is %s, want %s, in %.600s", pairs[i], found, pairs[i+1], got.Raw)
		}
	}
}

func TestStreamsAreCumulativeAndEndAsTheWholeReply(t *testing.T) {
	s := start(t)
	const body = `{"input_ids":[5,6,7],"rid":"r\"1","image_data":null,"lora_path":null,"later":1,
		"sampling_params":{"max_new_tokens":5,"json_schema":null,"stop":null,"sampling_seed":null,"top_p":null}}`
	whole, events := s.whole(body), s.events(body)
	for i, event := range events[:4] {
		s.want(event, "output_ids.#", fmt.Sprint(i+1), "meta_info.completion_tokens", fmt.Sprint(i+1),
			"meta_info.finish_reason", "null", "meta_info.e2e_latency", "", "inferpace", "", "index", "")
		if !strings.HasPrefix(events[i+1].Get("text").Str, event.Get("text").Str) {
			t.Errorf("event %d does not repeat the one before", i+1)
		}
	}
	for _, last := range []gjson.Result{whole, events[4]} {
		s.want(last, "text", whole.Get("text").Raw, "output_ids", whole.Get("output_ids").Raw, "meta_info.id", `"r\"1"`,
			"meta_info.finish_reason", `{"type":"length","length":5}`, "meta_info.prompt_tokens", "3",
			"meta_info.spec_verify_ct", "", "inferpace.tokens", "5")
		meta := last.Get("meta_info")
		derived := meta.Get("e2e_latency").Num - 4/meta.Get("decode_throughput").Num
		if meta.Get("e2e_latency").Num < 0.001 || meta.Get("decode_throughput").Exists() && math.Abs(derived-meta.Get("first_token_latency").Num) > 1e-5 {
			t.Errorf("the times disagree: %s", meta.Raw)
		}
	}
}

func TestIncrementalStreamsFollowTheOutputMethod(t *testing.T) {
	s := start(t, func(c *config.Config) {
		c.SGLang.IncrementalStreamingOutput, c.OutputMethod, c.BufferSize = true, config.OutputBuffer, 4
	})
	const body = `{"text":"Hi","return_logprob":true,"sampling_params":{"max_new_tokens":10}}`
	text, events := "", s.events(body)
	for i, want := range [][2]string{{"4", "4"}, {"4", "8"}, {"2", "10"}} {
		s.want(events[i], "output_ids.#", want[0], "meta_info.output_token_logprobs.#", want[0], "meta_info.completion_tokens", want[1])
		text += events[i].Get("text").Str
	}
	if whole := s.whole(body).Get("text").Str; text != whole {
		t.Errorf("streamed %q, whole %q", text, whole)
	}
}

func TestBatches(t *testing.T) {
	s := start(t, func(c *config.Config) { c.ImageTokens = 100 })
	const body = `{"input_ids":[[1],[1,2]],"rid":"b","image_data":[["http://127.0.0.1:1/a","b"],null],
		"sampling_params":[{"max_new_tokens":1,"n":2},{"max_new_tokens":3,"n":2}]}`
	s.want(s.whole(body), "#.meta_info.completion_tokens", "[1,1,3,3]", "#.meta_info.prompt_tokens", "[201,201,2,2]",
		"#.meta_info.id", `["b_0","b_1","b_2","b_3"]`)
	counts := map[int64]int{}
	for _, event := range s.events(body) {
		counts[event.Get("index").Int()]++
	}
	if got := fmt.Sprint(counts); got != "map[0:1 1:1 2:3 3:3]" {
		t.Errorf("events by index: %s", got)
	}
	s.want(s.whole(`{"text":["a"],"rid":["x"]}`), "#.meta_info.id", `["x"]`, "0.meta_info.completion_tokens", "128")
	s.want(s.whole(`{"input_embeds":[[0.1],[0.2]],"image_data":["a","b"]}`), "meta_info.prompt_tokens", "202")
}

func TestLogprobs(t *testing.T) {
	s := start(t)
	s.want(s.whole(`{"input_ids":[64,65,66],"return_logprob":true,"logprob_start_len":0,"top_logprobs_num":3,"token_ids_logprob":[1,2],
		"return_text_in_logprobs":true,"sampling_params":{"max_new_tokens":2}}`).Get("meta_info"),
		"input_token_logprobs.0", `[null,64,"a"]`, "input_token_logprobs.#", "3", "input_top_logprobs.0", "null",
		"output_token_logprobs.#", "2", "output_top_logprobs.1.#", "3", "output_token_ids_logprobs.0.#.1", "[1,2]")
	s.want(s.whole(`{"input_ids":[64,65],"return_logprob":true,"sampling_params":{"max_new_tokens":0}}`),
		"text", `""`, "output_ids", "[]", "meta_info.finish_reason.length", "0", "meta_info.input_token_logprobs", "[[null,65,null]]")
}

func TestConstrainedAndStoppedReplies(t *testing.T) {
	s := start(t)
	reply := s.whole(`{"text":"a","sampling_params":{"json_schema":"{\"type\":\"object\",\"required\":[\"n\"],\"properties\":{\"n\":{\"const\":7}}}"}}`)
	s.want(reply, "text.@fromstr.n", "7", "meta_info.finish_reason.type", `"stop"`)
	if text := s.whole(`{"text":"a","sampling_params":{"json_schema":"$$ANY$$","max_new_tokens":512}}`).Get("text").Str; !gjson.Valid(text) {
		t.Errorf("%q is not JSON", text)
	}
	s.want(s.whole(`{"text":"a","sampling_params":{"regex":"ab;cd","stop":";"}}`), "text", `"ab"`, "meta_info.finish_reason.matched", `";"`)
}

func TestSpeculation(t *testing.T) {
	s := start(t, func(c *config.Config) { c.Batching, c.SpeculativeTokens, c.AcceptanceRate = true, 3, 1 })
	s.want(s.whole(`{"text":"a","sampling_params":{"max_new_tokens":9}}`).Get("meta_info"),
		"spec_verify_ct", "2", "spec_accept_length", "4.500000", "spec_accept_rate", "1.000000")
}

func TestBadInput(t *testing.T) {
	s := start(t, func(c *config.Config) { c.Name, c.MaxModelLen, c.MaxChoices, c.MaxImages = "m", 4, 4, 4 })
	for body, want := range map[string]string{
		`{"rid":"a"}`:               "Either text, input_ids or input_embeds should be provided.",
		`{"input_ids":[1,2,3,4,5]}`: "The input (5 tokens) is longer than the model's context length (4 tokens).",
		`{"input_ids":[-1]}`:        "input_ids cannot",
		`{"text":"a","sampling_params":{"max_new_tokens":9}}`:           "Requested token count exceeds the model's maximum context length of 4 tokens.",
		`{"text":"a","sampling_params":{"top_p":2}}`:                    "top_p must be in (0, 1], got 2.",
		`{"text":"a","sampling_params":{"n":5}}`:                        "The request asks for more than the limit of 4 choices",
		`{"text":"a","sampling_params":{"json_schema":"{"}}`:            "the JSON schema cannot be used",
		`{"text":["a","b"],"image_data":["x"]}`:                         "The length of image_data",
		`{"text":"a","lora_path":"other"}`:                              "The model `other` does not exist.",
		`{"text":"a","return_logprob":true,"top_logprobs_num":9000000}`: "The request asks for more than the limit of 1048576 logprobs",
	} {
		status, reply := s.call(http.MethodPut, "/generate", body)
		for _, got := range []gjson.Result{gjson.Parse(reply), s.events(body)[0]} {
			if status != http.StatusBadRequest || !strings.HasPrefix(got.Get("error.message").Str, want) {
				t.Errorf("%s: got %d %s", body, status, got.Raw)
			}
		}
	}
	for _, body := range []string{`{"text":`, `[]`, `{"stream":true,"text":1}`, `{"text":"a","sampling_params":{"max_tokens":1}}`} {
		if status, reply := s.call(http.MethodPost, "/generate", body); status != http.StatusBadRequest || gjson.Get(reply, "type").Str != "Bad Request" {
			t.Errorf("%s: got %d %s", body, status, reply)
		}
	}
	for _, body := range []string{
		`{"input_embeds":[[[1]],[[1]],[[1]],[[1]],[[1]]]}`,
		`{"text":"a","sampling_params":{"stop":[` + strings.Repeat(`"",`, 1<<20) + `""]}}`,
	} {
		if _, reply := s.call(http.MethodPost, "/generate", body); !strings.Contains(reply, "than the limit of") {
			t.Errorf("%.60s: got %s", body, reply)
		}
	}
	s.want(s.whole(`{"text":"a"}`), "meta_info.finish_reason", `{"type":"length","length":3}`)
	s.want(s.events(`{"text":"a","inferpace":{"fault":"error","after":1}}`)[1], "error.code", "500")
}

func TestAFullQueueAndFlushing(t *testing.T) {
	s := start(t, func(c *config.Config) { c.MaxNumSeqs, c.MaxQueue, c.PrefixCache, c.BlockSize = 1, new(0), true, 2 })
	const body = `{"input_ids":[1,2,3,4,5],"sampling_params":{"max_new_tokens":1}}`
	s.whole(body)
	s.want(s.whole(body), "meta_info.cached_tokens", "4")

	ctx, leave := context.WithCancel(t.Context())
	defer s.open(ctx, http.MethodPost, "/generate", `{"text":"a","stream":true,"inferpace":{"tps":0.01}}`).Body.Close()
	status, reply := s.call(http.MethodPost, "/generate", body)
	s.want(gjson.Parse(reply), "message", `"The request queue is full."`, "type", `"503"`, "code", fmt.Sprint(status))
	s.want(s.events(body)[0].Get("meta_info.finish_reason"), "type", `"abort"`, "status_code", "503")
	if status, _ := s.call(http.MethodGet, "/flush_cache", ""); status != http.StatusBadRequest {
		t.Errorf("a flush under load got %d", status)
	}
	leave()
	if _, reply := s.call(http.MethodPost, "/flush_cache?timeout=60", ""); !strings.HasPrefix(reply, "Cache flushed.\n") {
		t.Errorf("got %s", reply)
	}
	s.want(s.whole(body), "meta_info.cached_tokens", "0")
}

func TestInfoRoutes(t *testing.T) {
	s := start(t, func(c *config.Config) { c.Name = "org/m" })
	for _, path := range []string{"/model_info", "/get_model_info", "/server_info", "/get_server_info"} {
		_, reply := s.call(http.MethodGet, path, "")
		s.want(gjson.Parse(reply), "model_path", `"org/m"`, "tokenizer_path", `"org/m"`)
	}
}

func TestOnlyHealthNeedsNoKey(t *testing.T) {
	s := start(t, func(c *config.Config) { c.APIKey = "k" })
	for path, want := range map[string]int{"/health_generate": 200, "/ready": 200, "/server_info": 401, "/flush_cache": 401} {
		if status, _ := s.call(http.MethodGet, path, ""); status != want {
			t.Errorf("%s gave %d", path, status)
		}
	}
}

func TestStopRegexEndsWithTheTokenThatCompletesIt(t *testing.T) {
	s := start(t, func(c *config.Config) { c.ReplyText = "One two. Call 555 now. Bye" })
	for patterns, want := range map[string][2]string{
		`"\\d+"`:            {"One two. Call 555", `\d+`},
		`["n.w", "tw.*al"]`: {"One two. Call", "tw.*al"},
		`"\\.$"`:            {"One two.", `\.$`},
		`"(?s)two.*"`:       {"One two", "(?s)two.*"},
	} {
		got := s.whole(`{"text":"a","sampling_params":{"stop_regex":` + patterns + `}}`)
		if got.Get("text").Str != want[0] || got.Get("meta_info.finish_reason.matched").Str != want[1] {
			t.Errorf("%s: got %s", patterns, got.Raw)
		}
	}
	if got := s.whole(`{"text":"a","sampling_params":{"stop_regex":"x+"}}`); !strings.HasSuffix(got.Get("text").Str, "Bye") {
		t.Errorf("without a match: %s", got.Raw)
	}
	if status, reply := s.call(http.MethodPost, "/generate", `{"text":"a","sampling_params":{"stop_regex":"("}}`); status != http.StatusBadRequest {
		t.Errorf("got %d %s", status, reply)
	}
}

func TestStreamIntervalAndEBNF(t *testing.T) {
	s := start(t)
	var counts []int64
	for _, event := range s.events(`{"text":"a","sampling_params":{"max_new_tokens":7,"stream_interval":4}}`) {
		counts = append(counts, event.Get("meta_info.completion_tokens").Int())
	}
	if fmt.Sprint(counts) != "[1 5 7]" {
		t.Errorf("events ended at %v", counts)
	}
	if got := s.whole(`{"text":"a","sampling_params":{"ebnf":"root ::= \"Hi\""}}`); got.Get("text").Str != "Hi" {
		t.Errorf("got %s", got.Raw)
	}
}

func TestTimingsAreFoundByRID(t *testing.T) {
	s := start(t)
	s.whole(`{"text":"a","rid":"mine"}`)
	if status, reply := s.call(http.MethodGet, "/inferpace/timings/mine", ""); status != http.StatusOK {
		t.Errorf("got %d %s", status, reply)
	}
}
