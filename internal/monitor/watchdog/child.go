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

// child is the command. It is reaped by hand and never during a look, because
// waiting for a process that one also traces would take the tracer's events.
type child struct {
	pid int
	// ownGroup is false if it shares this process's group, to keep the terminal.
	ownGroup, ended bool
	status          int
}

func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer func() { _ = terminal.Close() }()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}

// start gives a batch command a group of its own, so that a signal to this
// process's group, as timeout sends, reaches the job only after its report.
func start(command, env []string) (*child, error) {
	path, err := exec.LookPath(command[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return nil, fmt.Errorf("cannot run %s: %w", command[0], errors.Unwrap(err))
	}
	c := &child{ownGroup: !inForeground()}
	attributes := &syscall.ProcAttr{Env: env, Files: []uintptr{0, 1, 2}, Sys: childAttributes(c.ownGroup)}
	if c.pid, err = syscall.ForkExec(path, command, attributes); errors.Is(err, syscall.ENOEXEC) {
		// A shell runs a script that has no "#!" line.
		c.pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", path}, command[1:]...), attributes)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", command[0], err)
	}
	return c, nil
}

func (c *child) reap() bool {
	var status syscall.WaitStatus
	if !c.ended {
		pid, _ := syscall.Wait4(c.pid, &status, syscall.WNOHANG, nil)
		if c.ended, c.status = pid == c.pid && !status.Stopped(), status.ExitStatus(); status.Signaled() {
			c.status = 128 + int(status.Signal())
		}
	}
	return c.ended
}

func (c *child) forward(s syscall.Signal) {
	switch {
	case c.ownGroup && s != syscall.SIGUSR2 && s != syscall.SIGALRM:
		// A script does not pass signals on to its launcher.
		_ = syscall.Kill(-c.pid, s)
	// The terminal has sent these to the command too, and launchers take a second one as "abort at once".
	case c.ownGroup || s != syscall.SIGINT && s != syscall.SIGQUIT || !inForeground():
		_ = syscall.Kill(c.pid, s)
	}
}

// end asks the command and the job's launcher to end, and kills what is left after a while.
func (c *child) end(job []int) {
	const grace, poll = 10 * time.Second, 20 * time.Millisecond
	// A handle stays with its process, even if the pid is used again.
	var processes []*os.Process
	for _, pid := range slices.Compact(append([]int{c.pid}, job...)) {
		if process, err := os.FindProcess(pid); err == nil {
			processes = append(processes, process)
		}
	}
	over := func(process *os.Process) bool {
		_, alive := procfs.LivingThread(process.Pid)
		return !alive
	}
	for _, s := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		for _, process := range processes {
			_ = process.Signal(s)
		}
		for limit := time.Now().Add(grace); len(processes) > 0 && time.Now().Before(limit); time.Sleep(poll) {
			processes = slices.DeleteFunc(processes, over)
		}
	}
	c.reap()
}
