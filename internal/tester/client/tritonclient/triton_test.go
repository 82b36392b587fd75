package tritonclient_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/tester/client"
	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
)

// askTriton sends "Count:" to a server, for at most three tokens.
func askTriton(t *testing.T, api, model string, stream bool, server http.HandlerFunc) client.Result {
	t.Helper()
	fake := httptest.NewUnstartedServer(server)
	fake.Config.Protocols = new(http.Protocols)
	fake.Config.Protocols.SetHTTP1(true)
	fake.Config.Protocols.SetUnencryptedHTTP2(true)
	fake.Start()
	defer fake.Close()
	// No gRPC case needs a vocabulary.
	var tok *tokenizer.Tokenizer
	if api == "triton" {
		var err error
		if tok, err = tokenizer.Load(t.Context(), ""); err != nil {
			t.Fatal(err)
		}
	}
	endpoint := plan.Default().Endpoint
	endpoint.API, endpoint.Stream = api, stream
	c, err := client.New(endpoint, fake.URL, tok)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	asked := prompt.Prompt{Messages: []prompt.Message{{Role: "user", Content: "Count:"}}, OutputTokens: 3}
	call, err := c.Prepare(client.Request{Model: model, Prompts: []prompt.Prompt{asked}, Sampling: client.Sampling{Seed: new(int64(4))}})
	if err != nil {
		t.Fatal(err)
	}
	return call.Do(t.Context())
}

func tritonSays(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func tritonEvents(key string, values ...string) string {
	var stream strings.Builder
	for _, value := range values {
		fmt.Fprintf(&stream, "data: {%q:%s}\n\n", key, value)
	}
	return stream.String()
}

// tritonGRPCSays answers with the captured config, and then with messages and a status, if any.
func tritonGRPCSays(t *testing.T, messages, status string) http.HandlerFunc {
	config := Capture(t, "triton/config.grpc")
	return func(w http.ResponseWriter, r *http.Request) {
		body, code := messages, status
		if strings.HasSuffix(r.URL.Path, "/ModelConfig") {
			body, code = config, "0"
		}
		w.Header().Set("Content-Type", "application/grpc")
		fmt.Fprint(w, body)
		w.(http.Flusher).Flush()
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", code)
	}
}

func TestTritonReadsARealServersStreams(t *testing.T) {
	for api, server := range map[string]http.HandlerFunc{
		"triton":      tritonSays(Capture(t, "triton/stream.sse")),
		"triton-grpc": tritonGRPCSays(t, Capture(t, "triton/stream.grpc"), "0"),
	} {
		got := askTriton(t, api, "ensemble", true, server)
		if got.Outcome != record.Succeeded || got.Texts[0] != " one two three" || len(got.EventsMS) != 3 ||
			got.Tokens.Output != 3 || got.Tokens.OutputSource != record.FromIDs {
			t.Fatalf("%s: %+v, %+v", api, got, got.Error)
		}
		// The captured model took a little over 20 ms for each token.
		if s := got.Server; s.Source != "tensorrt-llm" || !s.IncludesQueue || *s.TTFTMS < 20+*s.QueueMS || *s.E2EMS < 40+*s.TTFTMS {
			t.Errorf("%s: queue %v, TTFT %v, e2e %v", api, *s.QueueMS, *s.TTFTMS, *s.E2EMS)
		}
	}
}

func TestTritonCountsWhatEachKindOfModelSends(t *testing.T) {
	var growing []string
	for n := range 12 {
		growing = append(growing, `"`+strings.Repeat(" go", n+1)+`"`)
	}
	for name, c := range map[string]struct {
		body, text     string
		whole          bool
		tokens, events int
	}{
		"cog-triton's ids":                   {body: tritonEvents("output_ids", "832", "[1403,2380]", "[]"), text: " one two three", tokens: 3, events: 2},
		"a character in parts":               {body: tritonEvents("output_ids", "163", "234", "104"), text: "猫", tokens: 3, events: 3},
		"a repeated id":                      {body: tritonEvents("output_ids", "832", "832", "832"), text: " one one one", tokens: 3, events: 3},
		"text that only seems to accumulate": {body: tritonEvents("text_output", `" a"`, `" and"`, `" b"`), text: " a and b", tokens: 3, events: 3},
		"ids that only seem to":              {body: tritonEvents("output_ids", "832", "[832,1403]", "2380"), text: " one one two three", tokens: 4, events: 3},
		"accumulated text":                   {body: tritonEvents("text_output", append(growing, growing[11])...), text: strings.Repeat(" go", 12), tokens: 12, events: 12},
		"accumulated ids":                    {body: tritonEvents("output_ids", "832", "[832,1403]", "[832,1403,2380]"), text: " one two three", tokens: 3, events: 3},
		"an accumulated character":           {body: tritonEvents("text_output", `"a"`, `"a b\ufffd"`, `"a bé"`), text: "a bé", tokens: 3, events: 3},
		"the server's counts":                {body: strings.Repeat(`data: {"text_output":"x","num_output_tokens":2}`+"\n\n", 2), text: "xx", tokens: 4, events: 2},
		"an echoed prompt":                   {body: Capture(t, "triton/whole.json"), whole: true, text: " one two three", tokens: 3, events: 1},
		"an echoed prompt's ids":             {body: `{"output_ids":[2568,25,832,1403,2380]}`, whole: true, text: " one two three", tokens: 3, events: 1},
	} {
		got := askTriton(t, "triton", "tensorrt_llm_bls", !c.whole, tritonSays(c.body))
		if got.Outcome != record.Succeeded || got.Texts[0] != c.text || got.Tokens.Output != c.tokens || len(got.EventsMS) != c.events || got.Server != nil {
			t.Errorf("%s: %+v, %+v", name, got, got.Error)
		}
	}
}

func TestTritonTakesAccumulationFromTheConfig(t *testing.T) {
	for accumulate, want := range map[string]string{"True": " and", "false": " a and", "${accumulate_tokens}": " a and"} {
		got := askTriton(t, "triton", "tensorrt_llm_bls", true, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/v2/models/tensorrt_llm_bls/config" {
				fmt.Fprintf(w, `{"parameters":{"accumulate_tokens":{"string_value":%q}}}`, accumulate)
			} else {
				fmt.Fprint(w, tritonEvents("text_output", `" a"`, `" and"`))
			}
		})
		if got.Texts[0] != want {
			t.Errorf("with %s, got %q", accumulate, got.Texts[0])
		}
	}
}

