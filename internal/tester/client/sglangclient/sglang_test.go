package sglangclient_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/inferpace/inferpace/internal/tester/client"
	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/loadtest/record"
)

// sglangEvent has the given ids, unless they are "".
func sglangEvent(text, ids string, tokens int, meta string) string {
	if ids != "" {
		ids = `"output_ids":[` + ids + `],`
	}
	return Data(`{"text":%s,%s"meta_info":{"prompt_tokens":4,"completion_tokens":%d%s}}`, Quote(text), ids, tokens, meta)
}

const sglangFinish = `,"finish_reason":{"type":"length","length":3}`

func TestSGLangStreamsOfEveryKindGiveTheSameText(t *testing.T) {
	for name, test := range map[string]struct {
		texts, ids [3]string
		want       string
	}{
		"cumulative":                  {[3]string{" a", " a a", " a an"}, [3]string{"1", "1,1", "1,1,2"}, " a an"},
		"incremental, with a repeat":  {[3]string{" a", " a", " an"}, [3]string{"1", "1", "2"}, " a a an"},
		"incremental, with a prefix":  {[3]string{" a", " an", " owl"}, [3]string{"1", "2", "3"}, " a an owl"},
		"cumulative text, new ids":    {[3]string{" a", " a b", " a b c"}, [3]string{"1", "2", "3"}, " a b c"},
		"cumulative without ids":      {[3]string{" a", " a b", " a b c"}, [3]string{}, " a b c"},
		"incremental without ids":     {[3]string{" a", " b", " b c"}, [3]string{}, " a b b c"},
		"half a character, then all":  {[3]string{"", "猫", "猫!"}, [3]string{"1", "1,2", "1,2,3"}, "猫!"},
		"a stop string that is taken": {[3]string{" a", " a <", " a "}, [3]string{"1", "1,2", "1,2,3"}, " a <"},
	} {
		t.Run(name, func(t *testing.T) {
			got := Play(t, NewEndpoint("sglang"), NewRequest(), Scripted(
				At(10, sglangEvent(test.texts[0], test.ids[0], 1, "")),
				At(20, sglangEvent(test.texts[1], test.ids[1], 2, "")),
				At(30, sglangEvent(test.texts[2], test.ids[2], 3, sglangFinish)+Data("[DONE]")),
			))
			WantSuccess(t, got)
			Same(t, "the result", []any{got.Texts[0], got.EventsMS, got.Tokens.Output, got.FinishReason}, []any{test.want, []int{10, 20, 30}, 3, "length"})
		})
	}
}

func TestSGLangsOwnTimings(t *testing.T) {
	for meta, want := range map[string]string{
		`"e2e_latency":0.05`: `"e2e_ms":50`,
		`"e2e_latency":0.05,"decode_throughput":100,"queue_time":0.004`:          `"queue_ms":4,"first_token_ms":30,"ttft_ms":30,"e2e_ms":50`,
		`"e2e_latency":0.05,"decode_throughput":100,"first_token_latency":0.031`: `"first_token_ms":31,"ttft_ms":31,"e2e_ms":50`,
	} {
		got := Play(t, NewEndpoint("sglang"), NewRequest(), Scripted(
			At(60, sglangEvent("abc", "1,2,3", 3, sglangFinish+`,"spec_verify_ct":2,"cached_tokens":1,`+meta))))
		Same(t, "the server", got.Server, json.RawMessage(`{"source":"sglang","includes_queue":true,`+want+`}`))
		Same(t, "the counts", []any{got.FirstEventTokens, got.Tokens.VerifySteps, got.Tokens.Cached}, []int{3, 2, 1})
	}
}

func TestAnSGLangAbortIsAFailure(t *testing.T) {
	got := Play(t, NewEndpoint("sglang"), NewRequest(), Scripted(At(1, sglangEvent("a", "1", 1, "")+
		sglangEvent("a", "1", 1, `,"finish_reason":{"type":"abort","message":"The request queue is full."}`)+Data("[DONE]"))))
	WantFailure(t, got, record.KindServer, "queue is full")
}

func TestAnEndlessSGLangStreamIsCut(t *testing.T) {
	e := NewEndpoint("sglang")
	e.MaxResponseBytes = 1 << 16
	got := Play(t, e, NewRequest(), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for tokens, err := 1, error(nil); err == nil; tokens++ {
			_, err = io.WriteString(w, sglangEvent(strings.Repeat("a", tokens), "", tokens, ""))
		}
	}))
	WantFailure(t, got, record.KindTooLarge, "--max-response-bytes")
}

func TestAWholeSGLangBatch(t *testing.T) {
	e, r := NewEndpoint("sglang"), NewRequest()
	e.Stream, r.Prompts = false, slices.Repeat(r.Prompts, 2)
	r.Prompts[1].Images = []prompt.Image{{URL: "a.png"}}
	r.Sampling = client.Sampling{Seed: new(int64(7)), JSON: true, Logprobs: true}
	const item = `{"text":"%s","meta_info":{"prompt_tokens":4,"completion_tokens":1,"e2e_latency":%v,"first_token_latency":0.01,
		"output_token_logprobs":[[-0.5,1,"%[1]s"]]` + sglangFinish + `}}`
	got := Play(t, e, r, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			http.NotFound(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		Same(t, "the request", json.RawMessage(body), json.RawMessage(`{"image_data":[[],["a.png"]],"return_logprob":true,"return_text_in_logprobs":true,
			"sampling_params":{"ignore_eos":true,"json_schema":"{\"type\":\"object\"}","max_new_tokens":500,"sampling_seed":7},"stream":false,"text":["Hi","Hi"]}`))
		fmt.Fprintf(w, "[%s,%s]", fmt.Sprintf(item, "a", 0.09), fmt.Sprintf(item, "b", 0.04))
	}))
	WantSuccess(t, got)
	Same(t, "the result", []any{got.Texts, got.Tokens.Input, got.Tokens.Output, got.Logprobs[1]}, []any{[]string{"a", "b"}, 8, 2, []client.Logprob{{Token: "b", Logprob: -0.5}}})
	Same(t, "the server", got.Server, record.Server{Source: "sglang", IncludesQueue: true, TTFTMS: new(90.0), E2EMS: new(90.0)})
}

func TestSGLangCaptures(t *testing.T) {
	for _, c := range []struct {
		file, api, text       string
		events, input, cached int
		server                string
	}{
		{"stream.sse", "sglang", " Paris. Paris", 3, 5, 4,
			`{"source":"sglang","includes_queue":true,"queue_ms":10.923,"first_token_ms":582.724,"ttft_ms":582.724,"e2e_ms":931.752}`},
		{"whole.json", "sglang", " Paris. Paris", 1, 5, 2,
			`{"source":"sglang","includes_queue":true,"queue_ms":0.895,"ttft_ms":1209.764,"e2e_ms":1209.764}`},
		{"chat.sse", "openai-chat", "The capital of", 3, 37, 0, "null"},
	} {
		r := Replay(t, c.api, "sglang/"+c.file)
		Same(t, c.file, []any{r.Error, r.Texts[0], r.FinishReason, len(r.EventsMS), r.Tokens.Input, r.Tokens.Output, r.Tokens.Cached},
			[]any{nil, c.text, "length", c.events, c.input, 3, c.cached})
		Same(t, c.file+"'s timings", r.Server, json.RawMessage(c.server))
	}
	WantFailure(t, Replay(t, "sglang", "sglang/refused.sse"), record.KindServer, "maximum context length")
}
