//go:build unix

package launch

import (
	"crypto/rand"
	"io"
	"os/exec"
	"strconv"
	"syscall"
)

// watchdogScript waits for its input to close, which happens only if the tester dies without a word.
// Its arguments are the group's id, its mark and the stop command, which the shell runs but never parses.
// It is a shell because a program that embeds the tester cannot be asked to run itself as one.
const watchdogScript = `
trap '' HUP INT
read -r word && exit
group=$1 mark=$2
shift 2
signal() {
	kill -s "$1" -- "-$group"
	for file in $(grep -lsF -e "$mark" /proc/[0-9]*/environ); do
		pid=${file#/proc/}
		kill -s "$1" "${pid%/environ}"
	done
}
signal TERM
[ $# -eq 0 ] || "$@" &
sleep 2
signal KILL
`

// group is a command's process group, and on Linux also the descendants that left it.
type group struct {
	id int
	// mark is a variable, with its value, that only the command's descendants inherit.
	mark string
	// watchdog is nil where there is no shell.
	watchdog *exec.Cmd
	lifeline io.WriteCloser
}

// startGroup starts cmd as the leader of a new group, which the terminal's Ctrl-C does not reach.
func startGroup(cmd *exec.Cmd, stopCommand []string) (*group, error) {
	g := &group{mark: "LAUNCHED_BY_INFERPACE_" + rand.Text() + "=1"}
	env := cmd.Environ()
	cmd.Env = append(cmd.Environ(), g.mark)
	cmd.SysProcAttr = leaderAttributes()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g.id = cmd.Process.Pid

	watchdog := exec.Command("/bin/sh", append([]string{"-c", watchdogScript, "inferpace-watchdog", strconv.Itoa(g.id), g.mark}, stopCommand...)...)
	watchdog.Dir, watchdog.Env, watchdog.SysProcAttr = cmd.Dir, env, &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := watchdog.StdinPipe()
	if err == nil {
		err = watchdog.Start()
	}
	if err == nil {
		g.watchdog, g.lifeline = watchdog, lifeline
	}
	return g, nil
}

func (g *group) terminate() { g.signal(syscall.SIGTERM) }

func (g *group) kill() { g.signal(syscall.SIGKILL) }

// signal ignores errors: a process that has ended needs no signal, and alive finds any other.
func (g *group) signal(signal syscall.Signal) {
	_ = syscall.Kill(-g.id, signal)
	for _, pid := range g.escaped() {
		_ = syscall.Kill(pid, signal)
	}
}

// release dismisses the watchdog.
func (g *group) release() {
	if g.watchdog != nil {
		_, _ = io.WriteString(g.lifeline, "done\n")
		_ = g.watchdog.Wait()
	}
}
