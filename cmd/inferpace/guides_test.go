//go:build unix

package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// guideStandIns take the place of the programs that need a GPU, Python or Docker.
const guideStandIns = `#!/bin/sh
case "${0##*/} $*" in
"vllm serve --help"*) echo --port ;;
"vllm serve "*) shift 2; exec inferpace serve "$@" ;;
"vllm-router "*|"python -m sglang_router"*) until [ "$1" = --port ]; do shift; done; exec hash-router -port "$2" $(printf '%s\n' "$@" | grep ^http) ;;
docker*) ;;
*) exec inferpace bench --requests 2 --output-tokens 2 ;;
esac
`

// TestGuides runs the commands of each guide and example in a shell.
func TestGuides(t *testing.T) {
	t.Parallel()
	guides, _ := filepath.Glob("../../docs/guides/*.md")
	if len(guides) == 0 {
		t.Fatal("no guides found")
	}
	for _, guide := range guides {
		t.Run(filepath.Base(guide), func(t *testing.T) {
			script := strings.Join(extract(t, guide, "(?s)```sh\n(.*?)```"), "")
			if !strings.Contains(script, "inferpace serve") && strings.Contains(script, ":8000") {
				script = "inferpace serve &\ninferpace send --url localhost:8000 --ready-timeout 1m\n" + script
			}
			runGuide(t, script)
		})
	}
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	t.Run("compose.yaml", func(t *testing.T) {
		commands := extract(t, "../../examples/compose.yaml", `command: (?:>-)?(.*(?:\n {6}.*)*)`)
		runGuide(t, fmt.Sprintf("inferpace %s &\ninferpace %s", commands[0], oneLine(commands[1])))
	})
	t.Run("github-actions.yaml", func(t *testing.T) {
		steps := extract(t, "../../examples/github-actions.yaml", `run: (?:>-)?(.*(?:\n {10}.*)*)`)
		runGuide(t, fmt.Sprintf("GITHUB_STEP_SUMMARY=step.md\n%s\n%s\ntest -s step.md", oneLine(steps[1]), steps[2]))
	})
}

func extract(t *testing.T, file, pattern string) (found []string) {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("%s has no commands", file)
	}
	return found
}

// runGuide moves the server to a free port, where it also stands in for the gateway.
func runGuide(t *testing.T, script string) {
	t.Parallel()
	dir := t.TempDir()
	for _, name := range []string{"vllm", "aiperf", "guidellm", "docker", "vllm-router", "python"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(guideStandIns), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().(*net.TCPAddr)
	listener.Close()

	for _, change := range [][2]string{
		{`\w+:80[08]0`, address.String()}, {`inferpace +serve`, fmt.Sprint("$0 --port ", address.Port)},
		// Loads shrink, and limits on time widen so that a busy machine passes.
		{`--tps \d+`, "--tps 20000"}, {`--ttft \w+`, "--ttft 1ms"}, {`--requests \d+`, "--requests 4"}, {`--duration \w+`, "--duration 100ms"},
		{`(--vary \w+=\w+,\w+)\S*`, "$1"}, {`tps=\d+`, "tps=20000"}, {`--preset \S+`, ""},
		{`--values 1,8,64`, "--values 1"}, {`--values 20\.\.80`, "--values 80..81"},
		{`inferpace calibrate`, "INFERPACE_DURATION=50ms $0"}, {`(<|--min-difference )\d+ms`, "${1}600s"},
	} {
		script = regexp.MustCompile(change[0]).ReplaceAllString(script, change[1])
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-exc", "trap '[ -z \"$!\" ] || kill $!' EXIT\n"+script)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + dir + ":" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0",
		"INFERPACE_TPS=20000", "INFERPACE_MAX_CONCURRENCY=1", "INFERPACE_MAX_INPUT_TOKENS=128",
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
