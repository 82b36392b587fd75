package tritonclient_test

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"

	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
	"github.com/inferpace/inferpace/internal/wire/kserve"
	"github.com/inferpace/inferpace/loadtest/record"
)

// vllmServer answers as a model of the vLLM backend with the given optional inputs, and keeps the body that it is sent.
func vllmServer(body *json.RawMessage, inputs []string, events ...Write) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			*body, _ = io.ReadAll(r.Body)
			Scripted(events...)(w, r)
			return
		}
		names := strings.Join(append([]string{"text_input", "stream", "sampling_parameters"}, inputs...), `"},{"name":"`)
		_, _ = io.WriteString(w, `{"backend":"vllm","input":[{"name":"`+names+`"}]}`)
	}
}

func TestVLLMBackendGetsItsOwnNames(t *testing.T) {
	e, r := NewEndpoint("triton"), NewRequest()
	e.ExtraBody = `{"top_k":4,"parameters":{"min_p":0.1},"sampling_parameters":"{\"top_p\":0.5}"}`
	r.Model, r.Sampling.Stop, r.Sampling.Seed = "vllm_model", []string{"a", "b"}, new(int64(7))
	var body json.RawMessage
	Play(t, e, r, vllmServer(&body, []string{"exclude_input_in_output"}))
	Same(t, "the body", body, map[string]any{
		"text_input": "Hi", "stream": true, "exclude_input_in_output": true,
		"sampling_parameters": `{"ignore_eos":true,"max_tokens":500,"min_p":0.1,"seed":7,"stop":["a","b"],"top_k":4,"top_p":0.5}`,
	})
}

func TestVLLMBackendsReplies(t *testing.T) {
	event := func(ms int, text, reason string) Write {
		return At(ms, Data(`{"finish_reason":%q,"num_input_tokens":3,"num_output_tokens":1,"text_output":%q}`, reason, text))
	}
	e, r := NewEndpoint("triton"), NewRequest()
	r.Model = "vllm_model"
	inputs := []string{"return_finish_reason", "return_num_input_tokens", "return_num_output_tokens"}
	var body json.RawMessage
	got := Play(t, e, r, vllmServer(&body, inputs, event(10, "a", "None"), event(20, "ab", "None"), event(30, "", "length")))
	Same(t, "the result", []any{got.Error, got.Texts[0], got.FinishReason, got.Tokens.Input, got.Tokens.Output, got.LastTokenMS},
		[]any{nil, "aab", "length", 3, 3, 30})
	for _, input := range inputs {
		Same(t, input, gjson.GetBytes(body, input).Bool(), true)
	}
	WantFailure(t, Play(t, e, r, vllmServer(&body, inputs, event(10, "a", "None"))), record.KindTruncated, "without its ending")
	WantFailure(t, Play(t, e, r, vllmServer(&body, inputs, event(10, "a", "abort"))), record.KindServer, "abort")
}

func TestVLLMBackendOverGRPC(t *testing.T) {
	var config kserve.ModelConfigResponse
	if err := proto.Unmarshal([]byte(Capture(t, "triton/config.grpc"))[5:], &config); err != nil {
		t.Fatal(err)
	}
	text := config.Config.FindInput("text_input")
	sampling := proto.CloneOf(text)
	sampling.Name = "sampling_parameters"
	config.Config.Backend, config.Config.Input = "vllm", []*kserve.ModelInput{text, sampling, config.Config.FindInput("stream")}
	var sent kserve.InferRequest
	Play(t, NewEndpoint("triton-grpc"), NewRequest(), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
		if strings.HasSuffix(r.URL.Path, "/ModelConfig") {
			encoded, _ := proto.Marshal(&config)
			_, _ = w.Write(append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(encoded))), encoded...))
			return
		}
		body, _ := io.ReadAll(r.Body)
		_ = proto.Unmarshal(body[5:], &sent) // the checks below fail without it
	}))
	_, raw := sent.Input("sampling_parameters")
	Same(t, "the sampling input", raw, kserve.AppendText(nil, `{"ignore_eos":true,"max_tokens":500}`))
	Same(t, "the parameters beside the flag for the final response", len(sent.Parameters)-1, 0)
}
