//go:build unix

package launch

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/inferpace/inferpace/loadtest/backend"
)

// TestMain lets the test binary stand in for servers, by the name that it is run under.
func TestMain(m *testing.M) {
	switch name := filepath.Base(os.Args[0]); name {
	case "server", "inferpace", "vllm", "python3", "tritonserver", "llama-server":
		standIn(newCommandLine(os.Args[1:]))
	case "tester":
		standInTester()
	default:
		os.Setenv("GORACE", "atexit_sleep_ms=0")
		os.Exit(m.Run())
	}
}

// standIn is a server whose flags choose how it misbehaves. It lists its processes in the file $PIDS.
func standIn(line *commandLine) {
	if line.has("--help", "--version", "-c") {
		fmt.Println(os.Getenv("HELP") + "\nversion: 1.2")
		return
	}
	if line.has("--stubborn") {
		signal.Ignore(syscall.SIGTERM)
	} else {
		terminated := make(chan os.Signal, 1)
		signal.Notify(terminated, syscall.SIGTERM)
		go func() {
			<-terminated
			fmt.Print("goodbye")
			os.Exit(0)
		}()
	}
	notePID(os.Getpid())
	if line.has("--workers") {
		startWorker(&syscall.SysProcAttr{})
		startWorker(&syscall.SysProcAttr{Setsid: canFindEscaped})
	}
	fmt.Printf("\x1b[32margs\x1b[0m: %q\n", line.args)
	for name := range strings.FieldsSeq(os.Getenv("SHOW")) {
		fmt.Printf("%s is %q\n", name, os.Getenv(name))
	}
	if line.has("--die") {
		fmt.Fprint(os.Stderr, "loading 1%\rloading 99%\r\nout of memory")
		os.Exit(3)
	}
	if !line.has("--deaf") {
		serveStandIn(line)
	}
	time.Sleep(5 * time.Minute)
}

func serveStandIn(line *commandLine) {
	ports := []string{os.Getenv("PORT")}
	for _, flag := range []string{"--port", "--http-port", "--grpc-port"} {
		port, _ := line.value(flag)
		ports = append(ports, port)
	}
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/crash":
			fmt.Println("CUDA error")
			os.Exit(4)
		case line.has("--loading"):
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			fmt.Fprint(w, `{"version":"1.2","cog_version":"1.2"}`)
		}
	})
	for _, port := range slices.Compact(slices.DeleteFunc(ports, func(port string) bool { return port == "" })) {
		go func() { fmt.Println(http.ListenAndServe(net.JoinHostPort(loopback, port), handler)) }()
	}
}

// startWorker starts a child that ignores SIGTERM.
func startWorker(attributes *syscall.SysProcAttr) {
	worker := exec.Command("/bin/sh", "-c", "trap '' TERM; echo; exec /bin/sleep 300")
	worker.SysProcAttr = attributes
	out, _ := worker.StdoutPipe()
	if err := worker.Start(); err != nil {
		panic(err)
	}
	notePID(worker.Process.Pid)
	_, _ = out.Read(make([]byte, 1))
}

func notePID(pid int) {
	if file, err := os.OpenFile(os.Getenv("PIDS"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintln(file, pid)
		file.Close()
	}
}

// standInTester starts a stubborn server, and waits to be killed.
func standInTester() {
	plan := planFunc(func(req backend.Request) backend.Plan {
		plan, _ := planExec(context.Background(), req)
		plan.StopCommand = []string{"touch", os.Getenv("PIDS") + " $(stopped)"}
		return plan
	})
	_, err := Start(context.Background(), plan, Options{Args: os.Args[1:]})
	fmt.Println(err)
	time.Sleep(5 * time.Minute)
}

// planFunc is a backend as a Go program would write one.
type planFunc func(backend.Request) backend.Plan

func (planFunc) Name() string { return "custom" }

func (f planFunc) Plan(_ context.Context, req backend.Request) (backend.Plan, error) {
	return f(req), nil
}

// installed returns the path of the test binary under another name, in a folder of its own.
func installed(t *testing.T, name string) string {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), name)
	if err := os.Symlink(self, path); err != nil {
		t.Fatal(err)
	}
	return path
}

// census is the file in which stand-ins list their processes.
type census string

func newCensus(t *testing.T) census { return census(filepath.Join(t.TempDir(), "pids")) }

func (c census) env() map[string]string { return map[string]string{"PIDS": string(c)} }

func (c census) pids() (pids []int) {
	content, _ := os.ReadFile(string(c))
	for field := range strings.FieldsSeq(string(content)) {
		pid, _ := strconv.Atoi(field)
		pids = append(pids, pid)
	}
	return pids
}

func (c census) running() []int {
	return slices.DeleteFunc(c.pids(), func(pid int) bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
	})
}

func (c census) wantGone(t *testing.T, started int) {
	t.Helper()
	if got := len(c.pids()); got != started {
		t.Errorf("%d processes started, want %d", got, started)
	}
	if left := c.running(); len(left) > 0 {
		t.Errorf("processes %v were left running", left)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("gave up waiting until %s", what)
			return
		}
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}

func mustStart(t *testing.T, b backend.Backend, opts Options) *Server {
	t.Helper()
	server, err := Start(t.Context(), b, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Stop() })
	return server
}
