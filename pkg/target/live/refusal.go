package live

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/procfs"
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
	_, exeErr := os.Readlink(procfs.Path(tid, "exe"))
	if status.User != os.Getuid() && (os.Getuid() != 0 || errors.Is(exeErr, os.ErrPermission)) {
		owner := strconv.Itoa(status.User)
		if account, err := user.LookupId(owner); err == nil {
			owner = account.Username
		}
		return refusal{pid, fmt.Sprintf("it belongs to user %s. Run rankscope as that user.", owner)}
	}
	if exeErr != nil {
		return refusal{pid, "it is not dumpable (set-user-ID, file capabilities or PR_SET_DUMPABLE), so only root can read it. Use sudo for this one command."}
	}
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	const byCores = "have the job dump cores with `kill -ABRT`, which ends it"
	switch strings.TrimSpace(string(scope)) {
	case "1":
		return refusal{pid, "Yama lets only its ancestors trace it (kernel.yama.ptrace_scope is 1). Use sudo for this one command, or " + byCores + ". Next time, start it with `rankscope run`."}
	case "2":
		return refusal{pid, "Yama lets only root trace it (kernel.yama.ptrace_scope is 2). Use sudo for this one command, or " + byCores + "."}
	case "3":
		return refusal{pid, "Yama lets nobody trace it (kernel.yama.ptrace_scope is 3). The only way is to " + byCores + "."}
	}
	return refusal{pid, "a security policy (seccomp, SELinux or AppArmor) forbids ptrace. In a container, allow SYS_PTRACE."}
}
