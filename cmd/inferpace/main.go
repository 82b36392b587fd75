// Command inferpace is a mock inference server and a load tester for LLM serving stacks.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/caarlos0/env/v11"
)

// The causes with which a signal ends the command's context.
var (
	errInterrupted = errors.New("interrupted")
	errTerminated  = errors.New("terminated")
)

func main() {
	app := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, environ: env.ToMap(os.Environ())}
	os.Exit(app.run(untilSignal(), os.Args[1:]))
}

// echoTime is how long a further signal counts as the first one again. timeout sends its signal to the process
// and then to its group, and wrappers such as sudo and npm pass on a Ctrl-C that the terminal has sent already.
const echoTime = 500 * time.Millisecond

// untilSignal ends on the first signal, and leaves a second to end the process at once.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// Under nohup a hang-up stays ignored.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	go cancelOnSignal(signals, cancel, func() { signal.Stop(signals) })
	return ctx
}

func cancelOnSignal(signals <-chan os.Signal, cancel context.CancelCauseFunc, stopCatching func()) {
	received := <-signals
	cause := errInterrupted
	if received == syscall.SIGTERM {
		cause = errTerminated
	}
	cancel(cause)
	time.Sleep(echoTime)
	stopCatching()
}
