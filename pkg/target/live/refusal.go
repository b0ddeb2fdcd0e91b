package live

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/rankscope/rankscope/internal/base/transient"
	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// refusal explains a denied attach, and matches [os.ErrPermission].
type refusal struct {
	pid    int
	reason string
}

func (r refusal) Error() string { return fmt.Sprintf("cannot attach to pid %d: %s", r.pid, r.reason) }

func (refusal) Unwrap() error { return os.ErrPermission }

// explainRefusal finds out which of the kernel's rules denied access to a thread.
func explainRefusal(pid, tid int) error {
	status, err := procfs.ReadStatus(tid)
	if err != nil {
		return explainAbsence(pid, err)
	}
	return refusal{pid: pid, reason: refusalReason(tid, status)}
}

// explainRefusedSeize gives a transient error even if no tracer shows, because one may just have let go.
func explainRefusedSeize(pid, tid int) error {
	status, err := procfs.ReadStatus(tid)
	if err != nil {
		return changingError(pid)
	}
	cause := refusal{pid: pid, reason: refusalReason(tid, status)}
	return transient.Error{Cause: cause, Patience: patienceWith(status.Tracer)}
}

func refusalReason(tid int, status procfs.Status) string {
	if status.Tracer != 0 {
		return alreadyTracedReason(status.Tracer)
	}
	_, linkErr := os.Readlink(procfs.Path(tid, "exe"))
	// In a container, root may lack the right to read other users' processes.
	mayReadOthers := os.Getuid() == 0 && !errors.Is(linkErr, os.ErrPermission)
	if status.User != os.Getuid() && !mayReadOthers {
		return fmt.Sprintf("it belongs to user %s. Run rankscope as that user.", procfs.UserName(status.User))
	}
	if linkErr != nil {
		return "it is not dumpable (set-user-ID, file capabilities or PR_SET_DUMPABLE), so only root can read it. " +
			"Use sudo for this one command."
	}
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	return policyReason(status.Process, strings.TrimSpace(string(scope)))
}

// alreadyTracedReason names the tracer's process. The kernel gives only the thread that attached.
func alreadyTracedReason(tracerThread int) string {
	pid := tracerThread
	if status, err := procfs.ReadStatus(tracerThread); err == nil {
		pid = status.Process
	}
	name := "another debugger"
	if stat, err := procfs.ReadStat(pid, pid); err == nil {
		name = stat.Name
	}
	return fmt.Sprintf("it is already traced by %s (pid %d). Detach %s and try again.", name, pid, name)
}

// policyReason explains a refusal that nothing about the process itself does.
func policyReason(pid int, yamaScope string) string {
	const dumpCores = "have the job dump cores with `kill -ABRT`, which ends it."
	switch yamaScope {
	case "1":
		return "Yama lets only its ancestors trace it (kernel.yama.ptrace_scope is 1). " +
			"Use sudo for this one command, or " + dumpCores + " " + adviceForNextTime(pid)
	case "2":
		return "Yama lets only root trace it (kernel.yama.ptrace_scope is 2). " +
			"Use sudo for this one command, or " + dumpCores
	case "3":
		return "Yama lets nobody trace it (kernel.yama.ptrace_scope is 3). The only way is to " + dumpCores
	default:
		return "a security policy (seccomp, SELinux or AppArmor) forbids ptrace. In a container, allow SYS_PTRACE."
	}
}
