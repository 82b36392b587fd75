package client

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
)

func delta(fields string) string { return data(`{"choices":[{"index":0,"delta":{%s}}]}`, fields) }

func chatSpeaker() speaker { return speakers()["openai-chat"]() }

func playChat(t *testing.T, writes ...write) Result {
	t.Helper()
	return play(t, testEndpoint("openai-chat"), testRequest(), scripted(writes...))
}

func TestReasoningIsOutput(t *testing.T) {
	for _, c := range []struct{ api, thought string }{
		{"openai-chat", delta(`"reasoning":"x"`)},
		{"openai-chat", delta(`"content":null,"reasoning_content":"x"`)},
		{"openai-chat", delta(`"reasoning":"x","reasoning_content":"x"`)},
		{"openai-responses", data(`{"type":"response.reasoning_text.delta","delta":"x"}`)},
		{"openai-responses", data(`{"type":"response.reasoning_summary_text.delta","delta":"x"}`)},
	} {
		s, request, live := speakers()[c.api](), testRequest(), ""
		request.OnText = func(_ int, text string) { live += text }
		r := play(t, testEndpoint(c.api), request, scripted(write{50, c.thought}, write{500, s.text("a", 1) + s.finish(2)}))
		same(t, c.thought, []any{r.Error, r.EventsMS, r.FirstContentMS, r.Texts, live}, []any{nil, []int{50, 500}, 500, []string{"a"}, "xa"})
	}
}

func TestToolCallsAreOutput(t *testing.T) {
	for api, events := range map[string][2]string{
		"openai-chat": {
			delta(`"tool_calls":[{"index":0,"id":"c","function":{"name":"f","arguments":""}}]`),
			delta(`"tool_calls":[{"index":0,"function":{"arguments":"{}"}}]`),
		},
		"openai-responses": {
			data(`{"type":"response.output_item.added","item":{"type":"function_call","name":"f"}}`),
			data(`{"type":"response.function_call_arguments.delta","delta":"{}"}`),
		},
	} {
		r := play(t, testEndpoint(api), testRequest(), scripted(write{10, events[0]}, write{20, events[1] + speakers()[api]().finish(2)}))
		same(t, api, []any{r.Error, r.EventsMS, r.Texts}, []any{nil, []int{10, 20}, []string{""}})
	}
}

func TestEachCleanEndingIsEnough(t *testing.T) {
	for _, response := range []string{
		data(`{"choices":[{"delta":{"content":"a"},"finish_reason":"stop"}]}`),
		`{"choices":[{"message":{"content":"a"}}]}`,
	} {
		wantSuccess(t, playChat(t, write{1, response}))
	}
	wantFailure(t, playChat(t, write{1, data("[DONE]")}), record.KindEmpty, "no output")
}

func TestOtherShapesOfOutput(t *testing.T) {
	for fields, want := range map[string][2]string{ // all output, and the answer
		`"function_call":{"name":"f","arguments":"{}"}`:                                                        {"{}", ""},
		`"content":[{"type":"thinking","thinking":[{"type":"text","text":"x"}]},{"type":"text","text":"a"}]`:   {"xa", "a"},
		`"content":[{"type":"reasoning","summary":[{"type":"summary_text","text":"x"}]}],"function_call":null`: {"x", ""},
	} {
		request, live := testRequest(), ""
		request.OnText = func(_ int, text string) { live += text }
		r := play(t, testEndpoint("openai-chat"), request, scripted(write{5, delta(fields) + data("[DONE]")}))
		same(t, fields, []any{r.Error, r.EventsMS, live, r.Texts[0]}, []any{nil, []int{5}, want[0], want[1]})
	}
}

