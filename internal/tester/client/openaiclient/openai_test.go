package openaiclient_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/inferpace/inferpace/internal/tester/client"
	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
	"github.com/inferpace/inferpace/internal/tester/client/core"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
	"github.com/inferpace/inferpace/loadtest/record"
)

func playChat(t *testing.T, writes ...Write) client.Result {
	t.Helper()
	return Play(t, NewEndpoint("openai-chat"), NewRequest(), Scripted(writes...))
}

func TestReasoningIsOutput(t *testing.T) {
	for _, c := range []struct{ api, thought string }{
		{"openai-chat", Delta(`"reasoning":"x"`)},
		{"openai-chat", Delta(`"content":null,"reasoning_content":"x"`)},
		{"openai-chat", Delta(`"reasoning":"x","reasoning_content":"x"`)},
		{"openai-responses", Data(`{"type":"response.reasoning_text.delta","delta":"x"}`)},
		{"openai-responses", Data(`{"type":"response.reasoning_summary_text.delta","delta":"x"}`)},
	} {
		s, request, live := Speakers()[c.api](), NewRequest(), ""
		request.OnText = func(_ int, text string) { live += text }
		r := Play(t, NewEndpoint(c.api), request, Scripted(At(50, c.thought), At(500, s.Text("a", 1)+s.Finish(2))))
		Same(t, c.thought, []any{r.Error, r.EventsMS, r.FirstContentMS, r.Texts, live}, []any{nil, []int{50, 500}, 500, []string{"a"}, "xa"})
	}
}

func TestToolCallsAreOutput(t *testing.T) {
	for api, events := range map[string][2]string{
		"openai-chat": {
			Delta(`"tool_calls":[{"index":0,"id":"c","function":{"name":"f","arguments":""}}]`),
			Delta(`"tool_calls":[{"index":0,"function":{"arguments":"{}"}}]`),
		},
		"openai-responses": {
			Data(`{"type":"response.output_item.added","item":{"type":"function_call","name":"f"}}`),
			Data(`{"type":"response.function_call_arguments.delta","delta":"{}"}`),
		},
	} {
		r := Play(t, NewEndpoint(api), NewRequest(), Scripted(At(10, events[0]), At(20, events[1]+Speakers()[api]().Finish(2))))
		Same(t, api, []any{r.Error, r.EventsMS, r.Texts}, []any{nil, []int{10, 20}, []string{""}})
	}
}

func TestEachCleanEndingIsEnough(t *testing.T) {
	for _, response := range []string{
		Data(`{"choices":[{"delta":{"content":"a"},"finish_reason":"stop"}]}`),
		`{"choices":[{"message":{"content":"a"}}]}`,
	} {
		WantSuccess(t, playChat(t, At(1, response)))
	}
	WantFailure(t, playChat(t, At(1, Data("[DONE]"))), record.KindEmpty, "no output")
}

func TestOtherShapesOfOutput(t *testing.T) {
	for fields, want := range map[string][2]string{ // all output, and the answer
		`"function_call":{"name":"f","arguments":"{}"}`:                                                        {"{}", ""},
		`"content":[{"type":"thinking","thinking":[{"type":"text","text":"x"}]},{"type":"text","text":"a"}]`:   {"xa", "a"},
		`"content":[{"type":"reasoning","summary":[{"type":"summary_text","text":"x"}]}],"function_call":null`: {"x", ""},
	} {
		request, live := NewRequest(), ""
		request.OnText = func(_ int, text string) { live += text }
		r := Play(t, NewEndpoint("openai-chat"), request, Scripted(At(5, Delta(fields)+Data("[DONE]"))))
		Same(t, fields, []any{r.Error, r.EventsMS, live, r.Texts[0]}, []any{nil, []int{5}, want[0], want[1]})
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
		"running usage":       {Data(`{"choices":[{"delta":{"content":"a"}}],"usage":{"completion_tokens":4}}`), []any{4, "server", 4, 0}},
		"a total throughout":  {strings.Repeat(Data(`{"choices":[{"delta":{"content":"a"}}],"usage":{"completion_tokens":4}}`), 2), []any{4, "server", 0, 0}},
		"llama.cpp's timings": {Delta(`"content":"a"`) + Data(`{"timings":{"predicted_n":5}}`), []any{5, "server", 0, 0}},
		"NIM's stats":         {Delta(`"content":"a"`) + Data(`{"stats":{"llm_output_token_length":5}}`), []any{5, "server", 0, 0}},
		"ids":                 {Data(`{"choices":[{"delta":{"content":""},"token_ids":[1,2]}]}`), []any{2, "ids", 2, 0}},
		"tokenizer":           {Delta(`"content":"one two three"`), []any{3, "tokenizer", 0, 0}},
		"merged on encoding":  {Delta(`"content":"a"`) + Delta(`"content":"b"`) + Delta(`"content":"c"`), []any{3, "events", 0, 0}},
		"placeholder usage":   {Delta(`"content":"one two"`) + Data(`{"usage":{"completion_tokens":0}}`), []any{2, "tokenizer", 0, 0}},
		"hidden reasoning":    {Data(`{"choices":[{"delta":{"content":"a"}}],%s}`, hidden), []any{12, "server", 2, 10}},
		"streamed reasoning":  {Delta(`"reasoning":"a"`) + Data(`{%s}`, hidden), []any{12, "server", 0, 0}},
	} {
		counting, err := client.New(NewEndpoint("openai-chat"), "server.test", tok)
		if err != nil {
			t.Fatal(err)
		}
		Serve(t, counting, Scripted(At(0, c.events+ChatSpeaker().Finish(0))))
		r := Do(t, counting, NewRequest())
		Same(t, name, []any{r.Tokens.Output, r.Tokens.OutputSource, r.FirstEventTokens, r.Tokens.Hidden}, c.want)
	}
}

