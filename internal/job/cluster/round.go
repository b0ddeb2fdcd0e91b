package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"
)

var (
	errLate     = errors.New("no whole answer came in time")
	errNotAsked = errors.New("no time was left to ask. Raise --timeout or --fanout")
	errBrokeOff = errors.New("its answer broke off")
)

// round is one request to many nodes.
type round struct {
	cluster   *Cluster
	crew      *crew
	request   Request
	deadline  time.Time
	nodeCount int
	// onKeptLinks are the calls to agents of earlier rounds.
	onKeptLinks []*call

	// mu guards the rest, the crew's count of commands, and needsCopy of the agents.
	mu sync.Mutex
	// onNewLinks are the calls that have started agents that may stay.
	onNewLinks []*call
	replies    map[string]*Reply
	errs       map[string]error
	// served has the nodes whose agent is at work on the request, or has done it.
	served map[string]bool
}

// ask runs a round. The nodes that give no answer by the deadline are noted as failures.
func (c *Cluster) ask(ctx context.Context, nodes []string, request Request, deadline time.Time) map[string]*Reply {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	crew := c.crew(ctx)
	c.Agents.serial++
	request.Serial = c.Agents.serial
	request.Stay = crew.agentsStay
	request.Options = c.Options
	request.Timeout = time.Until(deadline)
	r := &round{
		cluster:   c,
		crew:      crew,
		request:   request,
		deadline:  deadline,
		nodeCount: len(nodes),
		replies:   map[string]*Reply{},
		errs:      map[string]error{},
		served:    map[string]bool{},
	}
	c.Progress(0, len(nodes))

	r.askStayingAgents(ctx, nodes)
	if ctx.Err() == nil {
		r.startAgents(ctx, r.selectNodes(nodes, r.needsAgent))
	}
	r.finish(ctx)
	for _, node := range r.selectNodes(nodes, r.hasNotAnswered) {
		c.noteFailure(node, cmp.Or(r.errs[node], errNotAsked).Error())
	}
	return r.replies
}

func (c *Cluster) crew(ctx context.Context) *crew {
	name := c.allocation().ID
	if c.Agents.crews[name] == nil {
		c.Agents.crews[name] = newCrew(c.Transport.terms(ctx))
	}
	return c.Agents.crews[name]
}

// askStayingAgents returns once they have heard. They say so at once, so the wait for those of a dead node is short.
func (r *round) askStayingAgents(ctx context.Context, nodes []string) {
	const longestWait = 5 * time.Second
	for l, ofLink := range r.crew.nodesByLink(nodes) {
		if asked, err := l.ask(ofLink, r.request, r.record); err == nil {
			r.onKeptLinks = append(r.onKeptLinks, asked)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, min(time.Until(r.deadline)/4, longestWait))
	defer cancel()
	for _, asked := range r.onKeptLinks {
		asked.awaitHearing(ctx)
	}
}

// finish waits for the agents that stay, and closes the links that are of no further use.
func (r *round) finish(ctx context.Context) {
	for _, asked := range r.onKeptLinks {
		asked.finish(ctx)
	}
	var partial []*link
	for _, asked := range r.onNewLinks {
		// srun passes on no input until every node of its step has connected.
		if hasSilentNodes := asked.finish(ctx); hasSilentNodes {
			partial = append(partial, asked.link)
		} else {
			r.crew.keep(asked.link)
		}
	}
	closeLinks(slices.Concat(partial, r.crew.takeIdleLinks()))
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

func (r *round) needsAgent(node string) bool { return r.hasNotAnswered(node) && !r.served[node] }

func (r *round) record(received answer) {
	var reply *Reply
	err := received.err
	if received.heard == 0 && err == nil {
		reply, err = decodeReply(received.data)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.served[received.node] = err == nil
	r.errs[received.node] = err
	switch {
	case errors.Is(err, errNoBinary):
		r.cluster.Agents.needsCopy[received.node] = true
	case reply == nil:
	case reply.Failure != "":
		r.errs[received.node] = errors.New(reply.Failure)
	default:
		r.replies[received.node] = reply
		r.cluster.Progress(len(r.replies), r.nodeCount)
	}
}

func decodeReply(data []byte) (*Reply, error) {
	var reply Reply
	if err := json.Unmarshal(data, &reply); err != nil {
		return nil, errDamaged
	}
	return &reply, nil
}
