package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// This file is about work whose steps cannot be seen. Such work can always still act, so nothing here is part of a
// deadlock. It only says whom a stall is blamed on.

const (
	phraseUnseenRequest = "a request whose steps cannot be seen"
	phraseUnseenWork    = "work that MPI does in the background, and whose steps cannot be seen"
)

// unseenWaits holds what many threads would otherwise work out anew. Each part is made when a wait first needs it.
type unseenWaits struct {
	// lateRanks is the result of the method of that name.
	lateRanks *node
	// halfFreed has, by their ID, the communicators that only some of their members hold.
	halfFreed map[string][]*holders
}

// unlessExplained is a condition that can come true by itself. It is blamed on the suspects, and on the sink only if
// no chain of waits in the job has any other end.
func (g *graph) unlessExplained(sink *node, suspects ...*node) *node {
	sink.lastResort = true
	return g.anyOf(append(slices.Clip(suspects), sink))
}

// withoutLastResorts applies the rule of unlessExplained to the sinks that were found.
func withoutLastResorts(sinks []*node) []*node {
	isLastResort := func(n *node) bool { return n.lastResort }
	switch {
	case slices.ContainsFunc(sinks, func(n *node) bool { return !n.lastResort }):
		return slices.DeleteFunc(sinks, isLastResort)
	case slices.ContainsFunc(sinks, isAwaitedSleeper):
		// It explains more than a call of which nothing is known.
		return slices.DeleteFunc(sinks, func(n *node) bool { return n.sink == sinkOpaque })
	default:
		return sinks
	}
}

// isAwaitedSleeper recognises the sink of a thread for which another is known to wait.
func isAwaitedSleeper(n *node) bool {
	return n.sink == sinkWorking && n.thread != nil && n.thread.process.awaitedThreads()[n.thread.ID]
}

// completionOfOthers is the condition for the awaited requests that no queue describes.
func (b *builder) completionOfOthers(p *process, awaits mpi.Awaited) *node {
	if awaits.Remote < awaits.Others {
		return b.addSink(sinkOutside, p, phraseOtherRequest)
	}
	sink := b.addSink(sinkOutside, p, phraseUnseenRequest)
	if len(awaits.Peers) == 0 {
		return b.unlessExplained(sink, b.lateRanks())
	}
	var suspects []*node
	for _, rank := range slices.Compact(slices.Sorted(slices.Values(awaits.Peers))) {
		suspects = append(suspects, b.actsOrAdvances(rank))
	}
	return b.unlessExplained(sink, suspects...)
}

func (b *builder) actsOrAdvances(rank mpi.Value) *node {
	if p := b.rank(rank); p != nil {
		return b.backgroundOf(p)
	}
	return b.senderOf(rank)
}

// lateRanks is the condition that a rank acts for which an unseen request may wait. That is one which is behind in a
// count of collectives, or else any.
func (b *builder) lateRanks() *node {
	if b.unseen.lateRanks != nil {
		return b.unseen.lateRanks
	}
	suspects := b.ranksBehindInCounts()
	if len(suspects) == 0 {
		for rank := range b.ranks {
			suspects = append(suspects, b.senderOf(rank))
		}
	}
	b.unseen.lateRanks = b.anyOf(suspects)
	return b.unseen.lateRanks
}

func (b *builder) ranksBehindInCounts() []*node {
	furthest := map[snapshot.Key]mpi.Value{}
	for _, comm := range b.communicators {
		if key := comm.Key(); furthest[key] == 0 || hasBegunFewer(furthest[key], comm.Offloaded) {
			furthest[key] = comm.Offloaded
		}
	}
	var behind []*node
	for p, comm := range b.communicators {
		if hasBegunFewer(comm.Offloaded, furthest[comm.Key()]) {
			behind = append(behind, p.sender)
		}
	}
	return behind
}

// hasBegunFewer compares two values of [mpi.Communicator.Offloaded], which wrap around at 32 bits.
func hasBegunFewer(count, other mpi.Value) bool {
	return count != 0 && other != 0 && int32(other-count) > 0
}

// communicators yields each communicator as each process holds it.
func (j *job) communicators(yield func(*process, *snapshot.Communicator) bool) {
	for i := range j.processes {
		p := &j.processes[i]
		comms := p.Communicators()
		for n := range comms {
			if !yield(p, &comms[n]) {
				return
			}
		}
	}
}

// appendUnseenWork adds to the ways in which a process can send a message of the library's own.
func (b *builder) appendUnseenWork(needs []*node, p *process) []*node {
	if p.MPI == nil || !p.MPI.Info.UnseenWork || !p.inMPI() {
		return needs
	}
	return append(needs, b.unlessExplained(b.addSink(sinkOutside, p, phraseUnseenWork), b.lateRanks()))
}

// holders are the members that hold one communicator.
type holders struct {
	comm    *snapshot.Communicator
	senders []*node
}

// orOnFreedCommunicator widens the condition for an operation that may be left from a freed communicator. Those who
// still hold one with the same ID, of which this rank was a member, may be its true peers.
func (b *builder) orOnFreedCommunicator(p *process, op operation, completion *node) *node {
	if !op.Unanchored {
		return completion
	}
	if b.unseen.halfFreed == nil {
		b.unseen.halfFreed = b.findHalfFreed()
	}
	for _, earlier := range b.unseen.halfFreed[op.comm.ID] {
		if earlier.comm.Key() != op.comm.Key() && b.peersOf(earlier.comm).Contains(p.Rank) {
			completion = b.anyOf(append(slices.Clip(earlier.senders), completion))
		}
	}
	return completion
}

func (b *builder) findHalfFreed() map[string][]*holders {
	byKey := map[snapshot.Key]*holders{}
	var all []*holders
	for p, comm := range b.communicators {
		key := comm.Key()
		if byKey[key] == nil {
			byKey[key] = &holders{comm: comm}
			all = append(all, byKey[key])
		}
		byKey[key].senders = append(byKey[key].senders, p.sender)
	}
	halfFreed := map[string][]*holders{}
	for _, held := range all {
		isIntercommunicator := held.comm.Remote != snapshot.NoGroup
		if isIntercommunicator || len(held.senders) < b.peersOf(held.comm).Size() {
			halfFreed[held.comm.ID] = append(halfFreed[held.comm.ID], held)
		}
	}
	return halfFreed
}
