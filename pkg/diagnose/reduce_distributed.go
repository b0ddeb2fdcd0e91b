package diagnose

// This file finds the culprits of a stall in torch.distributed. Where the calls leave a choice, it blames nobody.

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// distributedStall is what holds up the waiters.
type distributedStall struct {
	distributedWaits
	// exited are awaited ranks, and late the threads that keep the other awaited ranks from their calls.
	exited []*process
	late   []*thread
	// odd are the waiters that are not in the collective of their group's majority.
	odd []*thread
}

// concludeDistributed is for a job that has waiters in torch.distributed, and in which no call has ended.
func (c *conclusion) concludeDistributed() {
	waiters := c.distributed.waiters
	busy := having(waiters, func(t *thread) bool { return !c.singlePass && t.usesCPU() })
	switch {
	case !c.singlePass && len(c.snapshot.Passes) == 1:
		c.grounds = onePassIsTooFew
	case slices.ContainsFunc(waiters, (*thread).hasJustEnteredCall):
		c.grounds = callsChange
	case len(busy) > 0:
		for _, t := range busy {
			t.markOpaque(reasonBusyInDistributed)
		}
		c.setSinks(nodesOf(busy))
		c.grounds = partNotJudged
	default:
		c.markDistributedWaiters()
		c.blameDistributed()
	}
}

// markDistributedWaiters is for those that stand still.
func (c *conclusion) markDistributedWaiters() {
	for _, t := range c.distributed.waiters {
		t.State = Blocked
		if t.isPointToPoint() && c.peerOfCall(t).IsNumber() {
			t.WaitsFor = []mpi.Value{c.peerOfCall(t)}
		}
	}
	for _, group := range c.distributed.groups {
		for _, meeting := range group.meetings {
			lacking := group.membersBesides(meeting)
			for _, t := range meeting {
				t.WaitsFor = lacking
				t.Collective = len(lacking) > 0
			}
		}
	}
}

func (c *conclusion) blameDistributed() {
	c.blocked = c.distributed.waiters
	if c.awaitsMissingRank() {
		c.setSinks([]*node{{runnable: true, sink: sinkMissing}})
		c.grounds = partNotJudged
		return
	}
	c.grounds = ranksWaitInDistributed
	c.blameLateRanks(c.lateRanks())
	for _, group := range c.distributed.groups {
		c.distributed.odd = append(c.distributed.odd, c.oddMembers(group)...)
	}
	c.blameThreads(c.distributed.odd)

	// All members of a healthy collective are in it for a moment.
	isOneCall := func(g *processGroup) bool { return len(g.meetings) == 1 && len(g.absent) == 0 }
	if c.singlePass && len(c.culprits) == 0 && slices.ContainsFunc(c.distributed.groups, isOneCall) {
		c.grounds = onePassIsTooFew
	}
}

// awaitsMissingRank also counts a wait whose peers are not known.
func (c *conclusion) awaitsMissingRank() bool {
	if !c.hasMissingRank() {
		return false
	}
	isMissing := func(rank mpi.Value) bool { return c.rank(rank) == nil }
	return slices.ContainsFunc(c.distributed.waiters, func(t *thread) bool {
		return c.peersOfCall(t) == nil || slices.ContainsFunc(t.WaitsFor, isMissing)
	})
}

// lateRanks are outside torch.distributed, or stopped, and are known to be waited for.
func (c *conclusion) lateRanks() []*process {
	var awaited []mpi.Value
	for _, t := range having(c.distributed.waiters, (*thread).isPointToPoint) {
		awaited = append(awaited, t.WaitsFor...)
	}
	for _, group := range c.distributed.groups {
		awaited = append(awaited, c.awaitedMembers(group)...)
	}
	for _, p := range c.stoppedProcesses() {
		if c.isStoppedAlone(p) {
			awaited = append(awaited, p.Rank)
		}
	}
	slices.Sort(awaited)
	var late []*process
	for _, rank := range slices.Compact(awaited) {
		if p := c.rank(rank); p != nil && c.distributed.byProcess[p] == nil {
			late = append(late, p)
		}
	}
	return late
}

// awaitedMembers leaves out those that may have entered the collective with async_op, and gone on.
func (c *conclusion) awaitedMembers(group *processGroup) []mpi.Value {
	awaited := slices.DeleteFunc(slices.Clone(group.absent), func(rank mpi.Value) bool {
		p := c.rank(rank)
		return p != nil && p.Distributed != nil && p.Distributed.Pending && c.distributed.byProcess[p] == nil
	})
	if len(awaited) == 0 && len(group.absent) == 1 {
		return group.absent
	}
	if len(awaited) > 1 && !group.needsEveryMember() {
		return nil
	}
	return awaited
}

// blameLateRanks follows the main thread of each to what holds it, such as a worker of a DataLoader.
func (c *conclusion) blameLateRanks(late []*process) {
	var ends []*node
	for _, p := range late {
		if p.State == snapshot.Exited {
			c.distributed.exited = append(c.distributed.exited, p)
		}
		if len(p.threads) == 0 {
			c.blameProcess(p)
			continue
		}
		main := &p.threads[0]
		behind := slices.DeleteFunc(withoutLastResorts(sinksBehind([]*thread{main})), func(n *node) bool {
			return n.thread == nil || n.thread.Distributed != nil && n.sink != sinkStopped
		})
		if len(behind) == 0 {
			behind = []*node{main.node}
		}
		ends = append(ends, behind...)
	}
	c.setSinks(ends)
	c.distributed.late = mostTellingFirst(slices.Compact(threadsAt(ends)))
	c.blameThreads(c.distributed.late)
}

// oddMembers gives none unless the group's members wait only for each other, and most are in one collective.
func (c *conclusion) oddMembers(group *processGroup) []*thread {
	var others []*thread
	for _, rank := range group.absent {
		t := c.distributed.byProcess[c.rank(rank)]
		if t == nil || !c.exchangesWithin(t, group) {
			return nil
		}
		others = append(others, t)
	}
	largest := slices.MaxFunc(group.meetings, func(a, b []*thread) int { return cmp.Compare(len(a), len(b)) })
	if 2*len(largest) <= len(group.members) {
		return nil
	}
	for _, meeting := range group.meetings {
		if meeting[0] != largest[0] {
			others = append(others, meeting...)
		}
	}
	sortThreads(others)
	// Work.wait may be for the majority's own collective.
	if named := having(others, func(t *thread) bool { return t.torchClass() != calls.TorchUnknown }); len(named) > 0 {
		return named
	}
	return others
}

// exchangesWithin reports a send or a receive that waits in vain for a member of a group.
func (c *conclusion) exchangesWithin(t *thread, group *processGroup) bool {
	if !t.isPointToPoint() || c.distributed.mayTransfer {
		return false
	}
	_, isMember := slices.BinarySearch(group.members, c.peerOfCall(t))
	return isMember || len(group.members) == len(c.byRank)
}
