package anthropicapi_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

const (
	route = "/v1/messages"
	hello = `"messages":[{"role":"user","content":"Hello"}]`
	tools = `"tools":[{"name":"weather","input_schema":{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}}]`
)

func start(t *testing.T, change func(*config.Config)) *mockserver.Server {
	return mockserver.StartTest(t, func(c *config.Config) {
		c.TPS = 5000
		change(c)
	})
}

// post sends the members beside a model and a limit, which they may replace. Headers are given as name, value, name, value.
func post(mock http.Handler, path, members string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, path, strings.NewReader(`{"model":"mock","max_tokens":50,`+members+`}`))
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response := httptest.NewRecorder()
	mock.ServeHTTP(response, request)
	return response
}

func want(t *testing.T, response *httptest.ResponseRecorder, path, value string) {
	t.Helper()
	if got := gjson.Get(response.Body.String(), path).String(); got != value {
		t.Errorf("%s is %s, want %s, in %s", path, got, value, response.Body)
	}
}

func TestBadInputNamesItsField(t *testing.T) {
	mock := start(t, func(c *config.Config) { c.MaxModelLen = 2000 })
	user := func(block string) string { return `"messages":[{"role":"user","content":[` + block + `]}]` }
	for members, opening := range map[string]string{
		`"messages":`:                                    "The body is not valid JSON",
		`"messages":[]`:                                  "messages:",
		`"messages":[7]`:                                 "messages.0.role:",
		`"messages":[{"role":"user"}]`:                   "messages.0.content:",
		hello + `,"max_tokens":null`:                     "max_tokens:",
		hello + `,"max_tokens":"5"`:                      "max_tokens:",
		hello + `,"max_tokens":2000`:                     "input length and `max_tokens` exceed context limit",
		hello + `,"temperature":1.5`:                     "temperature:",
		hello + `,"system":7`:                            "system:",
		hello + `,"tools":[{"name":"f"}]`:                "tools.0:",
		hello + `,"tool_choice":{"type":"any"}`:          "tool_choice:",
		hello + `,"thinking":{"type":"enabled"}`:         "thinking.budget_tokens:",
		user(`{"type":"image_url"}`):                     "messages.0.content.0.type:",
		user(`{"type":"text","text":""},{}`):             "messages.0.content.1.type:",
		user(`{"type":"image"}`):                         "messages.0.content.0.source:",
		user(`{"type":"tool_result","tool_use_id":"a"}`): "messages.0.content.0.tool_use_id:",
		user(`{"type":"text","text":"` + strings.Repeat("a b ", 2000) + `"}`): "prompt is too long",
	} {
		response := post(mock, route, members)
		want(t, response, "[type,error.type]", `["error","invalid_request_error"]`)
		message := gjson.Get(response.Body.String(), "error.message").Str
		if response.Code != http.StatusBadRequest || !strings.HasPrefix(message, opening) {
			t.Errorf("%.80s: got %d %q, want %q", members, response.Code, message, opening)
		}
	}
}

func TestTheKeyComesInEitherHeader(t *testing.T) {
	mock := start(t, func(c *config.Config) { c.APIKey = "key" })
	for _, path := range []string{route, route + "/count_tokens"} {
		want(t, post(mock, path, hello, "X-Api-Key", "key", "Anthropic-Version", "2023-06-01"), "error", "")
		want(t, post(mock, path, hello, "Authorization", "Bearer key"), "error", "")
		want(t, post(mock, path, hello, "X-Api-Key", "wrong", "Anthropic-Version", "2023-06-01"), "error.type", "authentication_error")
		want(t, post(mock, path, hello), "error.type", "authentication_error")
	}
}

func TestTheInputCountsAddUpToThePromptOfAChat(t *testing.T) {
	mock := start(t, func(c *config.Config) { c.PrefixCache = true })
	messages := `"messages":[{"role":"user","content":"` + strings.Repeat("one two ", 50) + `"}]`
	counts := func(members string) [3]int64 {
		usage := gjson.Get(post(mock, route, members).Body.String(), "usage")
		return [3]int64{usage.Get("input_tokens").Int(), usage.Get("cache_read_input_tokens").Int(), usage.Get("cache_creation_input_tokens").Int()}
	}
	first, second := counts(messages+`,"cache_control":{"type":"ephemeral"}`), counts(messages)
	chat := gjson.Get(post(mock, "/v1/chat/completions", messages).Body.String(), "usage")
	total, cached := chat.Get("prompt_tokens").Int(), chat.Get("prompt_tokens_details.cached_tokens").Int()
	if cached == 0 || first != [3]int64{total - cached, 0, cached} || second != [3]int64{total - cached, cached, 0} {
		t.Errorf("got %v and then %v, where a chat has %s", first, second, chat)
	}
	want(t, post(mock, route+"/count_tokens", messages), "input_tokens", chat.Get("prompt_tokens").Raw)
}

func TestTheOrderOfEvents(t *testing.T) {
	mock := start(t, func(*config.Config) {})
	var seen []string
	for line := range strings.Lines(post(mock, route, hello+","+tools+`,"max_tokens":500,"stream":true,"thinking":{"type":"adaptive"}`).Body.String()) {
		if data, isData := strings.CutPrefix(line, "data: "); isData {
			seen = append(seen, gjson.Get(data, "[type,index,content_block.type,delta.type,delta.stop_reason]").Raw)
		}
	}
	order := []string{
		`["message_start"]`, `["ping"]`,
		`["content_block_start",0,"thinking"]`, `["content_block_delta",0,"thinking_delta"]`, `["content_block_delta",0,"signature_delta"]`, `["content_block_stop",0]`,
		`["content_block_start",1,"tool_use"]`, `["content_block_delta",1,"input_json_delta"]`, `["content_block_stop",1]`,
		`["message_delta","tool_use"]`, `["message_stop"]`,
	}
	if seen = slices.Compact(seen); !slices.Equal(seen, order) {
		t.Errorf("got %v", seen)
	}
}

func TestACallThatTheLimitCutsHasAnEmptyInputAndNoHash(t *testing.T) {
	response := post(start(t, func(*config.Config) {}), route, hello+","+tools+`,"max_tokens":2`, "X-Inferpace", "events=true")
	want(t, response, "[stop_reason,content.0.input,usage.output_tokens]", `["max_tokens",{},2]`)
	want(t, response, "inferpace.text_hash", "")
}

func TestAFullQueueIsOverloaded(t *testing.T) {
	mock := start(t, func(c *config.Config) { c.MaxNumSeqs, c.MaxQueue = 1, new(0) })
	running, err := http.Post(mock.URL()+route, "application/json", strings.NewReader(`{"model":"mock","max_tokens":500,"stream":true,"inferpace":"tps=1 ttft=1ms",`+hello+`}`))
	if err != nil {
		t.Fatal(err)
	}
	defer running.Body.Close()
	response := post(mock, route, hello+`,"stream":true`)
	want(t, response, "error.type", "overloaded_error")
	if response.Code != 529 {
		t.Errorf("the status is %d", response.Code)
	}
}
