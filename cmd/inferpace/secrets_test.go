package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/inferpace/inferpace/internal/wire/apis"
)

// plantedSecret has signs that encoders escape, between runs of letters that none does. A leak in any spelling shows one of those.
type plantedSecret struct {
	text string
	runs []string
	// environ holds the variables that the command is given.
	environ map[string]string
}

func newPlantedSecret(r *rand.Rand) plantedSecret {
	const letters, signs = "abcdefghijklmnopqrstuvwxyz", "+=&<~!*"
	var s plantedSecret
	for _, sign := range []string{"/", string(signs[r.IntN(len(signs))]), ""} {
		run := make([]byte, 8)
		for i := range run {
			run[i] = letters[r.IntN(len(letters))]
		}
		s.runs = append(s.runs, string(run))
		s.text += string(run) + sign
	}
	return s
}

// echo is the secret as several servers would repeat it.
func (s plantedSecret) echo() string {
	quoted, _ := json.Marshal(s.text)
	return strings.Join([]string{
		strings.ReplaceAll(s.text, "/", `\/`), s.inBase64(), strings.ToLower(url.QueryEscape(s.text)), string(quoted),
		html.EscapeString(s.text), strings.ReplaceAll(s.text, "/", `\\u002F`), strings.ToUpper(s.text), s.text,
	}, " ")
}

func (s plantedSecret) inBase64() string { return base64.StdEncoding.EncodeToString([]byte(s.text)) }

// maskedEcho is a reply or a refusal of the server's, as opposed to a line of its log.
var maskedEcho = regexp.MustCompile(`(?m)(^|"|Forbidden: )echoed REDACTED`)

// search runs a command that writes under dir, and looks for the secret in every file and both outputs.
func (s plantedSecret) search(t *testing.T, dir string, args ...string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	(&app{stdin: strings.NewReader(""), stdout: &stdout, stderr: &stderr, environ: s.environ}).run(t.Context(), args)
	written := map[string]string{"stdout": stdout.String(), "stderr": stderr.String()}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		written[path] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	if !maskedEcho.MatchString(stdout.String() + stderr.String()) {
		t.Errorf("%q shows no echo, so nothing was tested:\n%s%s", args, &stdout, &stderr)
	}
	for name, text := range written {
		for _, part := range append(s.runs, s.inBase64()[:16]) {
			if strings.Contains(strings.ToLower(text), strings.ToLower(part)) {
				t.Fatalf("%q wrote the secret to %s", args, name)
			}
		}
	}
}

// echoHandler repeats a text, by turns in a refusal and in a stream of small pieces.
func echoHandler(text string) http.Handler {
	var requests atomic.Int32
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Request-Id", text)
		w.Header().Set("Server", text)
		if r.URL.Path == "/health" {
			return
		}
		if r.Method != http.MethodPost || requests.Add(1)%2 == 1 {
			http.Error(w, text, http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for piece := range slices.Chunk([]byte(text), 5) {
			fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":%q}}]}`+"\n\n", piece)
		}
		fmt.Fprintf(w, `data: {"id":%q,"choices":[{"delta":{},"finish_reason":%[1]q}]}`+"\n\ndata: [DONE]\n\n", text)
	})
}

// echoServer is a backend that repeats a file's text, in its log and in its replies.
func echoServer() {
	text, err := os.ReadFile(os.Args[1])
	if err == nil {
		fmt.Println(string(text))
		err = http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), echoHandler(string(text)))
	}
	fmt.Println(err)
}

func TestNoSecretOfTheTestersIsWrittenOut(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, place := range [][]string{
		{"--api-key", "{secret}"},
		{"--header", "Authorization: Bearer {secret}"},
		{"--header", "Cookie: a=1; id={secret}"},
		{"--header", "X-Team: {secret}"},
		{"--url", "http://me:{escaped}@{address}"},
		{"--url", "http://{address}?code={escaped}"},
		{"--proxy", "http://me:{escaped}@{address}"},
		{"--metrics-url", "http://{address}/metrics?k={escaped}"},
		{"--extra-body", `{"jwt":"{secret}"}`},
		{"--extra-body", `{"a":[{"passphrase":"{secret}"}]}`},
		{"--extra-body", `{"credentials":{"value":"{secret}"}}`},
		{"--extra-body", `{"callback":"http://{address}/?sig={escaped}"}`},
	} {
		secret := newPlantedSecret(r)
		t.Run(place[0], func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(echoHandler("echoed " + secret.echo()))
			defer server.Close()
			address := server.Listener.Addr().String()
			value := strings.NewReplacer("{secret}", secret.text, "{escaped}", url.QueryEscape(secret.text), "{address}", address).Replace(place[1])
			args := []string{place[0], value, "--model", "m"}
			if place[0] != "--url" {
				args = append(args, "--url", address)
			}
			dir := t.TempDir()
			secret.search(t, dir, append([]string{"bench", "--requests", "2", "--warmup", "0", "--out", dir}, args...)...)
			if place[0] == "--metrics-url" {
				return // send has no such flag
			}
			for _, format := range []string{"text", "text", "json", "json"} {
				secret.search(t, t.TempDir(), append([]string{"send", "--output-format", format}, args...)...)
			}
		})
	}
}

func TestNoSecretIsWrittenOutOnAnyAPI(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, api := range apis.ServedBy("mock") {
		secret := newPlantedSecret(r)
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewUnstartedServer(refusingHandler("echoed " + secret.echo()))
			server.Config.Protocols = new(http.Protocols)
			server.Config.Protocols.SetHTTP1(true)
			server.Config.Protocols.SetUnencryptedHTTP2(true)
			server.Start()
			defer server.Close()
			args := []string{"--api", api, "--url", server.URL, "--model", "m", "--api-key", secret.text}
			dir := t.TempDir()
			secret.search(t, dir, append([]string{"bench", "--requests", "2", "--warmup", "0", "--out", dir}, args...)...)
			if apis.Traits(api).NoOutput {
				return // send refuses an API that makes no text
			}
			secret.search(t, t.TempDir(), append([]string{"send"}, args...)...)
		})
	}
}

