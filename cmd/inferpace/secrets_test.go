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
)

// plantedSecret has signs that encoders escape, between runs of letters that none does. A leak in any spelling shows one of those.
type plantedSecret struct {
	text string
	runs []string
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
	(&app{stdin: strings.NewReader(""), stdout: &stdout, stderr: &stderr}).run(t.Context(), args)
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
