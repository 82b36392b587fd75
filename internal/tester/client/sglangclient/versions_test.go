package sglangclient_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/tester/client"
	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
	"github.com/inferpace/inferpace/internal/text/prompt"
)

// Five tokens end at 500 ms, and the first came at 100.
func TestDecodeThroughputByVersion(t *testing.T) {
	for version, fields := range map[string]string{
		"0.5.6":  `"decode_throughput":12.5,"inference_time":0.49`,
		"0.5.12": `"decode_throughput":10`,
	} {
		r := Play(t, NewEndpoint("sglang"), NewRequest(), Scripted(At(500,
			Data(`{"text":"abcde","meta_info":{"completion_tokens":5,"e2e_latency":0.5,%s,"finish_reason":{"type":"length"}}}`, fields))))
		Same(t, version+"'s TTFT", r.Server.TTFTMS, 100)
	}
}

// sendTo returns the body that an older server receives, which describes itself only under the routes with "get_".
func sendTo(t *testing.T, description string, r client.Request) (body string, err error) {
	synctest.Test(t, func(t *testing.T) {
		c := InMemory(t, NewEndpoint("sglang"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case strings.HasPrefix(r.URL.Path, "/get_"):
				_, _ = io.WriteString(w, description)
			case r.Method == http.MethodGet:
				http.NotFound(w, r)
			default:
				sent, _ := io.ReadAll(r.Body)
				body = string(sent)
			}
		}))
		var call *client.Call
		call, err = c.Prepare(r)
		if err == nil {
			call.Do(t.Context())
		}
	})
	return body, err
}

func TestImagesGetAPlaceholderOrAreRefused(t *testing.T) {
	for _, c := range []struct{ description, text, want, refusal string }{
		{`{"model_type":"gemma3"}`, "Hi", "Be brief\n<start_of_image><start_of_image>Hi", ""},
		{`{"model_type":"gemma3"}`, "<start_of_image>Hi<start_of_image>", "Be brief\n<start_of_image>Hi<start_of_image>", ""},
		{`{"model_type":"other"}`, "<image><image>Hi", "Be brief\n<image><image>Hi", ""},
		{`{"has_image_understanding":true}`, "Hi", "", "--api openai-chat"},
		{`{"has_image_understanding":false}`, "<image>Hi", "", "does not take images"},
	} {
		r := NewRequest()
		r.Prompts[0].Messages = []prompt.Message{{Role: "system", Content: "Be brief"}, {Role: "user", Content: c.text}}
		r.Prompts[0].Images = []prompt.Image{{URL: "a.png"}, {URL: "b.png"}}
		body, err := sendTo(t, c.description, r)
		Same(t, c.description, gjson.Get(body, "text").Str, c.want)
		if (err == nil) != (c.refusal == "") || (err != nil && !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%s: got %v, want %q", c.description, err, c.refusal)
		}
	}
}

func TestASeedIsRefusedWhereSGLangHasNone(t *testing.T) {
	for version, takesSeed := range map[string]bool{"0.4.10.post2": false, "0.5.2": false, "0.5.12": true, "1.0.1": true, "0.0.0.dev1": true} {
		r := NewRequest()
		r.Sampling.Seed = new(int64(7))
		body, err := sendTo(t, `{"version":"`+version+`"}`, r)
		Same(t, version, []bool{err == nil, strings.Contains(body, "sampling_seed")}, []bool{takesSeed, takesSeed})
	}
}