func TestTokenSources(t *testing.T) {
	tok, err := tokenizer.Load(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	const hidden = `"usage":{"completion_tokens":12,"completion_tokens_details":{"reasoning_tokens":10}}`
	for name, c := range map[string]struct {
		events string
		want   []any // count, source, first event's size, hidden
	}{
		"running usage":       {data(`{"choices":[{"delta":{"content":"a"}}],"usage":{"completion_tokens":4}}`), []any{4, "server", 4, 0}},
		"a total throughout":  {strings.Repeat(data(`{"choices":[{"delta":{"content":"a"}}],"usage":{"completion_tokens":4}}`), 2), []any{4, "server", 0, 0}},
		"llama.cpp's timings": {delta(`"content":"a"`) + data(`{"timings":{"predicted_n":5}}`), []any{5, "server", 0, 0}},
		"NIM's stats":         {delta(`"content":"a"`) + data(`{"stats":{"llm_output_token_length":5}}`), []any{5, "server", 0, 0}},
		"ids":                 {data(`{"choices":[{"delta":{"content":""},"token_ids":[1,2]}]}`), []any{2, "ids", 2, 0}},
		"tokenizer":           {delta(`"content":"one two three"`), []any{3, "tokenizer", 0, 0}},
		"merged on encoding":  {delta(`"content":"a"`) + delta(`"content":"b"`) + delta(`"content":"c"`), []any{3, "events", 0, 0}},
		"placeholder usage":   {delta(`"content":"one two"`) + data(`{"usage":{"completion_tokens":0}}`), []any{2, "tokenizer", 0, 0}},
		"hidden reasoning":    {data(`{"choices":[{"delta":{"content":"a"}}],%s}`, hidden), []any{12, "server", 2, 10}},
		"streamed reasoning":  {delta(`"reasoning":"a"`) + data(`{%s}`, hidden), []any{12, "server", 0, 0}},
	} {
		client := inMemory(t, testEndpoint("openai-chat"), scripted(write{0, c.events + chatSpeaker().finish(0)}))
		client.tokenizer = tok
		r := do(t, client, testRequest())
		same(t, name, []any{r.Tokens.Output, r.Tokens.OutputSource, r.FirstEventTokens, r.Tokens.Hidden}, c.want)
	}
}

func TestBatchCountsEveryPrompt(t *testing.T) {
	request := testRequest()
	request.Prompts = append(request.Prompts, request.Prompts[0])
	const usage = `"usage":{"prompt_tokens":3,"completion_tokens":4}`
	const first, second = `{"index":0,"text":"a","finish_reason":"stop"}`, `{"index":1,"text":"b","finish_reason":"stop"}`
	send := func(response string) Result {
		return play(t, testEndpoint("openai-completions"), request, scripted(write{0, response}))
	}
	r := send(data(`{"choices":[%s],%s}`, second, usage) + data(`{"choices":[%s],%s}`, first, usage))
	same(t, "usage for each prompt", []any{r.Error, r.Texts, r.Tokens.Input, r.Tokens.Output}, []any{nil, []string{"a", "b"}, 6, 8})
	r = send(`{"choices":[` + first + `,` + second + `],` + usage + `}`)
	same(t, "a total", r.Tokens.Output, 4)
	r = send(`{"choices":[` + first + `,` + second + `],` + usage + `,"timings":{"prompt_ms":1,"predicted_ms":1}}`)
	same(t, "llama.cpp's figures of the first prompt", []any{r.Tokens.OutputSource, r.Server}, []any{record.FromEvents, nil})
	wantFailure(t, send(data(`{"choices":[%s]}`, first)+data("[DONE]")), record.KindTruncated, "")
}

func TestLlamaCppCaptures(t *testing.T) {
	const paris = "The capital of France is Paris"
	for _, c := range []struct {
		file, api, text       string
		events, input, output int
		timed                 bool
	}{
		{"chat.sse", "openai-chat", paris, 6, 37, 6, true},
		{"chat.json", "openai-chat", paris, 1, 37, 6, true},
		{"completions.sse", "openai-completions", " Paris. Paris is", 4, 5, 4, true},
		{"responses.sse", "openai-responses", paris, 6, 37, 6, false},
	} {
		capture, err := os.ReadFile("../../../testdata/captures/llamacpp/" + c.file)
		if err != nil {
			t.Fatal(err)
		}
		r := play(t, testEndpoint(c.api), testRequest(), scripted(write{0, string(capture)}))
		same(t, c.file, []any{r.Error, r.Texts[0], len(r.EventsMS), r.Tokens.Input, r.Tokens.Output, r.Server != nil},
			[]any{nil, c.text, c.events, c.input, c.output, c.timed})
	}
}

// sentBody returns the JSON that a server receives.
func sentBody(t *testing.T, e plan.Endpoint, r Request) (body json.RawMessage) {
	t.Helper()
	play(t, e, r, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { body, _ = io.ReadAll(r.Body) }))
	return body
}

