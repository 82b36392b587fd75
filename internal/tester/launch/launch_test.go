//go:build unix

package launch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/inferpace/inferpace/loadtest/backend"
)

const (
	canFindEscaped = runtime.GOOS == "linux"
	// shortGrace ends stubborn stand-ins soon.
	shortGrace = 50 * time.Millisecond
)

func standInOptions(t *testing.T, flags ...string) (Options, census) {
	processes := newCensus(t)
	return Options{Args: append([]string{installed(t, "server")}, flags...), Env: processes.env(), StopTimeout: shortGrace}, processes
}

func TestAServerIsAskedGentlyFirst(t *testing.T) {
	t.Parallel()
	var log, progress strings.Builder
	opts, processes := standInOptions(t, "--port={port}", "$(id); `id` *")
	opts.Log, opts.Progress, opts.StopTimeout = &log, &progress, time.Minute
	server := mustStart(t, anyCommand(), opts)
	if server.Err() != nil || server.API != "openai-chat" || server.Info.Name != "exec" || server.Info.StartupMS <= 0 {
		t.Errorf("got %+v, %v", server, server.Err())
	}
	if err := errors.Join(server.Stop(), server.Stop()); err != nil {
		t.Error(err)
	}
	processes.wantGone(t, 1)
	want := fmt.Sprintf("args: [\"--port=%d\" \"$(id); `id` *\"]\n", addressOf(server.URL).port)
	if !strings.HasPrefix(log.String(), want) || !strings.HasSuffix(log.String(), "goodbye") {
		t.Errorf("the log is %q, want %q first and a goodbye last", &log, want)
	}
	if !strings.Contains(progress.String(), "exec is ready at "+server.URL) {
		t.Errorf("progress is %q", &progress)
	}
}

func TestNothingIsLeftAfterASuccess(t *testing.T) {
	t.Parallel()
	opts, processes := standInOptions(t, "--workers", "--stubborn")
	server := mustStart(t, anyCommand(), opts)
	if running := processes.running(); len(running) != 3 {
		t.Errorf("%v are running, want three", running)
	}
	if err := server.Stop(); err != nil {
		t.Error(err)
	}
	processes.wantGone(t, 3)
}

func TestNothingIsLeftAfterAnEarlyDeath(t *testing.T) {
	t.Parallel()
	opts, processes := standInOptions(t, "--workers", "--die")
	_, err := Start(t.Context(), anyCommand(), opts)
	wantError(t, err, "exec ended before it was ready (exit status 3)", "\"--die\"]\n  loading 99%\n  out of memory")
	processes.wantGone(t, 3)
}

func TestNothingIsLeftAfterATimeout(t *testing.T) {
	t.Parallel()
	opts, processes := standInOptions(t, "--workers", "--loading")
	opts.StartTimeout = 500 * time.Millisecond
	_, err := Start(t.Context(), anyCommand(), opts)
	wantError(t, err, "exec was not ready after 500ms", "--start-timeout")
	if left := processes.running(); len(left) > 0 {
		t.Errorf("processes %v were left running", left)
	}
}

func TestNothingIsLeftAfterAnInterrupt(t *testing.T) {
	t.Parallel()
	opts, processes := standInOptions(t, "--workers", "--deaf")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		eventually(t, "the workers have started", func() bool { return len(processes.pids()) == 3 })
		cancel()
	}()
	if _, err := Start(ctx, anyCommand(), opts); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	processes.wantGone(t, 3)
}

func TestNothingIsLeftWhenTheTesterIsKilled(t *testing.T) {
	t.Parallel()
	processes := newCensus(t)
	tester := exec.Command(installed(t, "tester"), installed(t, "server"), "--workers", "--stubborn")
	tester.Env = append(os.Environ(), "PIDS="+string(processes))
	out, _ := tester.StdoutPipe()
	if err := tester.Start(); err != nil {
		t.Fatal(err)
	}
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "<nil>\n" {
		t.Errorf("the tester printed %q", line)
	}
	_ = tester.Process.Kill()
	_ = tester.Wait()
	eventually(t, "the server has gone", func() bool { return len(processes.running()) == 0 })
	processes.wantGone(t, 3)
	eventually(t, "the stop command has run", func() bool {
		_, err := os.Stat(string(processes) + " $(stopped)")
		return err == nil
	})
}

func TestADeathDuringTheRunIsExplained(t *testing.T) {
	t.Parallel()
	opts, processes := standInOptions(t, "--workers")
	server := mustStart(t, anyCommand(), opts)
	_, _, _ = get(t.Context(), server.URL+"/crash")
	<-server.Exited()
	if err := server.Stop(); err != nil {
		t.Error(err)
	}
	wantError(t, server.Err(), "exec ended during the run (exit status 4)", "CUDA error")
	processes.wantGone(t, 3)
}

