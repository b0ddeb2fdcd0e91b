package cluster

import (
	"errors"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// exitGrace is how long a command gets to end by itself.
const exitGrace = 300 * time.Millisecond

// startInOwnGroup starts a command whose whole process group ends with its context.
// In a group of its own, srun does not take the terminal's interrupt as a question.
func startInOwnGroup(command *exec.Cmd) (io.WriteCloser, io.ReadCloser, error) {
	input, err := command.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	output, err := command.StdoutPipe()
	if err != nil {
		return nil, nil, err
	}
	command.SysProcAttr = commandAttributes()
	command.WaitDelay = exitGrace
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
	if err := command.Start(); err != nil {
		return nil, nil, err
	}
	return input, output, nil
}

// lastLine keeps the end of a command's standard error. A login's banner comes before what matters.
type lastLine struct{ tail []byte }

func (l *lastLine) Write(p []byte) (int, error) {
	const kept = 500
	l.tail = append(l.tail, p...)
	l.tail = l.tail[max(len(l.tail)-kept, 0):]
	return len(p), nil
}

// String gives the last line that names a cause, or else the first line.
func (l *lastLine) String() string {
	lines := strings.FieldsFunc(string(l.tail), func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) == 0 {
		return ""
	}
	last := len(lines) - 1
	for last > 0 && onlyReportsExit(lines[last]) {
		last--
	}
	return lines[last]
}

// asError is nil if nothing was written.
func (l *lastLine) asError() error {
	if l.String() == "" {
		return nil
	}
	return errors.New(l.String())
}

// onlyReportsExit knows the lines with which ssh and srun say that the command has ended, but not why.
func onlyReportsExit(line string) bool {
	phrases := []string{
		"Exited with exit code",
		"Connection closed",
		"Job step aborted",
		"Timed out waiting for job step",
	}
	for _, phrase := range phrases {
		if strings.Contains(line, phrase) {
			return true
		}
	}
	return false
}