func TestRequestBodies(t *testing.T) {
	r := testRequest()
	r.Sampling = Sampling{Temperature: new(0.0), Seed: new(int64(1<<62 + 1)), Stop: []string{"."}, JSON: true, Logprobs: true}
	const shared = `"ignore_eos":true,"min_tokens":500,"model":"ensemble","seed":4611686018427387905,"stop":["."],"stream":true,"temperature":0,`
	const completion = `"max_tokens":500,"response_format":{"type":"json_object"},"stream_options":{"include_usage":true},`
	const picture = `"data:image/png;base64,AQ=="`
	for api, want := range map[string]string{
		"openai-completions": completion + `"logprobs":1,"prompt":"Hi"`,
		"openai-chat": completion + `"logprobs":true,"messages":[{"role":"user","content":[` +
			`{"type":"image_url","image_url":{"url":` + picture + `}},{"type":"text","text":"Hi"}]}]`,
		"openai-responses": `"max_output_tokens":500,"text":{"format":{"type":"json_object"}},"include":["message.output_text.logprobs"],"top_logprobs":1,` +
			`"input":[{"role":"user","content":[{"type":"input_image","detail":"auto","image_url":` + picture + `},{"type":"input_text","text":"Hi"}]}]`,
	} {
		if r.Prompts[0].Images = nil; api != "openai-completions" {
			r.Prompts[0].Images = []prompt.Image{{MediaType: "image/png", Data: []byte{1}}}
		}
		wanted, err := decodeObject("{" + shared + want + "}")
		if err != nil {
			t.Fatal(err)
		}
		sent, _ := decodeObject(string(sentBody(t, testEndpoint(api), r)))
		same(t, api, sent, wanted)
	}
}

func TestForcedLengthCanBeTurnedOff(t *testing.T) {
	onJSONAPIs(t, func(t *testing.T, e plan.Endpoint, _ speaker) {
		for _, e.ForceLength = range []bool{true, false} {
			body := string(sentBody(t, e, testRequest()))
			if forced := strings.Contains(body, "ignore_eos") || strings.Contains(body, `"min_`); forced != e.ForceLength {
				t.Errorf("with force_length %v the body is %s", e.ForceLength, body)
			}
		}
	})
}

func TestExtraBodyMergesAndRemoves(t *testing.T) {
	e := testEndpoint("openai-completions")
	e.ForceLength, e.EventTimes = false, true
	e.ExtraBody = `{"model":null,"seed":9007199254740993,"stream_options":{"x":1},"inferpace":{"tps":5}}`
	same(t, "body", sentBody(t, e, testRequest()), json.RawMessage(`{"inferpace":{"events":true,"tps":5},"max_tokens":500,"prompt":"Hi",`+
		`"seed":9007199254740993,"stream":true,"stream_options":{"include_usage":true,"x":1}}`))
}

func TestBatchFileBodyIsSentAsItIs(t *testing.T) {
	e, r := testEndpoint("openai-chat"), testRequest()
	e.Stream = false
	r.Prompts[0].Body = json.RawMessage(`{"max_completion_tokens":3,"messages":[{"content":"x","name":"n"}],"model":"theirs","tools":[1]}`)
	same(t, "body", sentBody(t, e, r),
		json.RawMessage(`{"max_completion_tokens":3,"messages":[{"content":"x","name":"n"}],"model":"ensemble","stream":false,"tools":[1]}`))
}
