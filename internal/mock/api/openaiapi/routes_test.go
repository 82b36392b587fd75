package openaiapi_test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"math"
	"net/http"
	"testing"
	"time"

	"github.com/inferpace/inferpace/mockserver/config"
)

func TestEmbeddings(t *testing.T) {
	c := connect(t)
	const input = `"input": ["the red fox runs", "the red fox sleeps", "interest rates fell"]`
	floats := c.post("/v1/embeddings", input)
	floats.expect("data.#.index", "[0,1,2]", "data.0.embedding.#", "1536", "usage.prompt_tokens", "11")
	vectors := floats.Get("data.#.embedding").Array()
	similarity := func(a, b int) (sum float64) {
		other := vectors[b].Array()
		for i, component := range vectors[a].Array() {
			sum += component.Num * other[i].Num
		}
		return sum
	}
	if same, near, far := similarity(0, 0), similarity(0, 1), similarity(0, 2); math.Abs(same-1) > 1e-5 || near < 0.5 || far > 0.2 {
		t.Errorf("the similarities are %v to itself, %v to a like text and %v to another", same, near, far)
	}

	packed, _ := base64.StdEncoding.DecodeString(c.post("/v1/embeddings", input, `"encoding_format": "base64"`).Get("data.1.embedding").Str)
	unpacked := make([]float32, 1536)
	if err := binary.Read(bytes.NewReader(packed), binary.LittleEndian, unpacked); err != nil || unpacked[9] != float32(vectors[1].Get("9").Num) {
		t.Errorf("base64 gives %v, %v, and floats give %v", unpacked[9], err, vectors[1].Get("9"))
	}
	c.post("/v1/embeddings", `"input": [1, 2], "dimensions": 1`).expect("data.#", "1", "data.0.embedding.#", "1")
}

func TestModels(t *testing.T) {
	c := connect(t, func(c *config.Config) { c.Name, c.LoRAs, c.MaxModelLen = "org/base", []string{"tuned"}, 4096 })
	c.send(http.MethodGet, "/v1/models", "").expect(
		"data.#.id", `["org/base","tuned"]`, "data.#.parent", `[null,"org/base"]`, "data.0.root", `"org/base"`, "data.0.max_model_len", "4096")
	c.send(http.MethodGet, "/v1/models/org%2Fbase", "").expect("id", `"org/base"`)
	c.send(http.MethodGet, "/v1/models/other", "").expect("error.code", "404")
	c.post(chatRoute, hello, `"model": "tuned"`).expect("model", `"tuned"`)
}

func TestTokenize(t *testing.T) {
	c := connect(t)
	c.post("/tokenize", `"prompt": "Hello world", "return_token_strs": true`).expect(
		"count", "2", "tokens", "[9906,1917]", "token_strs", `["Hello"," world"]`, "max_model_len", "131072")
	c.post("/tokenize", `"prompt": "", "return_token_strs": true`).expect("count", "0", "tokens", "[]", "token_strs", "[]")
	c.post("/detokenize", `"tokens": [9906, 1917]`).expect("prompt", `"Hello world"`)
}

func TestOnlyRoutesUnderV1NeedTheKey(t *testing.T) {
	c := connect(t, func(c *config.Config) { c.APIKey = "secret" })
	const body = `{` + hello + `, "prompt": "a", "input": "a", "tokens": [1]}`
	for method, routes := range map[string][]string{
		http.MethodGet:  {"/v1/models", "/v1/models/mock", "/health", "/ping", "/version", "/load"},
		http.MethodPost: {chatRoute, textRoute, responsesRoute, "/v1/embeddings", "/ping", "/tokenize", "/detokenize", "/reset_mm_cache"},
	} {
		for _, route := range routes {
			want := http.StatusOK
			if route[:4] == "/v1/" {
				want = http.StatusUnauthorized
			}
			without, with := c.send(method, route, body), c.send(method, route, body, "Authorization", "Bearer secret")
			if without.status != want || with.status != http.StatusOK {
				t.Errorf("%s: %d without the key and %d with it", route, without.status, with.status)
			}
		}
	}
}

func TestHealthWaitsForTheModel(t *testing.T) {
	c := connect(t, func(c *config.Config) { c.StartupDelay = time.Hour })
	if got := c.send(http.MethodGet, "/health", ""); got.status != http.StatusServiceUnavailable {
		t.Errorf("got %d", got.status)
	}
	c.post(chatRoute, hello).expect("error.code", "503")
}
