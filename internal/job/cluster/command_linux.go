package cluster

import "syscall"

// commandAttributes have a command end even if this program is killed, and a node that hangs never sees its input end.
func commandAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}