func TestTritonFailures(t *testing.T) {
	stream := Capture(t, "triton/stream.grpc")
	first := stream[:5+int(stream[3])<<8+int(stream[4])]
	for name, c := range map[string]struct {
		api    string
		server http.HandlerFunc
		want   record.ErrorKind
	}{
		"an error event":     {"triton", tritonSays(Capture(t, "triton/failed.sse")), record.KindServer},
		"an error under 200": {"triton", tritonSays(`{"error":"generate expects model to produce exactly 1 response"}`), record.KindServer},
		"no events":          {"triton", tritonSays(""), record.KindEmpty},
		"a broken event":     {"triton", tritonSays(tritonEvents("output_ids", `"x"`)), record.KindMalformed},
		"no final flag":      {"triton-grpc", tritonGRPCSays(t, first, "0"), record.KindTruncated},
		"half a message":     {"triton-grpc", tritonGRPCSays(t, first+stream[:9], "0"), record.KindConnection},
		"no status":          {"triton-grpc", tritonGRPCSays(t, first, ""), record.KindConnection},
		"a refusal":          {"triton-grpc", tritonGRPCSays(t, "", "14"), record.KindStatus},
		"a late status":      {"triton-grpc", tritonGRPCSays(t, first, "13"), record.KindServer},
		"an error message":   {"triton-grpc", tritonGRPCSays(t, first+"\x00\x00\x00\x00\x04\x0a\x02no", "0"), record.KindServer},
		"an endless message": {"triton-grpc", tritonGRPCSays(t, "\x00\xff\xff\xff\xff", "0"), record.KindTooLarge},
		"not gRPC":           {"triton-grpc", tritonSays("hello"), record.KindMalformed},
	} {
		if got := askTriton(t, c.api, "ensemble", true, c.server); got.Error == nil || got.Error.Kind != c.want {
			t.Errorf("%s: got %+v, want %s", name, got.Error, c.want)
		}
	}
}

func TestTritonSendsEachVersionsNames(t *testing.T) {
	for model, c := range map[string]struct{ keys, want string }{
		"ensemble":     {"[text_input,stream,max_tokens,min_tokens,min_length,seed,random_seed]", `["Count:",true,3,3,3,4,4]`},
		"tensorrt_llm": {"[text_input,streaming,sampling_param_max_tokens,sampling_param_seed]", `["Count:",true,3,4]`},
	} {
		var got string
		askTriton(t, "triton", model, true, func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			got = r.URL.Path + gjson.GetBytes(body, c.keys).Raw
		})
		if want := "/v2/models/" + model + "/generate_stream" + c.want; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzTritonGRPC(f *testing.F) {
	MinimizeBriefly(f)
	s := TritonGRPCSpeaker()
	f.Add(Capture(f, "triton/stream.grpc"))
	f.Add(s.Text("a", 1) + s.Text("ab", 1) + s.Finish(2))
	f.Add(s.Failures[0])
	e, request := NewEndpoint("triton-grpc"), NewRequest()
	e.MaxEventBytes = 1 << 16 // A message's length is allocated before it is read.
	request.Model = "tensorrt_llm_bls"
	f.Fuzz(func(t *testing.T, messages string) {
		got := Play(t, e, request, tritonGRPCSays(t, messages, "0"))
		if (got.Outcome == record.Succeeded) != (got.Error == nil) || got.Error == nil && got.Tokens.Output < 1 {
			t.Errorf("%+v, %+v", got, got.Error)
		}
	})
}
