//go:build unix

package launch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// installPlugin writes a shell script as a plugin, and puts it first on PATH.
func installPlugin(t *testing.T, name, script string) string {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, pluginPrefix+name)
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+string(filepath.ListSeparator)+os.Getenv("PATH"))
	return path
}

func TestAPluginReadsTheRequestAndIsObeyed(t *testing.T) {
	t.Setenv("SERVER", installed(t, "server"))
	path := installPlugin(t, "acme", `port=$(tee "$0.in" | sed 's/.*"port":\([0-9]*\).*/\1/')
		printf '{"command":["%s"],"env":{"PORT":"%s"},"url":"http://127.0.0.1:%s","api":"cog","later":1}' "$SERVER" $port $port`)
	b, err := Find("acme")
	if err != nil {
		t.Fatal(err)
	}
	server := mustStart(t, b, Options{Model: "m"})
	request, _ := os.ReadFile(path + ".in")
	port := strings.TrimPrefix(server.URL, "http://127.0.0.1:")
	if want := `{"protocol":1,"model":"m","api":"openai-chat","port":` + port + `,"args":[]}` + "\n"; string(request) != want {
		t.Errorf("the plugin read %s, want %s", request, want)
	}
	if server.API != "cog" || server.Info.Name != "acme" {
		t.Errorf("got %+v", server)
	}
}

func TestABrokenPluginIsExplained(t *testing.T) {
	for script, want := range map[string]string{
		`echo 'no licence' >&2; exit 7`:           "failed (exit status 7): no licence",
		`true`:                                    "printed no plan",
		`printf 'hello\033[2J\n{}'`:               `but began with: hello\x1b[2J`,
		`echo '{"command":"a b"}'`:                `a string in "command"`,
		`echo '{"url":"http://127.0.0.1:1"}'`:     `"command" must list`,
		`echo '{"command":["a"],"url":"a:1"}'`:    `"url" must look like`,
		`echo '{"command":["a"]}{"command":[]}'`:  "one JSON object",
		`head -c 3000000 /dev/zero | tr '\0' '['`: "one JSON object",
	} {
		path := installPlugin(t, "broken", script)
		_, err := Start(t.Context(), plugin{name: "broken", path: path, timeout: time.Minute}, Options{})
		wantError(t, err, "broken", want)
	}
}

func TestAPluginThatHangsIsKilled(t *testing.T) {
	processes := newCensus(t)
	t.Setenv("PIDS", string(processes))
	path := installPlugin(t, "slow", `sleep 300 & echo $! $$ >"$PIDS"; wait`)
	_, err := Start(t.Context(), plugin{name: "slow", path: path, timeout: 200 * time.Millisecond}, Options{})
	wantError(t, err, "did not finish within 200ms")
	eventually(t, "the plugin has gone", func() bool { return len(processes.running()) == 0 })
}

func TestANameCannotBeAPath(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Mkdir(pluginPrefix+"x", 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile("program", nil, 0o700); err != nil {
		t.Fatal(err)
	}
	_, err := Find("x/../program")
	wantError(t, err, "must be one of mock, vllm")
	_, err = Find("llama.cpp")
	wantError(t, err, "did you mean llamacpp?")
}

func FuzzPlan(f *testing.F) {
	f.Add(`{"command":["a"],"url":"https://[::1]/v1","ready_url":"http://h:1/x","env":{"A":"b"}}`)
	f.Fuzz(func(t *testing.T, output string) {
		plan, err := parsePlan([]byte(output))
		if err != nil || checkPlan(plan) != nil {
			return
		}
		for _, at := range addressesOf(plan) {
			if at.host == "" {
				t.Errorf("%s passed without a host", output)
			}
		}
	})
}
