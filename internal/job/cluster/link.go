package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"
)

// link is one running command of a transport, with an agent on each of its nodes.
type link struct {
	nodes  []string
	marker string
	input  io.WriteCloser
	// requests holds the one that is still to be written to the input.
	requests chan string
	// kill signals the command, and ended is closed when that has exited.
	kill  func()
	ended chan struct{}

	// mu guards the rest, and the calls.
	mu sync.Mutex
	// call is the latest.
	call *call
	// serials has, for each agent that has spoken, the last request that it has heard.
	serials map[string]int
	// failure is nil until the command has exited.
	failure error
}

// openLink starts the agent on nodes with one command of the transport, and with its first request.
func (c *Cluster) openLink(nodes []string, request Request, origin binaryOrigin, record func(answer)) (*call, error) {
	encoded, err := encodeRequest(request)
	if err != nil {
		return nil, err
	}
	// The command may outlast the method that has started it.
	ctx, kill := context.WithCancel(context.Background())
	l := &link{
		nodes:    nodes,
		marker:   "rankscope" + rand.Text()[:10],
		requests: make(chan string, 1),
		kill:     kill,
		ended:    make(chan struct{}),
		serials:  map[string]int{},
	}
	first := l.newCall(nodes, request.Serial, record)
	arguments := AgentArguments{Marker: l.marker, Node: c.Transport.nodeNameWord(), Request: encoded}
	command := c.Transport.command(ctx, nodes, c.Agents.binary.script(origin, arguments))
	started := make(chan error)
	go l.run(ctx, command, started)
	if err := <-started; err != nil {
		return nil, err
	}
	var copied []byte
	if origin == copiedBinary {
		copied = c.Agents.binary.content
	}
	go l.feed(copied)
	return first, nil
}

// run passes on what the agents say until the command ends.
func (l *link) run(ctx context.Context, command *exec.Cmd, started chan<- error) {
	// The command is signalled when the thread that has started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(l.ended)
	defer l.kill()
	var stderr lastLine
	command.Stderr = &stderr
	input, output, err := startInOwnGroup(command)
	l.input = input
	started <- err
	if err != nil {
		return
	}
	// A shared connection of ssh can keep the pipe open after the command has ended.
	context.AfterFunc(ctx, func() { _ = output.Close() })
	receive(output, l.marker, l.deliver)

	failure := errBrokeOff
	if err := command.Wait(); err != nil {
		prefix := command.Args[0] + ": "
		cause := cmp.Or(stderr.String(), err.Error())
		failure = fmt.Errorf("%s%s", prefix, strings.TrimPrefix(cause, prefix))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failure = failure
	l.call.failPending(failure)
}

// feed writes to the agents, which may be slow to read. The input stays open, because its end tells them to leave.
func (l *link) feed(copiedBinary []byte) {
	_, _ = l.input.Write(copiedBinary)
	for {
		select {
		case request := <-l.requests:
			_, _ = fmt.Fprintln(l.input, request)
		case <-l.ended:
			return
		}
	}
}

// ask sends a further request to some of the agents.
func (l *link) ask(nodes []string, request Request, record func(answer)) (*call, error) {
	if len(nodes) < len(l.nodes) {
		request.Nodes = nodes
	}
	encoded, err := encodeRequest(request)
	if err != nil {
		return nil, err
	}
	next := l.newCall(nodes, request.Serial, record)
	select {
	case <-l.requests:
	default:
	}
	l.requests <- encoded
	return next, nil
}

func (l *link) deliver(received answer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A transport that reaches one node at a time does not tell the agent its name.
	if len(l.nodes) == 1 {
		received.node = l.nodes[0]
	}
	if received.heard != 0 {
		l.serials[received.node] = received.heard
	}
	// A node that has hung may yet answer an earlier request.
	serial, isAgent := l.serials[received.node]
	if !isAgent || serial == l.call.serial {
		l.call.take(received)
	}
}

// agents lists the nodes on which the command has one that has spoken.
func (l *link) agents() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var nodes []string
	for node := range l.serials {
		nodes = append(nodes, node)
	}
	return nodes
}

func (l *link) hasEnded() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failure != nil
}

// close gives the agents a moment to leave by themselves, so that Slurm records a step that has succeeded.
func (l *link) close() {
	_ = l.input.Close()
	timer := time.AfterFunc(exitGrace, l.kill)
	defer timer.Stop()
	<-l.ended
}

func closeLinks(links []*link) {
	var closers sync.WaitGroup
	for _, l := range links {
		closers.Go(l.close)
	}
	closers.Wait()
}
