package watchdog

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// child is the command. It is reaped by hand and never during a pass, because
// waiting for a process that one also traces would take the tracer's events.
type child struct {
	pid int
	// ownGroup is false if it shares this process's group, to keep the terminal.
	ownGroup bool
	ended    bool
	// status is as a shell gives it, once the child has ended.
	status int
}

// startChild gives a batch command a group of its own, so that a signal to this
// process's group, as timeout sends, reaches the job only after its report.
func startChild(command, env []string) (*child, error) {
	path, err := exec.LookPath(command[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return nil, fmt.Errorf("cannot run %s: %w", command[0], errors.Unwrap(err))
	}
	ownGroup := !inForeground()
	attributes := &syscall.ProcAttr{Env: env, Files: []uintptr{0, 1, 2}, Sys: childAttributes(ownGroup)}
	pid, err := syscall.ForkExec(path, command, attributes)
	if errors.Is(err, syscall.ENOEXEC) {
		// A shell runs a script that has no "#!" line.
		pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", path}, command[1:]...), attributes)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", command[0], err)
	}
	return &child{pid: pid, ownGroup: ownGroup}, nil
}

// inForeground reports whether this process's group has the terminal.
func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer func() { _ = terminal.Close() }()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}

// reap reports whether the child has ended, and collects its status if so. It does not wait.
func (c *child) reap() bool {
	if c.ended {
		return true
	}
	var status syscall.WaitStatus
	pid, _ := syscall.Wait4(c.pid, &status, syscall.WNOHANG, nil)
	if pid != c.pid || status.Stopped() {
		return false
	}
	c.ended = true
	c.status = status.ExitStatus()
	if status.Signaled() {
		c.status = 128 + int(status.Signal())
	}
	return true
}

func (c *child) forward(received syscall.Signal) {
	forCommandOnly := received == syscall.SIGUSR2 || received == syscall.SIGALRM
	fromKeyboard := received == syscall.SIGINT || received == syscall.SIGQUIT
	switch {
	case c.ownGroup && !forCommandOnly:
		// The whole group gets it, because a script does not pass signals on to its launcher.
		_ = syscall.Kill(-c.pid, received)
	case fromKeyboard && inForeground():
		// The terminal has sent it to the command too, and launchers take a second one as "abort at once".
	default:
		_ = syscall.Kill(c.pid, received)
	}
}

// terminate asks the command and a job's processes to end, and kills what is left after a while.
func (c *child) terminate(jobPIDs []int) {
	// An os.Process stays with its process, even if the pid is used again.
	var processes []*os.Process
	for _, pid := range slices.Compact(append([]int{c.pid}, jobPIDs...)) {
		if process, err := os.FindProcess(pid); err == nil {
			processes = append(processes, process)
		}
	}
	survivors := signalAndWait(processes, syscall.SIGTERM)
	signalAndWait(survivors, syscall.SIGKILL)
	c.reap()
}

// signalAndWait returns the processes that are still alive after a grace period.
func signalAndWait(processes []*os.Process, sent syscall.Signal) []*os.Process {
	const grace, poll = 10 * time.Second, 20 * time.Millisecond
	for _, process := range processes {
		_ = process.Signal(sent)
	}
	deadline := time.Now().Add(grace)
	for len(processes) > 0 && time.Now().Before(deadline) {
		processes = slices.DeleteFunc(processes, func(process *os.Process) bool { return !isAlive(process.Pid) })
		time.Sleep(poll)
	}
	return processes
}

// isAlive is false for a process that only waits to be reaped.
func isAlive(pid int) bool {
	_, alive := procfs.LivingThread(pid)
	return alive
}
