package cluster

import (
	"context"
	"encoding/json"
	"io"
)

// AgentCommand is the hidden command that runs on each node. Its arguments are the fields of [AgentArguments].
const AgentCommand = "agent"

// AgentArguments is the command line that a [Cluster] gives an agent.
type AgentArguments struct {
	// Marker starts each line of the answer, and Node follows it.
	Marker, Node string
	// Request is an encoded [Request].
	Request string
}

// Handler does the work of a request on this node.
type Handler func(context.Context, Request) Reply

// Serve answers one request. It gives up when its input ends, which is all that it sees of an interrupt far away.
func Serve(ctx context.Context, arguments AgentArguments, in io.Reader, out io.Writer, handle Handler) error {
	request, err := decodeRequest(arguments.Request)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, request.Timeout)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, in)
		cancel()
	}()

	// The work can be stuck in the kernel. Leaving it behind is safe: a tracer's end releases its targets.
	done := make(chan error, 1)
	go func() {
		done <- sendReply(out, arguments, handle(ctx, request))
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func sendReply(out io.Writer, arguments AgentArguments, reply Reply) error {
	answer, err := json.Marshal(reply)
	if err != nil {
		return err
	}
	return send(out, arguments.Marker, arguments.Node, answer)
}