func TestBatchCountsEveryPrompt(t *testing.T) {
	request := NewRequest()
	request.Prompts = append(request.Prompts, request.Prompts[0])
	const usage = `"usage":{"prompt_tokens":3,"completion_tokens":4}`
	const first, second = `{"index":0,"text":"a","finish_reason":"stop"}`, `{"index":1,"text":"b","finish_reason":"stop"}`
	send := func(response string) client.Result {
		return Play(t, NewEndpoint("openai-completions"), request, Scripted(At(0, response)))
	}
	r := send(Data(`{"choices":[%s],%s}`, second, usage) + Data(`{"choices":[%s],%s}`, first, usage))
	Same(t, "usage for each prompt", []any{r.Error, r.Texts, r.Tokens.Input, r.Tokens.Output}, []any{nil, []string{"a", "b"}, 6, 8})
	r = send(`{"choices":[` + first + `,` + second + `],` + usage + `}`)
	Same(t, "a total", r.Tokens.Output, 4)
	r = send(`{"choices":[` + first + `,` + second + `],` + usage + `,"timings":{"prompt_ms":1,"predicted_ms":1}}`)
	Same(t, "llama.cpp's figures of the first prompt", []any{r.Tokens.OutputSource, r.Server}, []any{record.FromEvents, nil})
	WantFailure(t, send(Data(`{"choices":[%s]}`, first)+Data("[DONE]")), record.KindTruncated, "")
}

func TestRequestBodies(t *testing.T) {
	r := NewRequest()
	r.Sampling = client.Sampling{Temperature: new(0.0), Seed: new(int64(1<<62 + 1)), Stop: []string{"."}, JSON: true, Logprobs: true}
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
		wanted, err := core.DecodeObject("{" + shared + want + "}")
		if err != nil {
			t.Fatal(err)
		}
		sent, _ := core.DecodeObject(string(SentBody(t, NewEndpoint(api), r)))
		Same(t, api, sent, wanted)
	}
}

func TestExtraBodyMergesAndRemoves(t *testing.T) {
	e := NewEndpoint("openai-completions")
	e.ForceLength, e.EventTimes = false, true
	e.ExtraBody = `{"model":null,"seed":9007199254740993,"stream_options":{"x":1},"inferpace":{"tps":5}}`
	Same(t, "body", SentBody(t, e, NewRequest()), json.RawMessage(`{"inferpace":{"events":true,"tps":5},"max_tokens":500,"prompt":"Hi",`+
		`"seed":9007199254740993,"stream":true,"stream_options":{"include_usage":true,"x":1}}`))
}

func TestBatchFileBodyIsSentAsItIs(t *testing.T) {
	e, r := NewEndpoint("openai-chat"), NewRequest()
	e.Stream = false
	r.Prompts[0].Body = json.RawMessage(`{"max_completion_tokens":3,"messages":[{"content":"x","name":"n"}],"model":"theirs","tools":[1]}`)
	Same(t, "body", SentBody(t, e, r),
		json.RawMessage(`{"max_completion_tokens":3,"messages":[{"content":"x","name":"n"}],"model":"ensemble","stream":false,"tools":[1]}`))
}
