package client

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/inferpace/inferpace/internal/wire/kserve"
	"github.com/inferpace/inferpace/loadtest/plan"
)

// speaker words the events of one response on one API.
type speaker struct {
	// opening carries no output.
	opening string
	// text takes the number of tokens in it.
	text func(text string, tokens int) string
	// finish is the protocol's ending. It tells a count of tokens, unless that is 0.
	finish func(tokens int) string
	// failures are the ways to say "overloaded" inside a stream.
	failures []string
	whole    func(text string) string
	// around answers the other calls that a stream takes, on an API that has any.
	around func(stream http.Handler) http.Handler
}

func (s speaker) server(writes ...write) http.Handler {
	if s.around == nil {
		return scripted(writes...)
	}
	return s.around(scripted(writes...))
}

// speakers has the APIs that answer with JSON, whole or as server-sent events.
func speakers() map[string]func() speaker {
	return map[string]func() speaker{
		"openai-chat":        func() speaker { return completionSpeaker(`"delta":{"content":%s}`, `"message":{"content":%s}`) },
		"openai-completions": func() speaker { return completionSpeaker(`"text":%s`, `"text":%s`) },
		"openai-responses":   responsesSpeaker,
		"triton":             tritonSpeaker,
		"sglang":             sglangSpeaker,
		"cog":                cogSpeaker,
	}
}

func completionSpeaker(piece, whole string) speaker {
	return speaker{
		opening: data(`{"choices":[{"index":0,"delta":{"role":"assistant","content":""},"finish_reason":null}],"error":null}`),
		text: func(text string, _ int) string {
			return data(`{"choices":[{"index":0,`+piece+`,"finish_reason":null}],"usage":null}`, quote(text))
		},
		finish: func(tokens int) string {
			events := data(`{"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}`)
			if tokens > 0 {
				events += data(`{"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":%d}}`, tokens)
			}
			return events + data("[DONE]")
		},
		failures: []string{
			data(`{"error":{"message":"overloaded","code":500}}`) + data("[DONE]"),
			data(`{"error":"overloaded"}`),
			data(`{"object":"error","message":"overloaded"}`),
			data(`{"choices":[{"index":0,"finish_reason":"error","error":{"message":"overloaded"}}]}`),
			data(`{"error":{"message":"overloaded"},"choices":[{"index":0,"finish_reason":"error"}]}`),
			"event: error\n" + data("overloaded"),
		},
		whole: func(text string) string {
			return fmt.Sprintf(`{"choices":[{"index":0,`+whole+`,"finish_reason":"stop"}]}`, quote(text))
		},
	}
}

func responsesSpeaker() speaker {
	return speaker{
		opening: "event: response.created\n" + data(`{"type":"response.created","response":{"output":[],"error":null}}`),
		text: func(text string, _ int) string {
			return "event: response.output_text.delta\n" + data(`{"type":"response.output_text.delta","delta":%s}`, quote(text))
		},
		finish: func(tokens int) string {
			return data(`{"type":"response.completed","response":{"usage":{"output_tokens":%d}}}`, tokens)
		},
		failures: []string{
			data(`{"type":"error","message":"overloaded"}`),
			data(`{"error":{"message":"overloaded"}}`),
			data(`{"type":"response.failed","response":{"error":{"message":"overloaded"}}}`),
		},
		whole: func(text string) string {
			return fmt.Sprintf(`{"status":"completed","error":null,"output":[{"type":"message","content":[{"text":%s}]}]}`, quote(text))
		},
	}
}

func tritonSpeaker() speaker {
	whole := func(text string) string { return fmt.Sprintf(`{"text_output":%s}`, quote(text)) }
	return speaker{
		opening: data("%s", whole("")),
		text:    func(text string, _ int) string { return data("%s", whole(text)) },
		finish: func(tokens int) string {
			return data(`{"text_output":"","num_output_tokens":%d}`, tokens)
		},
		failures: []string{data(`{"error":"overloaded"}`)},
		whole:    whole,
	}
}

