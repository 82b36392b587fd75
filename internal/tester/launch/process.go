package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/inferpace/inferpace/loadtest/backend"
)

const (
	// killTimeout is how long killed processes get to vanish. One that holds a GPU can take seconds.
	killTimeout = 10 * time.Second
	// drainTimeout is how long output is still read once a command has ended, as its children can hold the pipe.
	drainTimeout = 250 * time.Millisecond
)

// process is a running command and all that it started.
type process struct {
	plan   backend.Plan
	env    []string
	group  *group
	output *os.File
	log    io.Writer
	// drained is closed at the end of the output, and reaped once the command has ended and status is set.
	drained, reaped chan struct{}
	// died is closed with reaped, unless the command ended by leaving a detached server. Then stop closes it.
	died     chan struct{}
	detached bool
	status   string
	exitCode int
}

// startProcess runs the plan's command in a group of its own, without the variables that withheld names.
func startProcess(plan backend.Plan, withheld []string, log io.Writer) (*process, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	p := &process{
		plan: plan, env: environment(plan.Env, withheld), output: reader, log: log,
		drained: make(chan struct{}), reaped: make(chan struct{}), died: make(chan struct{}),
	}
	cmd := exec.Command(plan.Command[0], plan.Command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = plan.Dir, p.env, writer, writer

	started := make(chan error)
	go p.run(cmd, started)
	err = <-started
	if err != nil {
		reader.Close()
		return nil, err
	}
	go func() {
		defer close(p.drained)
		_, _ = io.Copy(log, reader) // The log reports its own failure, and a read fails only once stop closes the pipe.
	}()
	return p, nil
}

func environment(added map[string]string, withheld []string) []string {
	// Python holds back its output when that is a pipe, which would leave nothing to show as progress.
	env := append([]string{"PYTHONUNBUFFERED=1"}, os.Environ()...)
	env = slices.DeleteFunc(env, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(withheld, name)
	})
	for name, value := range added {
		env = append(env, name+"="+value)
	}
	return env
}

func (p *process) run(cmd *exec.Cmd, started chan<- error) {
	// Linux sends the parent-death signal when the starting thread ends, so that thread must outlive the command.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var err error
	p.group, err = startGroup(cmd, p.plan.StopCommand)
	started <- err
	if err != nil {
		return
	}
	err = cmd.Wait()
	p.status = cmd.ProcessState.String()
	p.exitCode = cmd.ProcessState.ExitCode()
	p.detached = err == nil && len(p.plan.StopCommand) > 0
	close(p.reaped)
	if !p.detached {
		waitFor(p.drained, drainTimeout)
		close(p.died)
	}
}

// stop gives the stop command and then the group the grace period each, and kills what is left.
func (p *process) stop(grace time.Duration) error {
	err := p.runStopCommand(grace)
	p.group.terminate()
	gone := p.vanishes(grace, func() {})
	if !gone {
		gone = p.vanishes(killTimeout, p.group.kill)
	}
	if gone {
		<-p.reaped
		if p.detached {
			close(p.died)
		}
		<-p.died
	} else {
		err = errors.Join(err, fmt.Errorf("%s is still running although it was killed", p.plan.Command[0]))
	}
	p.group.release()
	waitFor(p.drained, drainTimeout)
	p.output.Close()
	return err
}

// vanishes says whether the whole group ended within the limit. It calls signal before each look.
func (p *process) vanishes(limit time.Duration, signal func()) bool {
	for began := time.Now(); time.Since(began) < limit; {
		signal()
		time.Sleep(min(2*time.Millisecond+time.Since(began)/4, 100*time.Millisecond))
		if !p.group.alive() {
			return true
		}
	}
	return false
}

func (p *process) runStopCommand(limit time.Duration) error {
	if len(p.plan.StopCommand) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	cmd := exec.Command(p.plan.StopCommand[0], p.plan.StopCommand[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.plan.Dir, p.env, p.log, p.log
	if err := runBriefly(ctx, cmd); err != nil {
		return fmt.Errorf("the stop command %s failed, so the server may still run: %w", p.plan.StopCommand[0], err)
	}
	return nil
}

// runBriefly runs a helper, such as a plugin, until it ends or ctx does, and leaves nothing of it behind.
func runBriefly(ctx context.Context, cmd *exec.Cmd) error {
	runtime.LockOSThread() // As in run.
	defer runtime.UnlockOSThread()
	cmd.WaitDelay = drainTimeout
	group, err := startGroup(cmd, nil)
	if err != nil {
		return err
	}
	defer group.release()
	defer group.kill()
	stopWatching := context.AfterFunc(ctx, group.kill)
	defer stopWatching()
	if err := cmd.Wait(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return err
	}
	return nil
}

func waitFor(done <-chan struct{}, limit time.Duration) {
	select {
	case <-done:
	case <-time.After(limit):
	}
}