// refusingHandler repeats a text in every refusal of a request to generate, over HTTP or gRPC.
func refusingHandler(text string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method != http.MethodPost:
			http.NotFound(w, r)
		case strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc"):
			w.Header().Set("Content-Type", "application/grpc")
			w.Header().Set("Grpc-Status", "7")
			w.Header().Set("Grpc-Message", url.PathEscape("Forbidden: "+text))
		default:
			http.Error(w, text, http.StatusForbidden)
		}
	})
}

// A gateway may hold the secrets of the servers behind it, so any server can echo any of them.
func TestNoSecretOfAnotherServerIsWrittenOut(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for _, flag := range []string{"--url", "--baseline-url", "--replica-url"} {
		secret := newPlantedSecret(r)
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			front := httptest.NewServer(echoHandler("echoed " + secret.echo()))
			defer front.Close()
			other := httptest.NewServer(echoHandler("echoed " + secret.echo()))
			defer other.Close()
			dir := t.TempDir()
			secret.search(t, dir, "bench", "--model", "m", "--requests", "4", "--warmup", "0", "--out", dir,
				"--url", front.URL, flag, other.URL+"?key="+url.QueryEscape(secret.text))
		})
	}
}

func TestNoSecretFromAFileOrAVariableIsWrittenOut(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	for _, place := range []struct{ variable, value string }{
		{"", "api_key: '{secret}'"},
		{"", `extra_body: '{"jwt":"{secret}"}'`},
		{"INFERPACE_API_KEY", "{secret}"},
		{"OPENAI_API_KEY", "{secret}"},
		{"INFERPACE_EXTRA_BODY", `{"passphrase":"{secret}"}`},
	} {
		secret := newPlantedSecret(r)
		t.Run(place.variable+place.value, func(t *testing.T) {
			server := httptest.NewServer(echoHandler("echoed " + secret.echo()))
			defer server.Close()
			config := "model: m\n"
			value := strings.ReplaceAll(place.value, "{secret}", secret.text)
			if place.variable == "" {
				config += value
			} else {
				t.Setenv(place.variable, value)
				secret.environ = map[string]string{place.variable: value}
			}
			path := filepath.Join(t.TempDir(), "plan.yaml")
			if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
				t.Fatal(err)
			}
			dir := t.TempDir()
			secret.search(t, dir, "bench", "--config", path, "--url", server.URL, "--requests", "2", "--warmup", "0", "--out", dir)
		})
	}
}

func TestNoSecretOfAGatewaysIsWrittenOut(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs sh")
	}
	secret := newPlantedSecret(rand.New(rand.NewPCG(11, 12)))
	echo := filepath.Join(t.TempDir(), "echo")
	if err := os.WriteFile(echo, []byte("echoed "+secret.echo()), 0o600); err != nil {
		t.Fatal(err)
	}
	replica := httptest.NewServer(echoHandler("echoed " + secret.echo()))
	defer replica.Close()
	inURL := replica.URL + "?key=" + url.QueryEscape(secret.text)
	gateway := fmt.Sprintf(`sh -c 'PORT=$1 exec echo-server "$0"' '%s' {port} {workers}`, echo)
	for _, args := range [][]string{
		{"--gateway", gateway + " --api-key '" + secret.text + "'", "--replica-url", replica.URL},
		{"--gateway", gateway, "--replica-url", inURL},
	} {
		dir := t.TempDir()
		secret.search(t, dir, append([]string{"bench", "--model", "m", "--requests", "2", "--warmup", "0", "--out", dir}, args...)...)
	}
}

func TestNoSecretOfABackendsIsWrittenOut(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs sh")
	}
	r := rand.New(rand.NewPCG(3, 4))
	for _, place := range []struct{ inScript, argument string }{
		{inScript: "true --api-key '{secret}';"},
		{inScript: "export MY_JWT='{secret}';"},
		{argument: "--hf-token={secret}"},
		{argument: `{"store":{"passphrase":"{secret}"}}`},
	} {
		secret := newPlantedSecret(r)
		t.Run(place.inScript+place.argument, func(t *testing.T) {
			t.Parallel()
			echo := filepath.Join(t.TempDir(), "echo")
			if err := os.WriteFile(echo, []byte("echoed "+secret.echo()), 0o600); err != nil {
				t.Fatal(err)
			}
			plant := strings.NewReplacer("{secret}", secret.text).Replace
			script := plant(place.inScript) + ` exec echo-server "$0"`
			dir := t.TempDir()
			secret.search(t, dir, "bench", "exec", "--model", "m", "--requests", "2", "--warmup", "0", "--out", dir,
				"--", "sh", "-c", script, echo, plant(place.argument))
		})
	}
}

func TestMaskingDoesNotChangeWhatIsSent(t *testing.T) {
	var sentBack atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if bytes.Contains(body, []byte("on research today")) {
			sentBack.Store(true)
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"on research today"},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
	}))
	defer server.Close()
	var output bytes.Buffer
	(&app{stdout: io.Discard, stderr: &output}).run(t.Context(), []string{
		"bench", "--url", server.URL, "--model", "m", "--requests", "1", "--turns", "2", "--header", "X-Team: research", "--out", t.TempDir(),
	})
	if !sentBack.Load() {
		t.Errorf("the second turn did not carry the first reply as it came:\n%s", &output)
	}
}
