package cluster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// grace is how long a command gets to end by itself.
const grace = 300 * time.Millisecond

// round is one request to many nodes.
type round struct {
	*Cluster
	request Request
	total   int

	mu      sync.Mutex
	replies map[string]*Reply
	errs    map[string]error
}

// ask visits nodes. Those that give no answer by the deadline are lost, and are not asked again.
func (c *Cluster) ask(ctx context.Context, nodes []string, request Request, deadline time.Time) map[string]*Reply {
	request.Options, request.Patience = c.Options, time.Until(deadline)
	r := &round{Cluster: c, request: request, total: len(nodes), replies: map[string]*Reply{}, errs: map[string]error{}}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	// One step serves all nodes, but one dead node can keep it from starting anywhere.
	if c.Transport.label() != "" && len(nodes) > 1 {
		r.visit(ctx, nodes, time.Until(deadline)/2)
	}
	left := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return r.replies[node] != nil })
	// Nodes that hang must not use up the time of those that wait for a turn.
	const enough = 15 * time.Second
	patience := time.Until(deadline)
	if waves := (len(left) + c.FanOut - 1) / c.FanOut; waves > 1 {
		patience = max(patience/time.Duration(waves), min(patience/2, enough))
	}
	var workers errgroup.Group
	workers.SetLimit(c.FanOut)
	for _, node := range left {
		workers.Go(func() error {
			r.visit(ctx, []string{node}, patience)
			return nil
		})
	}
	_ = workers.Wait()
	for _, node := range left {
		if r.replies[node] == nil {
			c.lose(node, r.errs[node])
		}
	}
	return r.replies
}

func (r *round) visit(ctx context.Context, nodes []string, patience time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, ship := range []bool{false, true} {
		r.mu.Lock()
		chosen := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return r.lacksProgram[node] != ship })
		r.mu.Unlock()
		if len(chosen) > 0 {
			r.start(ctx, chosen, ship)
		}
	}
}

// start runs one command, and records a result for each of its nodes.
func (r *round) start(ctx context.Context, nodes []string, ship bool) {
	pending := map[string]bool{}
	for _, node := range nodes {
		pending[node] = true
	}
	err := r.run(ctx, nodes, ship, func(node string, answer []byte, err error) bool {
		if len(nodes) == 1 {
			node = nodes[0]
		}
		if pending[node] {
			delete(pending, node)
			r.record(node, answer, err)
		}
		return len(pending) == 0
	})
	if ctx.Err() != nil {
		err = errors.New("no whole answer came in time")
	}
	for node := range pending {
		r.record(node, nil, cmp.Or(err, errors.New("its answer broke off")))
	}
}

func (r *round) record(node string, answer []byte, err error) {
	reply := &Reply{}
	if err == nil && json.Unmarshal(answer, reply) != nil {
		err = errDamaged
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.errs[node] = err; err == nil {
		r.replies[node] = reply
	} else if errors.Is(err, errAbsent) {
		r.lacksProgram[node] = true
	}
	r.Progress(len(r.replies), r.total)
}

func (r *round) run(ctx context.Context, nodes []string, ship bool, done func(node string, answer []byte, err error) (all bool)) error {
	request, err := r.request.word()
	if err != nil {
		return err
	}
	mark, script := "rankscope"+rand.Text()[:10], r.program.startScript
	if ship {
		script = r.program.shipScript
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	command := r.Transport.command(ctx, nodes, script(mark, cmp.Or(r.Transport.label(), "here"), request))
	var complaint lastLine
	// In a group of its own, srun does not take the terminal's interrupt as a question.
	command.Stderr, command.WaitDelay, command.SysProcAttr = &complaint, grace, &syscall.SysProcAttr{Setpgid: true}
	input, inputErr := command.StdinPipe()
	output, outputErr := command.StdoutPipe()
	command.Cancel = func() error { return errors.Join(input.Close(), syscall.Kill(-command.Process.Pid, syscall.SIGTERM)) }
	if err := cmp.Or(inputErr, outputErr); err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	if ship {
		go func() { _, _ = input.Write(r.program.content) }()
	}
	// A shared connection of ssh can keep the pipe open after the command has ended.
	context.AfterFunc(ctx, func() { _ = output.Close() })
	receive(output, mark, func(node string, answer []byte, err error) {
		if done(node, answer, err) {
			time.AfterFunc(grace, cancel)
		}
	})
	if err = command.Wait(); err != nil {
		err = fmt.Errorf("%s: %s", command.Args[0], strings.TrimPrefix(cmp.Or(complaint.String(), err.Error()), command.Args[0]+": "))
	}
	return err
}

// lastLine keeps the end of a command's complaints. A banner comes before them.
type lastLine struct{ tail []byte }

func (l *lastLine) Write(p []byte) (int, error) {
	const kept = 500
	l.tail = append(l.tail, p...)
	l.tail = l.tail[max(len(l.tail)-kept, 0):]
	return len(p), nil
}

func (l *lastLine) String() string {
	text := bytes.TrimSpace(l.tail)
	return string(text[bytes.LastIndexByte(text, '\n')+1:])
}
