package cluster

// An agent leaves each request to a process of its own. Work that is stuck in the kernel can then be given up,
// since a tracer's end releases its targets, and an agent that waits holds nothing of the job's.

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
)

// WorkerCommand is the subcommand of [AgentCommand] that runs [DoWork].
const WorkerCommand = "rankscope-work"

// InWorker is the [Handler] that has a new process of this binary do the work.
func InWorker(ctx context.Context, request Request) Reply {
	reply, err := askWorker(ctx, request)
	switch {
	case ctx.Err() != nil:
		return Reply{Failure: errLate.Error()}
	case err != nil:
		return Reply{Failure: "rankscope has failed there: " + err.Error()}
	default:
		return reply
	}
}

func askWorker(ctx context.Context, request Request) (Reply, error) {
	encoded, err := encodeRequest(request)
	if err != nil {
		return Reply{}, err
	}
	// A binary that was copied to the node has no other name.
	command := exec.CommandContext(ctx, "/proc/self/exe", AgentCommand, WorkerCommand)
	command.Args[0] = os.Args[0]
	var stderr lastLine
	command.Stderr = &stderr
	input, err := command.StdinPipe()
	if err != nil {
		return Reply{}, err
	}
	// The input stays open afterwards, because its end tells the worker that the agent has gone.
	go func() { _, _ = fmt.Fprintln(input, encoded) }()
	output, err := command.Output()
	if err != nil {
		return Reply{}, cmp.Or(stderr.asError(), err)
	}
	var reply Reply
	err = json.Unmarshal(output, &reply)
	return reply, err
}

// DoWork answers the request on the first line of its input. It gives up when that input ends.
func DoWork(ctx context.Context, in io.Reader, out io.Writer, handle Handler) error {
	lines := bufio.NewReader(in)
	line, err := lines.ReadString('\n')
	if err != nil {
		return err
	}
	request, err := decodeRequest(line)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, request.Timeout)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, lines)
		cancel()
	}()

	done := make(chan error, 1)
	go func() {
		done <- json.NewEncoder(out).Encode(handle(ctx, request))
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
