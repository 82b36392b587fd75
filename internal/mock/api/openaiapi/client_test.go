package openaiapi_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tmaxmax/go-sse"

	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

const (
	chatRoute      = "/v1/chat/completions"
	textRoute      = "/v1/completions"
	responsesRoute = "/v1/responses"
	hello          = `"messages": [{"role": "user", "content": "Hello"}]`
	withUsage      = `"stream": true, "stream_options": {"include_usage": true}`
	twoTools       = `"tools": [
		{"type": "function", "function": {"name": "weather", "parameters": {"properties": {"days": {"const": 3}}}}},
		{"type": "function", "function": {"name": "clock"}}]`
)

// client talks to a fast mock.
type client struct {
	t   *testing.T
	url string
}

func connect(t *testing.T, changes ...func(*config.Config)) client {
	t.Helper()
	fast := func(c *config.Config) { c.TPS = 50_000 }
	return client{t, mockserver.StartTest(t, append([]func(*config.Config){fast}, changes...)...).URL()}
}

func inDialect(name string) func(*config.Config) { return func(c *config.Config) { c.Dialect = name } }

// answer is a response, whose JSON is the body's unless that is a stream.
type answer struct {
	gjson.Result
	t      *testing.T
	status int
	header http.Header
	body   string
}

// post sends a JSON object with the given members.
func (c client) post(route string, members ...string) answer {
	c.t.Helper()
	return c.send(http.MethodPost, route, "{"+strings.Join(members, ", ")+"}")
}

// send takes headers as pairs of name and value.
func (c client) send(method, route, body string, headers ...string) answer {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+route, strings.NewReader(body))
	if err != nil {
		c.t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	received, err := io.ReadAll(response.Body)
	if err != nil {
		c.t.Fatal(err)
	}
	a := answer{t: c.t, status: response.StatusCode, header: response.Header, body: string(received)}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		a.Result = eventList(c.t, a.body)
	} else if a.Result = gjson.Parse(a.body); a.body != "" && !gjson.Valid(a.body) {
		c.t.Fatalf("not JSON: %s", a.body)
	}
	return a
}

// eventList turns a stream into a JSON list of its events, in which [DONE] is the string "DONE".
func eventList(t *testing.T, stream string) gjson.Result {
	t.Helper()
	var events []string
	for event, err := range sse.Read(strings.NewReader(stream), &sse.ReadConfig{MaxEventSize: len(stream) + 1}) {
		if event.Data == "[DONE]" {
			event.Data = `"DONE"`
		}
		if err != nil || !gjson.Valid(event.Data) || event.Type != gjson.Get(event.Data, "type").Str {
			t.Fatalf("bad event %+v: %v", event, err)
		}
		events = append(events, event.Data)
	}
	return gjson.Parse("[" + strings.Join(events, ",") + "]")
}

// expect checks the JSON at each path, given as pairs of path and JSON. An absent value is "".
func (a answer) expect(pairs ...string) {
	a.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := a.Get(pairs[i]).Raw; got != pairs[i+1] {
			a.t.Errorf("%s is %s, want %s, in:\n%.1500s", pairs[i], got, pairs[i+1], a.body)
		}
	}
}

// joined is the strings at a path, one after another.
func (a answer) joined(path string) string {
	var text strings.Builder
	for _, piece := range a.Get(path).Array() {
		text.WriteString(piece.Str)
	}
	return text.String()
}
