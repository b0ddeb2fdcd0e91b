package cluster

// This file starts agents with few commands, though one dead node can keep a Slurm step from starting anywhere.

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// startAgents leaves out, where agents stay, the nodes that have needed one too often.
func (r *round) startAgents(ctx context.Context, nodes []string) {
	if !r.crew.agentsStay {
		r.startInStages(ctx, r.cluster.Transport.batches(nodes))
		return
	}
	var sound, suspect []string
	for _, node := range nodes {
		earlier := r.crew.starts[node]
		switch {
		case !earlier.isDue(time.Now()):
			r.explainAbsence(node, cmp.Or(earlier.failure, errAgentsEnd))
		case earlier.failure == nil:
			sound = append(sound, node)
		default:
			suspect = append(suspect, node)
		}
	}
	r.startInStages(ctx, slices.Concat(r.cluster.Transport.batches(sound), r.cluster.Transport.batches(suspect)))
	// An attempt that the caller has cut short says nothing of a node.
	if errors.Is(ctx.Err(), context.Canceled) {
		return
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, node := range slices.Concat(sound, suspect) {
		var failure error
		if r.needsAgent(node) {
			failure = r.errs[node]
		}
		r.crew.noteStart(node, failure)
	}
}

// explainAbsence gives a node's failure a cause, unless it has one.
func (r *round) explainAbsence(node string, cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.errs[node] = cmp.Or(r.errs[node], cause)
}

// startInStages tries whole batches, then smaller groups of the nodes that are left, and then each of those alone.
func (r *round) startInStages(ctx context.Context, batches [][]string) {
	nodes := slices.Concat(batches...)
	hasOneNode := func(batch []string) bool { return len(batch) == 1 }
	joint := slices.DeleteFunc(batches, hasOneNode)
	r.startInWaves(ctx, joint, shareOfTime(r.deadline, 0.5))

	var groups [][]string
	for _, batch := range joint {
		left := r.selectNodes(batch, r.needsAgent)
		if len(left) > r.cluster.FanOut {
			// With this size, one dead node costs the fewest commands.
			size := int(math.Ceil(math.Sqrt(float64(len(left)))))
			groups = slices.AppendSeq(groups, slices.Chunk(left, size))
		}
	}
	r.startInWaves(ctx, groups, shareOfTime(r.deadline, 0.5))

	left := r.selectNodes(nodes, r.needsAgent)
	r.startInWaves(ctx, oneByOne(left), r.deadline)
	// Nodes that were cut short for the sake of others get what time is left.
	if len(left) > r.cluster.FanOut {
		r.startInWaves(ctx, oneByOne(r.selectNodes(left, r.wasLate)), r.deadline)
	}
}

func oneByOne(nodes []string) [][]string { return slices.Collect(slices.Chunk(nodes, 1)) }

func (r *round) wasLate(node string) bool {
	return r.needsAgent(node) && errors.Is(r.errs[node], errLate)
}

func (r *round) needsCopy(node string) bool { return r.cluster.Agents.needsCopy[node] }

func (r *round) mayHaveBinary(node string) bool { return !r.needsCopy(node) }

// startInWaves runs a command for each group, FanOut at a time. Each wave of commands gets
// an equal share of the time, so that nodes that hang do not use up that of the nodes after them.
func (r *round) startInWaves(ctx context.Context, groups [][]string, deadline time.Time) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	// However many waves there are, each command gets at least one of this many shares.
	const mostShares = 10
	shortestTimeout := time.Until(deadline) / mostShares
	fanOut := r.cluster.FanOut
	var workers errgroup.Group
	workers.SetLimit(fanOut)
	for i, group := range groups {
		wavesLeft := (len(groups) - i + fanOut - 1) / fanOut
		workers.Go(func() error {
			if ctx.Err() == nil {
				share := time.Until(deadline) / time.Duration(wavesLeft)
				r.startTogether(ctx, group, max(share, shortestTimeout))
			}
			return nil
		})
	}
	_ = workers.Wait()
}

// startTogether runs one command for all the nodes, and a second for those that turn out to need a copy of the binary.
func (r *round) startTogether(ctx context.Context, nodes []string, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	r.runCommand(ctx, r.selectNodes(nodes, r.mayHaveBinary), installedBinary)
	r.runCommand(ctx, r.selectNodes(nodes, r.needsCopy), copiedBinary)
}

// runCommand returns once its agents have answered or, if they stay, once they have heard.
func (r *round) runCommand(ctx context.Context, nodes []string, origin binaryOrigin) {
	if len(nodes) == 0 {
		return
	}
	asked, err := r.openLink(ctx, nodes, origin)
	if err != nil {
		for _, node := range nodes {
			r.record(answer{node: node, err: err})
		}
		return
	}
	asked.awaitHearing(ctx)
	if !r.crew.agentsStay || len(asked.link.agents()) == 0 {
		asked.finish(ctx)
		asked.link.close()
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.onNewLinks = append(r.onNewLinks, asked)
}

func (r *round) openLink(ctx context.Context, nodes []string, origin binaryOrigin) (*call, error) {
	if ctx.Err() != nil {
		return nil, errLate
	}
	r.mu.Lock()
	r.crew.commands++
	isAllowed := r.crew.mostCommands == 0 || r.crew.commands <= r.crew.mostCommands
	r.mu.Unlock()
	if !isAllowed {
		return nil, errNoStepsLeft
	}
	return r.cluster.openLink(nodes, r.request, origin, r.record)
}
