package rerankapi_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

func start(t *testing.T) *mockserver.Server {
	return mockserver.StartTest(t, func(c *config.Config) { c.TPS, c.MaxChoices, c.MaxModelLen = 5000, 3, 64 })
}

func post(mock http.Handler, path, body string) (int, gjson.Result) {
	reply := httptest.NewRecorder()
	mock.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
	return reply.Code, gjson.Parse(reply.Body.String())
}

func TestReplies(t *testing.T) {
	mock := start(t)
	const fish = `{"query":"cod","documents":["stone","Cod","one big old cod"]`
	for _, c := range []struct{ path, body, pick, want string }{
		{"/rerank", fish + `}`, "results.#.index", "[1,2,0]"},
		{"/v1/rerank", fish + `}`, "results.#.relevance_score", "[1,0.5,0]"},
		{"/v2/rerank", fish + `,"top_n":1}`, "results.#.document.text", `["Cod"]`},
		{"/rerank", fish + `,"top_n":9,"return_documents":false}`, "results.2", `{"index":0,"relevance_score":0}`},
		// Each pair counts the query, a line break and its document.
		{"/rerank", `{"query":"a","documents":["b","b b"]}`, "usage", `{"prompt_tokens":7,"total_tokens":7}`},
		{"/rerank", fish + `,"inferpace":"ttft=5ms"}`, "inferpace.expected.e2e_ms", "5"},
		{"/score", `{"queries":"a","items":["b","a"]}`, "data.#.score", "[0,1]"},
		{"/v1/score", `{"text_1":["a","b"],"text_2":["a","b"]}`, "data.#.score", "[1,1]"},
		{"/v1/score", `{"data_1":"a","data_2":"a"}`, "data", `[{"object":"score","index":0,"score":1}]`},
	} {
		status, got := post(mock, c.path, c.body)
		if status != http.StatusOK || !gjson.Valid(got.Raw) || got.Get(c.pick).Raw != c.want {
			t.Errorf("%s %s: got %d %s, want %s to be %s", c.path, c.body, status, got, c.pick, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	mock := start(t)
	for _, c := range []struct {
		path, body string
		status     int
		words      string
	}{
		{"/rerank", `{`, 400, "not valid JSON"},
		{"/rerank", `{"documents":["a"]}`, 400, "`query` is required"},
		{"/rerank", `{"query":["a"],"documents":["a"]}`, 400, "`query` must be a string"},
		{"/v2/rerank", `{"query":"a","documents":[]}`, 400, "at least one"},
		{"/rerank", `{"query":"a","documents":["a",null]}`, 400, "list of strings"},
		{"/rerank", `{"query":"a","documents":"a","top_n":-1}`, 400, "top_n"},
		{"/rerank", `{"query":"a","documents":["a","b","c","d"]}`, 400, "--max-choices"},
		{"/rerank", `{"query":"a","documents":"` + strings.Repeat("a ", 99) + `"}`, 400, "maximum context length"},
		{"/rerank", `{"query":"a","documents":"a","inferpace":"fault=status"}`, 503, ""},
		{"/score", `{"text_1":"a"}`, 400, "`documents` is required"},
		{"/score", `{"text_1":["a","b"],"text_2":["a"]}`, 400, "1:1, 1:N or N:N"},
	} {
		status, got := post(mock, c.path, c.body)
		message := got.Get("error.message")
		if status != c.status || !message.Exists() || !strings.Contains(message.Str, c.words) {
			t.Errorf("%s %s: got %d %s, want %d and %q", c.path, c.body, status, got, c.status, c.words)
		}
	}
}
