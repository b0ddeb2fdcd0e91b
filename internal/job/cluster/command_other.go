//go:build !linux

package cluster

import "syscall"

func commandAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
