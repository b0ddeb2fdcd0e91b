package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// exitGrace is how long a command gets to end by itself.
const exitGrace = 300 * time.Millisecond

// runAgents starts the agent on nodes with one command of the transport. It passes
// each answer to handle, which says whether that was the last one.
func (c *Cluster) runAgents(
	ctx context.Context, nodes []string, request Request, origin binaryOrigin, handle func(answer) (last bool),
) error {
	encoded, err := encodeRequest(request)
	if err != nil {
		return err
	}
	arguments := AgentArguments{
		Marker:  "rankscope" + rand.Text()[:10],
		Node:    c.Transport.nodeNameWord(),
		Request: encoded,
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	command := c.Transport.command(ctx, nodes, c.binary.script(origin, arguments))
	var stderr lastLine
	command.Stderr = &stderr
	input, output, err := startInOwnGroup(command)
	if err != nil {
		return err
	}
	if origin == copiedBinary {
		// The input stays open afterwards, because its end tells the agent to give up.
		go func() { _, _ = input.Write(c.binary.content) }()
	}
	// A shared connection of ssh can keep the pipe open after the command has ended.
	context.AfterFunc(ctx, func() { _ = output.Close() })

	receive(output, arguments.Marker, func(received answer) {
		if last := handle(received); last {
			time.AfterFunc(exitGrace, cancel)
		}
	})
	if err := command.Wait(); err != nil {
		prefix := command.Args[0] + ": "
		cause := cmp.Or(stderr.String(), err.Error())
		return fmt.Errorf("%s%s", prefix, strings.TrimPrefix(cause, prefix))
	}
	return nil
}

// startInOwnGroup starts a command whose whole process group ends with its context.
// In a group of its own, srun does not take the terminal's interrupt as a question.
func startInOwnGroup(command *exec.Cmd) (io.Writer, io.ReadCloser, error) {
	input, err := command.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	output, err := command.StdoutPipe()
	if err != nil {
		return nil, nil, err
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.WaitDelay = exitGrace
	command.Cancel = func() error {
		return errors.Join(input.Close(), syscall.Kill(-command.Process.Pid, syscall.SIGTERM))
	}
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
