package live

import (
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/procfs"
)

// refusal explains a denied attach, and matches [os.ErrPermission].
type refusal struct {
	pid int
	why string
}

func (r refusal) Error() string { return fmt.Sprintf("cannot attach to pid %d: %s", r.pid, r.why) }
func (refusal) Unwrap() error   { return os.ErrPermission }

// explainRefusal finds out which of the kernel's rules denied access to a thread.
func explainRefusal(pid, tid int) error {
	status, err := procfs.ReadStatus(tid)
	if err != nil {
		return gone(pid)
	}
	if status.Tracer != 0 {
		name, tracerPID := "another debugger", status.Tracer
		if tracer, err := procfs.ReadStatus(status.Tracer); err == nil {
			tracerPID = tracer.Process
		}
		if stat, err := procfs.ReadStat(tracerPID, tracerPID); err == nil {
			name = stat.Name
		}
		return refusal{pid, fmt.Sprintf("it is already traced by %s (pid %d). Detach %s and try again.", name, tracerPID, name)}
	}
	if status.User != os.Getuid() {
		owner := strconv.Itoa(status.User)
		if account, err := user.LookupId(owner); err == nil {
			owner = account.Username
		}
		return refusal{pid, fmt.Sprintf("it belongs to user %s. Run rankscope as that user.", owner)}
	}
	if _, err := os.Readlink(procfs.Path(tid, "exe")); err != nil {
		return refusal{pid, "it is not dumpable (set-user-ID, file capabilities or PR_SET_DUMPABLE), so only root can read it."}
	}
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	if level := strings.TrimSpace(string(scope)); level != "" && level != "0" {
		return refusal{pid, "kernel.yama.ptrace_scope is " + level + ". Use sudo, or ask an administrator to set it to 0."}
	}
	return refusal{pid, "a security policy (seccomp, SELinux or AppArmor) forbids ptrace. In a container, allow SYS_PTRACE."}
}