func TestAHeldPortIsRefusedBeforeAnythingStarts(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	opts, processes := standInOptions(t)
	opts.URL = other.URL
	_, err := Start(t.Context(), anyCommand(), opts)
	wantError(t, err, other.Listener.Addr().String()+" is already in use")
	processes.wantGone(t, 0)
}

func TestAPortTakenDuringTheStartIsNotMistakenForTheServer(t *testing.T) {
	if !canFindEscaped {
		t.Skip("only Linux tells who holds a socket")
	}
	t.Parallel()
	ports, _ := freePorts(1)
	at := address{host: loopback, port: ports[0]}
	opts, processes := standInOptions(t, "--deaf")
	opts.URL = at.url()
	other := &http.Server{Addr: at.String(), Handler: http.NotFoundHandler()}
	defer other.Close()
	go func() {
		eventually(t, "the server has started", func() bool { return len(processes.pids()) == 1 })
		_ = other.ListenAndServe()
	}()
	_, err := Start(t.Context(), anyCommand(), opts)
	wantError(t, err, "exec lost "+at.String(), fmt.Sprintf("(process %d)", os.Getpid()))
	processes.wantGone(t, 1)
}

func TestReadiness(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		status int
		body   string
		plan   backend.Plan
		want   string
	}{
		{status: 404},
		{status: 404, plan: backend.Plan{ReadyPath: "ready"}, want: "/ready answers 404"},
		{status: 503, want: "/health answers 503"},
		{status: 400, body: "Client sent an HTTP request to an HTTPS server.", want: "speaks TLS"},
		{status: 400, plan: backend.Plan{API: "triton"}, want: "/v2/health/ready answers 400"},
		{status: 200, body: `{"status":"STARTING"}`, plan: backend.Plan{API: "cog"}, want: "STARTING"},
		{status: 200, body: `{"status":"SETUP_FAILED"}`, plan: backend.Plan{API: "cog"}, want: "failed to set up"},
		{status: 200, body: `{"status":"READY"}`, plan: backend.Plan{API: "cog"}},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(test.status)
			fmt.Fprint(w, test.body)
		}))
		test.plan.URL = server.URL + "/v1"
		if err := probe(t.Context(), test.plan); test.want != "" {
			wantError(t, err, test.want)
		} else if err != nil {
			t.Errorf("%+v: %v", test, err)
		}
		server.Close()
	}
}

func TestADetachedServerIsStoppedByItsStopCommand(t *testing.T) {
	t.Parallel()
	processes, program := newCensus(t), installed(t, "server")
	var log strings.Builder
	server := mustStart(t, planFunc(func(req backend.Request) backend.Plan {
		return backend.Plan{
			Command:     []string{"/bin/sh", "-c", `"$0" --port "$1" >/dev/null &`, program, fmt.Sprint(req.Port)},
			URL:         "http://" + net.JoinHostPort(loopback, fmt.Sprint(req.Port)),
			Env:         processes.env(),
			StopCommand: []string{"/bin/sh", "-c", `echo stopping; kill $(cat "$PIDS")`},
			API:         "sglang", Model: "served",
		}
	}), Options{Log: &log, Model: "asked"})
	if server.Err() != nil || server.API != "sglang" || server.Model != "served" {
		t.Errorf("got %+v, %v", server, server.Err())
	}
	if err := server.Stop(); err != nil || log.String() != "stopping\n" {
		t.Errorf("got %v, and the log %q", err, &log)
	}
	processes.wantGone(t, 1)
}

func TestNoSecretIsKept(t *testing.T) {
	t.Parallel()
	var log, progress strings.Builder
	opts, _ := standInOptions(t, "--api-key", "SECRET1", "SECRET2", "--hf_token=SECRET3", "--max-tokens", "4096",
		"--from", "https://me:SECRET4@example.com/m?sig=SECRET5", "--given", "SECRET6", "--env=HF_TOKEN=SECRET7", "--die")
	opts.Log, opts.Progress = &log, &progress
	opts.Secrets.Add("SECRET6")
	opts.Env["SHOW"], opts.Env["VLLM_API_KEY"] = "VLLM_API_KEY", "SECRET8"
	_, err := Start(t.Context(), anyCommand(), opts)
	for _, text := range []string{log.String(), progress.String(), fmt.Sprint(err)} {
		if strings.Contains(text, "SECRET") || !strings.Contains(text, "4096") {
			t.Errorf("masked wrongly: %s", text)
		}
	}

	opts.Args = append(opts.Args[:len(opts.Args)-1], "--api-key", "SECRET9")
	if command := strings.Join(mustStart(t, anyCommand(), opts).Info.Command, " "); strings.Contains(command, "SECRET") ||
		!strings.HasPrefix(command, opts.Args[0]+" --api-key REDACTED REDACTED --hf_token=REDACTED --max-tokens 4096") {
		t.Errorf("the command is kept as %s", command)
	}
}
