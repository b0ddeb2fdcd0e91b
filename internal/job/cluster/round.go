package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

var (
	errLate     = errors.New("no whole answer came in time")
	errNotAsked = errors.New("no time was left to ask. Raise --timeout or --fanout")
	errBrokeOff = errors.New("its answer broke off")
)

// round is one request to many nodes.
type round struct {
	cluster   *Cluster
	request   Request
	deadline  time.Time
	nodeCount int

	// mu guards replies, errs and the cluster's needsCopy.
	mu      sync.Mutex
	replies map[string]*Reply
	errs    map[string]error
}

// ask runs a round. The nodes that give no answer by the deadline are noted as failures.
func (c *Cluster) ask(ctx context.Context, nodes []string, request Request, deadline time.Time) map[string]*Reply {
	request.Options = c.Options
	request.Timeout = time.Until(deadline)
	r := &round{
		cluster:   c,
		request:   request,
		deadline:  deadline,
		nodeCount: len(nodes),
		replies:   map[string]*Reply{},
		errs:      map[string]error{},
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	c.Progress(0, len(nodes))

	// One Slurm step serves all nodes, but one dead node can keep it from starting anywhere.
	if c.Transport.reachesManyNodes() && len(nodes) > 1 {
		r.askTogether(ctx, nodes, time.Until(deadline)/2)
	}
	unanswered := r.selectNodes(nodes, r.hasNotAnswered)
	r.askOneByOne(ctx, unanswered)
	// Nodes that were cut short for the sake of others get what time is left.
	if len(unanswered) > c.FanOut {
		r.askOneByOne(ctx, r.selectNodes(unanswered, r.wasLate))
	}
	for _, node := range r.selectNodes(unanswered, r.hasNotAnswered) {
		c.noteFailure(node, cmp.Or(r.errs[node], errNotAsked).Error())
	}
	return r.replies
}

// selectNodes calls wanted with the lock held.
func (r *round) selectNodes(nodes []string, wanted func(node string) bool) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var selected []string
	for _, node := range nodes {
		if wanted(node) {
			selected = append(selected, node)
		}
	}
	return selected
}

func (r *round) hasNotAnswered(node string) bool { return r.replies[node] == nil }

func (r *round) wasLate(node string) bool { return errors.Is(r.errs[node], errLate) }

func (r *round) needsCopy(node string) bool { return r.cluster.needsCopy[node] }

func (r *round) mayHaveBinary(node string) bool { return !r.needsCopy(node) }

// askOneByOne runs a command for each node, FanOut at a time. Each wave of commands gets
// an equal share of the time, so that nodes that hang do not use up that of the nodes after them.
func (r *round) askOneByOne(ctx context.Context, nodes []string) {
	// However many waves there are, each command gets at least one of this many shares.
	const mostShares = 10
	shortestTimeout := time.Until(r.deadline) / mostShares
	fanOut := r.cluster.FanOut
	var workers errgroup.Group
	workers.SetLimit(fanOut)
	for i, node := range nodes {
		wavesLeft := (len(nodes) - i + fanOut - 1) / fanOut
		workers.Go(func() error {
			if ctx.Err() == nil {
				share := time.Until(r.deadline) / time.Duration(wavesLeft)
				r.askTogether(ctx, []string{node}, max(share, shortestTimeout))
			}
			return nil
		})
	}
	_ = workers.Wait()
}

// askTogether runs one command for all the nodes, and a second for those that turn out to need a copy of the binary.
func (r *round) askTogether(ctx context.Context, nodes []string, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	r.runAndRecord(ctx, r.selectNodes(nodes, r.mayHaveBinary), installedBinary)
	r.runAndRecord(ctx, r.selectNodes(nodes, r.needsCopy), copiedBinary)
}

// runAndRecord runs one command, and records a result for each of its nodes.
func (r *round) runAndRecord(ctx context.Context, nodes []string, origin binaryOrigin) {
	if len(nodes) == 0 {
		return
	}
	pending := map[string]bool{}
	for _, node := range nodes {
		pending[node] = true
	}
	err := r.cluster.runAgents(ctx, nodes, r.request, origin, func(received answer) bool {
		// A transport that reaches one node at a time does not tell the agent its name.
		if len(nodes) == 1 {
			received.node = nodes[0]
		}
		if pending[received.node] {
			delete(pending, received.node)
			r.record(received)
		}
		return len(pending) == 0
	})
	if ctx.Err() != nil {
		err = errLate
	}
	for node := range pending {
		r.record(answer{node: node, err: cmp.Or(err, errBrokeOff)})
	}
}

func (r *round) record(received answer) {
	reply, err := decodeReply(received)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.errs[received.node] = err
	switch {
	case err == nil:
		r.replies[received.node] = reply
	case errors.Is(err, errNoBinary):
		r.cluster.needsCopy[received.node] = true
	}
	r.cluster.Progress(len(r.replies), r.nodeCount)
}

func decodeReply(received answer) (*Reply, error) {
	if received.err != nil {
		return nil, received.err
	}
	var reply Reply
	if err := json.Unmarshal(received.data, &reply); err != nil {
		return nil, errDamaged
	}
	return &reply, nil
}
