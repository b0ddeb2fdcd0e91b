package cluster

import (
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
	c.Progress(0, len(nodes))
	// One step serves all nodes, but one dead node can keep it from starting anywhere.
	if c.Transport.label() != "" && len(nodes) > 1 {
		r.visit(ctx, nodes, time.Until(deadline)/2)
	}
	left := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return r.replies[node] != nil })
	r.sweep(ctx, left, deadline)
	// Those that were cut short for the sake of others get what time is left.
	if len(left) > c.FanOut {
		r.sweep(ctx, slices.DeleteFunc(slices.Clone(left), func(node string) bool { return !errors.Is(r.errs[node], errLate) }), deadline)
	}
	for _, node := range left {
		if r.replies[node] == nil {
			c.lose(node, cmp.Or(r.errs[node], errNotAsked))
		}
	}
	return r.replies
}

var (
	errLate     = errors.New("no whole answer came in time")
	errNotAsked = errors.New("no time was left to ask. Raise --timeout or --fanout")
)

// sweep visits nodes one by one. Those that hang must not use up the time of those that wait for a turn.
func (r *round) sweep(ctx context.Context, nodes []string, deadline time.Time) {
	const mostShares = 10
	var workers errgroup.Group
	workers.SetLimit(r.FanOut)
	least := time.Until(deadline) / mostShares
	for i, node := range nodes {
		workers.Go(func() error {
			if waves := (len(nodes) - i + r.FanOut - 1) / r.FanOut; ctx.Err() == nil {
				r.visit(ctx, []string{node}, max(time.Until(deadline)/time.Duration(waves), least))
			}
			return nil
		})
	}
	_ = workers.Wait()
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
		err = errLate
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
	lines := strings.FieldsFunc(string(l.tail), func(r rune) bool { return r == '\n' || r == '\r' })
	// These only tell that the command has ended, and the line before them why.
	for len(lines) > 1 && slices.ContainsFunc([]string{"Exited with exit code", "Connection closed", "Job step aborted", "Timed out waiting for job step"}, func(text string) bool {
		return strings.Contains(lines[len(lines)-1], text)
	}) {
		lines = lines[:len(lines)-1]
	}
	return strings.Join(lines[max(len(lines)-1, 0):], "")
}
