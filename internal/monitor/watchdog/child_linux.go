package watchdog

import "syscall"

// childAttributes keeps the job from outliving a watchdog that is killed.
func childAttributes(ownGroup bool) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: ownGroup, Pdeathsig: syscall.SIGTERM}
}