func sglangSpeaker() speaker {
	var all string
	var count int
	object := func(text string, tokens int, reason string) string {
		return fmt.Sprintf(`{"text":%s,"meta_info":{"completion_tokens":%d,"finish_reason":%s}}`, quote(text), tokens, reason)
	}
	return speaker{
		opening: data("%s", object("", 0, "null")),
		text: func(text string, tokens int) string {
			all, count = all+text, count+tokens
			return data("%s", object(all, count, "null"))
		},
		finish: func(int) string { return data("%s", object(all, count, `{"type":"stop"}`)) + data("[DONE]") },
		failures: []string{
			data(`{"error":{"message":"overloaded"}}`) + data("[DONE]"),
			data("%s", object("", 0, `{"type":"abort","message":"overloaded"}`)) + data("[DONE]"),
		},
		whole: func(text string) string { return object(text, 1, `{"type":"stop"}`) },
	}
}

func cogSpeaker() speaker {
	return speaker{
		opening: "event: start\n" + data(`{"id":"a","status":"processing"}`),
		text:    func(text string, _ int) string { return "event: output\n" + data(`{"chunk":%s}`, quote(text)) },
		finish: func(tokens int) string {
			return "event: completed\n" + data(`{"status":"succeeded","metrics":{"output_token_count":%d}}`, tokens)
		},
		failures: []string{
			"event: error\n" + data(`{"error":"overloaded"}`),
			"event: completed\n" + data(`{"status":"failed","error":"overloaded"}`),
		},
		whole: func(text string) string { return fmt.Sprintf(`{"status":"succeeded","output":[%s]}`, quote(text)) },
	}
}

func tritonGRPCSpeaker() speaker {
	frame := func(message *kserve.StreamResponse) string {
		encoded, _ := proto.Marshal(message)
		return string(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(encoded)))) + string(encoded)
	}
	output := func(name, datatype string, raw []byte, final bool) string {
		return frame(&kserve.StreamResponse{InferResponse: &kserve.InferResponse{
			Outputs: []*kserve.Tensor{{Name: name, Datatype: datatype, Shape: []int64{1}}}, RawOutputContents: [][]byte{raw},
			Parameters: map[string]*kserve.Parameter{kserve.FinalResponse: kserve.Bool(final)},
		}})
	}
	text := func(text string, _ int) string {
		return output("text_output", kserve.Bytes, kserve.AppendText(nil, text), false)
	}
	return speaker{
		opening: text("", 0), text: text,
		finish: func(tokens int) string {
			return output("num_output_tokens", kserve.Int32, kserve.AppendInt(nil, kserve.Int32, int64(tokens)), true)
		},
		failures: []string{frame(&kserve.StreamResponse{ErrorMessage: "overloaded"})},
		around: func(stream http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", grpcType)
				w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
				if strings.HasSuffix(r.URL.Path, "/ModelConfig") {
					http.ServeFile(w, r, "../../../testdata/captures/triton/config.grpc")
				} else {
					stream.ServeHTTP(w, r)
				}
			})
		},
	}
}

func replicateSpeaker() speaker {
	count := 0
	return speaker{
		opening: "event: logs\n" + data("starting"),
		text: func(text string, _ int) string {
			return "event: output\n" + data("%s", strings.ReplaceAll(text, "\n", "\ndata: "))
		},
		finish:   func(tokens int) string { count = tokens; return "event: done\n" + data("{}") },
		failures: []string{"event: error\n" + data(`{"detail":"overloaded"}`)},
		around: func(stream http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/stream" {
					r.Method = http.MethodPost
					stream.ServeHTTP(w, r)
				} else {
					fmt.Fprintf(w, `{"id":"p","status":"succeeded","urls":{"stream":"/stream"},"metrics":{"output_token_count":%d}}`, count)
				}
			})
		},
	}
}

// apiTest is a test of one API. Its speaker is good for one response.
type apiTest func(t *testing.T, e plan.Endpoint, s speaker)

func onJSONAPIs(t *testing.T, test apiTest) {
	for api, speak := range speakers() {
		t.Run(api, func(t *testing.T) { test(t, testEndpoint(api), speak()) })
	}
}

func onEveryAPI(t *testing.T, test apiTest) {
	onJSONAPIs(t, test)
	t.Run("triton-grpc", func(t *testing.T) { test(t, testEndpoint("triton-grpc"), tritonGRPCSpeaker()) })
	t.Run("replicate", func(t *testing.T) {
		e := testEndpoint("replicate")
		e.Model = "version"
		test(t, e, replicateSpeaker())
	})
}
