package clienttest

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/inferpace/inferpace/internal/wire/kserve"
)

// Speaker words the events of one response on one API.
type Speaker struct {
	// Opening carries no output.
	Opening string
	// Text takes the number of tokens in it.
	Text func(text string, tokens int) string
	// Finish is the protocol's ending. It tells a count of tokens, unless that is 0.
	Finish func(tokens int) string
	// Failures are the ways to say "overloaded" inside a stream.
	Failures []string
	// Whole is a reply that is not streamed.
	Whole func(text string) string
	// around answers the other calls that a stream takes, on an API that has any.
	around func(stream http.Handler) http.Handler
}

// Server answers a request with the writes.
func (s Speaker) Server(writes ...Write) http.Handler {
	if s.around == nil {
		return Scripted(writes...)
	}
	return s.around(Scripted(writes...))
}

// Speakers has the APIs that answer with JSON, whole or as server-sent events.
func Speakers() map[string]func() Speaker {
	return map[string]func() Speaker{
		"openai-chat":        func() Speaker { return completionSpeaker(`"delta":{"content":%s}`, `"message":{"content":%s}`) },
		"openai-completions": func() Speaker { return completionSpeaker(`"text":%s`, `"text":%s`) },
		"openai-responses":   responsesSpeaker,
		"anthropic":          anthropicSpeaker,
		"triton":             tritonSpeaker,
		"sglang":             sglangSpeaker,
		"cog":                CogSpeaker,
	}
}

func completionSpeaker(piece, whole string) Speaker {
	return Speaker{
		Opening: Data(`{"choices":[{"index":0,"delta":{"role":"assistant","content":""},"finish_reason":null}],"error":null}`),
		Text: func(text string, _ int) string {
			return Data(`{"choices":[{"index":0,`+piece+`,"finish_reason":null}],"usage":null}`, Quote(text))
		},
		Finish: func(tokens int) string {
			events := Data(`{"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}`)
			if tokens > 0 {
				events += Data(`{"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":%d}}`, tokens)
			}
			return events + Data("[DONE]")
		},
		Failures: []string{
			Data(`{"error":{"message":"overloaded","code":500}}`) + Data("[DONE]"),
			Data(`{"error":"overloaded"}`),
			Data(`{"object":"error","message":"overloaded"}`),
			Data(`{"choices":[{"index":0,"finish_reason":"error","error":{"message":"overloaded"}}]}`),
			Data(`{"error":{"message":"overloaded"},"choices":[{"index":0,"finish_reason":"error"}]}`),
			"event: error\n" + Data("overloaded"),
		},
		Whole: func(text string) string {
			return fmt.Sprintf(`{"choices":[{"index":0,`+whole+`,"finish_reason":"stop"}]}`, Quote(text))
		},
	}
}

func responsesSpeaker() Speaker {
	return Speaker{
		Opening: "event: response.created\n" + Data(`{"type":"response.created","response":{"output":[],"error":null}}`),
		Text: func(text string, _ int) string {
			return "event: response.output_text.delta\n" + Data(`{"type":"response.output_text.delta","delta":%s}`, Quote(text))
		},
		Finish: func(tokens int) string {
			return Data(`{"type":"response.completed","response":{"usage":{"output_tokens":%d}}}`, tokens)
		},
		Failures: []string{
			Data(`{"type":"error","message":"overloaded"}`),
			Data(`{"error":{"message":"overloaded"}}`),
			Data(`{"type":"response.failed","response":{"error":{"message":"overloaded"}}}`),
		},
		Whole: func(text string) string {
			return fmt.Sprintf(`{"status":"completed","error":null,"output":[{"type":"message","content":[{"text":%s}]}]}`, Quote(text))
		},
	}
}

func tritonSpeaker() Speaker {
	whole := func(text string) string { return fmt.Sprintf(`{"text_output":%s}`, Quote(text)) }
	return Speaker{
		Opening: Data("%s", whole("")),
		Text:    func(text string, _ int) string { return Data("%s", whole(text)) },
		Finish: func(tokens int) string {
			return Data(`{"text_output":"","num_output_tokens":%d}`, tokens)
		},
		Failures: []string{Data(`{"error":"overloaded"}`)},
		Whole:    whole,
	}
}

func sglangSpeaker() Speaker {
	var all string
	var count int
	object := func(text string, tokens int, reason string) string {
		return fmt.Sprintf(`{"text":%s,"meta_info":{"completion_tokens":%d,"finish_reason":%s}}`, Quote(text), tokens, reason)
	}
	return Speaker{
		Opening: Data("%s", object("", 0, "null")),
		Text: func(text string, tokens int) string {
			all, count = all+text, count+tokens
			return Data("%s", object(all, count, "null"))
		},
		Finish: func(int) string { return Data("%s", object(all, count, `{"type":"stop"}`)) + Data("[DONE]") },
		Failures: []string{
			Data(`{"error":{"message":"overloaded"}}`) + Data("[DONE]"),
			Data("%s", object("", 0, `{"type":"abort","message":"overloaded"}`)) + Data("[DONE]"),
		},
		Whole: func(text string) string { return object(text, 1, `{"type":"stop"}`) },
	}
}

// CogSpeaker words Cog's events.
func CogSpeaker() Speaker {
	return Speaker{
		Opening: "event: start\n" + Data(`{"id":"a","status":"processing"}`),
		Text:    func(text string, _ int) string { return "event: output\n" + Data(`{"chunk":%s}`, Quote(text)) },
		Finish: func(tokens int) string {
			return "event: completed\n" + Data(`{"status":"succeeded","metrics":{"output_token_count":%d}}`, tokens)
		},
		Failures: []string{
			"event: error\n" + Data(`{"error":"overloaded"}`),
			"event: completed\n" + Data(`{"status":"failed","error":"overloaded"}`),
		},
		Whole: func(text string) string { return fmt.Sprintf(`{"status":"succeeded","output":[%s]}`, Quote(text)) },
	}
}

// TritonGRPCSpeaker words Triton's gRPC messages.
func TritonGRPCSpeaker() Speaker {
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
	return Speaker{
		Opening: text("", 0), Text: text,
		Finish: func(tokens int) string {
			return output("num_output_tokens", kserve.Int32, kserve.AppendInt(nil, kserve.Int32, int64(tokens)), true)
		},
		Failures: []string{frame(&kserve.StreamResponse{ErrorMessage: "overloaded"})},
		around: func(stream http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/grpc")
				w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
				if strings.HasSuffix(r.URL.Path, "/ModelConfig") {
					http.ServeFile(w, r, capturePath("triton/config.grpc"))
				} else {
					stream.ServeHTTP(w, r)
				}
			})
		},
	}
}

// ReplicateSpeaker words Replicate's events.
func ReplicateSpeaker() Speaker {
	count := 0
	return Speaker{
		Opening: "event: logs\n" + Data("starting"),
		Text: func(text string, _ int) string {
			return "event: output\n" + Data("%s", strings.ReplaceAll(text, "\n", "\ndata: "))
		},
		Finish:   func(tokens int) string { count = tokens; return "event: done\n" + Data("{}") },
		Failures: []string{"event: error\n" + Data(`{"detail":"overloaded"}`)},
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

// Delta is a chat event with the given fields in its delta.
func Delta(fields string) string { return Data(`{"choices":[{"index":0,"delta":{%s}}]}`, fields) }

// ChatSpeaker words the events of a chat completion.
func ChatSpeaker() Speaker { return Speakers()["openai-chat"]() }
