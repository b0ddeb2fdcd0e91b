package cluster

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
)

// AgentCommand is the hidden command that runs on each node. Its arguments are the fields of [AgentArguments].
const AgentCommand = "agent"

// AgentArguments is the command line that a [Cluster] gives an agent.
type AgentArguments struct {
	// Marker starts each line of the answer, and Node follows it.
	Marker, Node string
	// Request is the first [Request], encoded.
	Request string
}

// Handler does the work of a request on this node.
type Handler func(context.Context, Request) Reply

// Serve answers a request and, if that asks it to stay, those on the lines of its input.
// It leaves at once when its input ends, which is all that it sees of an interrupt far away.
func Serve(ctx context.Context, arguments AgentArguments, in io.Reader, out io.Writer, handle Handler) error {
	first, err := decodeRequest(arguments.Request)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a := &agent{AgentArguments: arguments, out: out, handle: handle, next: make(chan Request, 1)}
	done := make(chan error, 2)
	go func() { done <- a.listen(in) }()
	go func() { done <- a.answerFrom(ctx, first) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		// Slurm ends the steps of a finished job by SIGTERM, and would record an error as the job's.
		return nil
	}
}

type agent struct {
	AgentArguments
	out    io.Writer
	handle Handler
	// next holds the latest request that is not begun. Nobody waits for an earlier one any more.
	next chan Request
}

// listen returns when the input ends.
func (a *agent) listen(in io.Reader) error {
	lines := bufio.NewReader(in)
	for {
		line, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		request, err := decodeRequest(line)
		if err != nil {
			return err
		}
		if request.Nodes != nil && !slices.Contains(request.Nodes, a.Node) {
			continue
		}
		select {
		case <-a.next:
		default:
		}
		a.next <- request
	}
}

func (a *agent) answerFrom(ctx context.Context, first Request) error {
	request := &first
	for request != nil {
		overtaking, err := a.answer(ctx, *request)
		if err != nil || !request.Stay {
			return err
		}
		request = overtaking
		if request == nil {
			request = a.awaitRequest(ctx)
		}
	}
	return nil
}

// awaitRequest gives nil once the agent is leaving.
func (a *agent) awaitRequest(ctx context.Context) *Request {
	select {
	case request := <-a.next:
		return &request
	case <-ctx.Done():
		return nil
	}
}

// answer drops a request whose time is over, or that the next one overtakes.
func (a *agent) answer(ctx context.Context, request Request) (overtaking *Request, err error) {
	if err := sendHeard(a.out, a.Marker, a.Node, request.Serial); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, request.Timeout)
	defer cancel()
	done := make(chan Reply, 1)
	go func() { done <- a.handle(ctx, request) }()
	select {
	case reply := <-done:
		return nil, sendReply(a.out, a.AgentArguments, reply)
	case next := <-a.next:
		return &next, nil
	case <-ctx.Done():
		return nil, nil
	}
}

func sendReply(out io.Writer, arguments AgentArguments, reply Reply) error {
	answer, err := json.Marshal(reply)
	if err != nil {
		return err
	}
	return send(out, arguments.Marker, arguments.Node, answer)
}
