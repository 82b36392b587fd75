package launch

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
)

const tcpListen = 0x0a

// leaderAttributes has the kernel end the leader with the tester, even where there is no shell for a watchdog.
func leaderAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}

// members lists the running processes in the group, and those that left it but bear its mark.
func (g *group) members() (inside, escaped []int, err error) {
	procs, err := procfs.AllProcs()
	for _, proc := range procs {
		stat, err := proc.Stat()
		isZombie := stat.State == "Z" && stat.NumThreads <= 1
		if err != nil || isZombie {
			continue // In a container, nobody may ever collect a zombie.
		}
		if stat.PGRP == g.id {
			inside = append(inside, proc.PID)
		} else if env, _ := proc.Environ(); slices.Contains(env, g.mark) {
			escaped = append(escaped, proc.PID)
		}
	}
	return inside, escaped, err
}

func (g *group) escaped() []int {
	_, escaped, _ := g.members()
	return escaped
}

func (g *group) alive() bool {
	inside, escaped, err := g.members()
	if err != nil {
		return syscall.Kill(-g.id, 0) == nil
	}
	return len(inside)+len(escaped) > 0
}

// stranger names a process outside the group that listens at the address in the server's place, if one can be seen.
func (g *group) stranger(at address) string {
	if !at.isLoopback() {
		return ""
	}
	sockets := listeningSockets(at)
	inside, escaped, _ := g.members()
	procs, _ := procfs.AllProcs()
	found := ""
	for _, proc := range procs {
		open, _ := proc.FileDescriptorTargets()
		if !slices.ContainsFunc(open, func(target string) bool { return slices.Contains(sockets, target) }) {
			continue
		}
		name, _ := proc.Comm()
		if slices.Contains(inside, proc.PID) || slices.Contains(escaped, proc.PID) || g.isAncestorOf(proc) || servesContainer(proc, name) {
			return ""
		}
		found = fmt.Sprintf("%s (process %d)", name, proc.PID)
	}
	return found
}

// isAncestorOf finds a descendant that has left the group and cleared its environment, as under sudo.
func (g *group) isAncestorOf(proc procfs.Proc) bool {
	for {
		stat, err := proc.Stat()
		if err != nil {
			return false
		}
		if stat.PPID == g.id {
			return true
		}
		proc, err = procfs.NewProc(stat.PPID)
		if err != nil {
			return false
		}
	}
}

// servesContainer reports a process that a container engine started, perhaps on the command's behalf.
func servesContainer(proc procfs.Proc, name string) bool {
	for _, forwarder := range []string{"docker", "containerd", "rootless", "conmon", "pasta", "slirp4netns"} {
		if strings.HasPrefix(name, forwarder) {
			return true
		}
	}
	self, _ := procfs.Self()
	ours, _ := self.Namespaces()
	theirs, _ := proc.Namespaces()
	return ours["pid"] != theirs["pid"]
}

// listeningSockets names the sockets that accept connections to the address, as /proc/PID/fd does.
func listeningSockets(at address) []string {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return nil
	}
	v4, _ := fs.NetTCP()  //nolint:staticcheck // netlink is quicker, but this is read once
	v6, _ := fs.NetTCP6() //nolint:staticcheck // as above
	host := net.ParseIP(at.host)
	var sockets []string
	for _, socket := range slices.Concat(v4, v6) {
		isLocalhost := host == nil && socket.LocalAddr.IsLoopback()
		reached := socket.LocalAddr.IsUnspecified() || socket.LocalAddr.Equal(host) || isLocalhost
		if socket.St == tcpListen && socket.LocalPort == uint64(at.port) && reached {
			sockets = append(sockets, fmt.Sprintf("socket:[%d]", socket.Inode))
		}
	}
	return sockets
}
