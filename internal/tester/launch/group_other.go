//go:build unix && !linux

package launch

import "syscall"

func leaderAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func (g *group) alive() bool { return syscall.Kill(-g.id, 0) == nil }

// escaped and stranger need Linux's /proc.
func (g *group) escaped() []int { return nil }

func (g *group) stranger(address) string { return "" }
