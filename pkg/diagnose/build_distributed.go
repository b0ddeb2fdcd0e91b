package diagnose

// This file says who waits for whom in torch.distributed. That is no part of the graph, where each such thread is a
// sink: the back end's threads and its time limits can always act.

import (
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// distributedWaits are those of a job.
type distributedWaits struct {
	waiters []*thread
	// groups are those of the waiters in collectives, as far as their members are known.
	groups []*processGroup
	// byProcess has the first waiter of each.
	byProcess map[*process]*thread
	// mayTransfer says that a send and a receive fit each other, but for their tags. Their message may be on its way.
	mayTransfer bool
}

// processGroup stands for all groups with the same members.
type processGroup struct {
	members []mpi.Value
	// meetings has the waiters in each of its collectives.
	meetings [][]*thread
	// absent are the members that are in none of them.
	absent []mpi.Value
}

func (j *job) findDistributedWaits() distributedWaits {
	var found distributedWaits
	for i := range j.processes {
		found.waiters = append(found.waiters, j.distributedWaiters(&j.processes[i])...)
	}
	found.byProcess = make(map[*process]*thread, len(found.waiters))
	for _, t := range slices.Backward(found.waiters) {
		found.byProcess[t.process] = t
	}
	isInKnownGroup := func(t *thread) bool { return !t.isPointToPoint() && j.peersOfCall(t) != nil }
	membersOf := func(t *thread) string { return fmt.Sprint(j.peersOfCall(t).Runs) }
	for _, waiters := range splitThreads(having(found.waiters, isInKnownGroup), membersOf) {
		found.groups = append(found.groups, newProcessGroup(j.peersOfCall(waiters[0]), waiters))
	}
	found.mayTransfer = j.haveSendAndItsReceive(found)
	return found
}

// haveSendAndItsReceive takes a peer that is not known for any.
func (j *job) haveSendAndItsReceive(waits distributedWaits) bool {
	isReceive := func(t *thread) bool { return t != nil && t.torchClass() == calls.TorchReceive }
	anyReceives := slices.ContainsFunc(waits.waiters, isReceive)
	return slices.ContainsFunc(waits.waiters, func(sender *thread) bool {
		if sender.torchClass() != calls.TorchSend {
			return false
		}
		destination := j.peerOfCall(sender)
		if !destination.IsNumber() {
			return anyReceives
		}
		receiver := waits.byProcess[j.rank(destination)]
		if !isReceive(receiver) {
			return false
		}
		source := j.peerOfCall(receiver)
		return !source.IsNumber() || source == sender.process.Rank
	})
}

// peersOfCall gives nil if they are not known, or cannot be this job's.
func (j *job) peersOfCall(t *thread) *mpi.Group {
	call := t.Distributed
	switch {
	case !t.process.Rank.IsNumber():
		return nil
	case call.AllRanks:
		return &j.worldOf(t.process).ranks
	case call.Peers.Size() == 0 || call.Peers.Size() > len(j.byRank) || len(j.worlds) > 1:
		return nil
	default:
		return call.Peers
	}
}

func newProcessGroup(members *mpi.Group, waiters []*thread) *processGroup {
	group := &processGroup{meetings: splitThreads(waiters, func(t *thread) string { return t.Distributed.Name })}
	for _, rank := range members.Members() {
		group.members = append(group.members, rank)
	}
	group.absent = group.membersBesides(waiters)
	return group
}

func (g *processGroup) membersBesides(threads []*thread) []mpi.Value {
	present := ranksOf(threads)
	return slices.DeleteFunc(slices.Clone(g.members), func(rank mpi.Value) bool {
		_, isPresent := slices.BinarySearch(present, int(rank))
		return isPresent
	})
}

// needsEveryMember reports whether no absent member can have passed the group's collectives already.
func (g *processGroup) needsEveryMember() bool {
	return slices.ContainsFunc(g.meetings, func(meeting []*thread) bool {
		return meeting[0].torchClass() == calls.TorchSynchronizing
	})
}

// peerOfCall is for a send or a receive. It gives Unknown for a receive from any rank too.
func (j *job) peerOfCall(t *thread) mpi.Value {
	return j.peersOfCall(t).WorldRank(0)
}

// splitThreads groups threads by a key, in the order of the first of each.
func splitThreads[K comparable](threads []*thread, keyOf func(*thread) K) [][]*thread {
	var parts [][]*thread
	indexOf := map[K]int{}
	for _, t := range threads {
		key := keyOf(t)
		if _, known := indexOf[key]; !known {
			indexOf[key] = len(parts)
			parts = append(parts, nil)
		}
		parts[indexOf[key]] = append(parts[indexOf[key]], t)
	}
	return parts
}
