package main

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	// A script mostly waits on the real clock, so more run at once than there are cores. A -parallel flag still wins.
	if err := flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0))); err != nil {
		panic(err)
	}
	testscript.Main(m, map[string]func(){"inferpace": main, "echo-server": echoServer, "hash-router": hashRouter})
}

// TestScripts runs testdata/script. Beside testscript's own commands, a script has:
//
//	mock [flags]          start `inferpace serve` on a free port and set $URL and $PORT; it stops with the script
//	exits CODE program…   run a program and check its exit code
//	awaits FILE REGEXP    wait until a file matches
//
// $TESTDATA is the project's testdata folder.
func TestScripts(t *testing.T) {
	testdata, err := filepath.Abs("../../testdata")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join(testdata, "script"),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("TESTDATA", testdata)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"mock": startMock, "exits": expectExit, "awaits": awaitText},
	})
}

func startMock(ts *testscript.TestScript, _ bool, args []string) {
	cmd := exec.Command("inferpace", append([]string{"serve", "--port", "0"}, args...)...)
	cmd.Dir = ts.MkAbs(".")
	cmd.Env = []string{"LOG_PERFORMANCE_METRICS=" + ts.Getenv("LOG_PERFORMANCE_METRICS")}
	output, err := os.Create(ts.MkAbs("mock.log"))
	ts.Check(err)
	defer output.Close()
	cmd.Stdout, cmd.Stderr = output, output
	ts.Check(cmd.Start())
	ts.Defer(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	match := await(ts, "mock.log", `(?m)^listening on (\S+:(\d+))\n`)
	ts.Setenv("URL", match[1])
	ts.Setenv("PORT", match[2])
}

func awaitText(ts *testscript.TestScript, _ bool, args []string) { await(ts, args[0], args[1]) }

func await(ts *testscript.TestScript, file, pattern string) []string {
	wanted := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		text, _ := os.ReadFile(ts.MkAbs(file))
		if match := wanted.FindStringSubmatch(string(text)); match != nil {
			return match
		} else if time.Now().After(deadline) {
			ts.Fatalf("%s never matched %s:\n%s", file, pattern, text)
		}
	}
}

func expectExit(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}
