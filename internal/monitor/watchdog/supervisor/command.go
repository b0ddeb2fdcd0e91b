package supervisor

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// command is the user's, as the supervisor knows it.
type command struct {
	pid int
	// ownGroup is false if it shares the supervisor's group, to keep the terminal. A batch command has its own,
	// so that a signal to the supervisor's group, as timeout sends, reaches the job only after its report.
	ownGroup bool
	ended    bool
	// status is as a shell gives it, once the command has ended.
	status int
}

// forkExec passes the standard streams as they are. To move others into their place, Go would overwrite
// descriptors that the child is to inherit.
func forkExec(path string, words, env []string, ownGroup bool) (pid int, err error) {
	attributes := &syscall.ProcAttr{Env: env, Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setpgid: ownGroup}}
	return syscall.ForkExec(path, words, attributes)
}

// startDirectly makes the command a child of this process.
func (c *command) startDirectly(words, env []string) error {
	return execute(words, func(path string, words []string) (err error) {
		c.pid, err = forkExec(path, words, env, c.ownGroup)
		return err
	})
}

// execute finds a program as a shell does, and passes it to start.
func execute(words []string, start func(path string, words []string) error) error {
	path, err := exec.LookPath(words[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return fmt.Errorf("cannot run %s: %w", words[0], errors.Unwrap(err))
	}
	err = start(path, words)
	if errors.Is(err, syscall.ENOEXEC) {
		// A shell runs a script that has no "#!" line.
		err = start("/bin/sh", append([]string{"sh", path}, words[1:]...))
	}
	if err != nil {
		return fmt.Errorf("cannot run %s: %w", words[0], err)
	}
	return nil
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

func (c *command) recordEnd(status syscall.WaitStatus) {
	c.ended = true
	c.status = status.ExitStatus()
	if status.Signaled() {
		c.status = 128 + int(status.Signal())
	}
}

func (c *command) forward(received syscall.Signal) {
	forCommandOnly := received == syscall.SIGUSR2 || received == syscall.SIGALRM
	switch {
	case c.ownGroup && !forCommandOnly:
		// The whole group gets it, because a script does not pass signals on to its launcher.
		_ = syscall.Kill(-c.pid, received)
	case isFromKeyboard(received) && inForeground():
		// The terminal has sent it to the command too, and launchers take a second one as "abort at once".
	default:
		_ = syscall.Kill(c.pid, received)
	}
}
