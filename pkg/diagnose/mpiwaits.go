package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// connectCall gives a thread inside MPI its release condition.
func (a *analysis) connectCall(t *thread) {
	call := t.Call
	switch {
	case call.State == mpi.CallInCallback:
		t.release(endWorking)
	case call.State == mpi.CallPolling:
		t.release(endPolling)
	case call.State == mpi.CallBusy:
		t.release(endMoving)
	case call.Inner == "MPI_Finalize" && call.State != mpi.CallWaiting && t.process.MPI != nil && t.process.MPI.Info.Phase == mpi.Finalizing:
		t.finalizing = true
		t.node.needs = []*node{a.everyoneFinalizes()}
	case call.State != mpi.CallWaiting, !strings.HasPrefix(call.Inner, "MPI_Wait") && call.Awaits.Freed > 0,
		len(call.Awaits.Requests) == 0 && synchronizes(call.Inner):
		a.connectOpaque(t)
	default:
		t.node.needs = []*node{a.awaited(t, t.process, call.Awaits)}
		if !a.stayedInCall(t) {
			t.release(endMoving)
		} else if t.unproven && !a.frozen {
			a.demandStillness(t)
		}
	}
}

// demandStillness is for a wait on messages that nothing counts. One may be on
// its way at any moment, so only many equal looks show that none is.
func (a *analysis) demandStillness(t *thread) {
	numbered := !slices.ContainsFunc(t.awaits, func(op operation) bool { return !op.Sequence.IsNumber() })
	switch unchanged := t.unchangedLooks(); {
	case unchanged < min(len(t.process.earlier), allLooks) || t.process.progressed():
		t.release(endMoving)
	case a.apart:
		t.release(endOpaque)
		t.node.detail = readApart
	case !numbered && t.process.MPI.Info.Activity == 0:
		// The same call twice proves nothing.
		t.release(endOpaque)
		t.node.detail = "this build has no known count of completed requests, so a healthy loop would look the same. Run `rankscope layout learn`"
	case unchanged+1 < stillLooks:
		t.node.needs[0] = a.soft(t.node.needs[0])
	}
}

func (a *analysis) everyoneFinalizes() *node {
	if a.finalizeAll == nil {
		a.finalizeAll = a.add(node{})
		for rank := range a.byRank {
			p := a.byRank[rank]
			if p == nil || p.State != snapshot.Exited && (p.MPI == nil || p.MPI.Info.Phase != mpi.Finalizing && p.MPI.Info.Phase != mpi.Finalized) {
				a.finalizeAll.needs = append(a.finalizeAll.needs, a.sender(mpi.Value(rank)))
			}
		}
	}
	return a.finalizeAll
}

func (a *analysis) end(kind endKind, p *process, detail string) *node {
	return a.add(node{free: true, end: kind, process: p, detail: detail})
}

// sender holds if a world rank can start new communication.
func (a *analysis) sender(rank mpi.Value) *node {
	if p := a.rank(rank); p != nil {
		return p.sender
	}
	if a.missingRanks[rank] == nil {
		if a.missingRanks[rank] = a.end(endMissing, nil, ""); !rank.IsNumber() {
			a.missingRanks[rank].end, a.missingRanks[rank].detail = endOutside, "a process outside this job"
		}
	}
	return a.missingRanks[rank]
}

func (p *process) index() {
	if p.operations.look != nil {
		return
	}
	p.operations.look = p.Process.Process
	for c := range p.Communicators() {
		comm := &p.MPI.Communicators[c]
		for _, collective := range comm.Collectives {
			if p.collectives == nil {
				p.collectives = map[target.Address]*nonblocking{}
			}
			p.collectives[collective.Request] = &nonblocking{Collective: collective, comm: comm}
		}
	}
}

// awaited is the condition for a set of a process's requests to complete. The
// thread, if there is one, gets a note of them.
func (a *analysis) awaited(t *thread, p *process, awaits mpi.Awaited) *node {
	p.index()
	needs := make([]*node, 0, len(awaits.Requests))
	if t != nil {
		t.awaits = slices.Grow(t.awaits, len(awaits.Requests))
	}
	for _, address := range awaits.Requests {
		if op, ok := p.operations.find(address); ok {
			needs = append(needs, a.completion(t, p, op))
		} else if collective := p.collectives[address]; collective != nil {
			needs = append(needs, a.step(t, p, collective))
		} else {
			needs = append(needs, a.end(endOpaque, p, "a request that could not be read"))
		}
	}
	if awaits.Others > 0 {
		needs = append(needs, a.end(endOutside, p, "a request that is no message: file I/O, one-sided access or a generalized request"))
	}
	if awaits.Freed > 0 {
		// Only another thread, by using the request anew, can complete it.
		needs = append(needs, a.anyThread(p))
	}
	if len(needs) == 0 {
		return a.end(endMoving, p, "")
	}
	return a.combine(awaits.Any, needs)
}

// step is the condition for a nonblocking collective to get one step further.
func (a *analysis) step(t *thread, p *process, collective *nonblocking) *node {
	if t != nil {
		t.started = append(t.started, collective)
		// Its steps are operations, unless the snapshot is damaged.
		steps := collective.Awaits
		steps.Requests = slices.DeleteFunc(slices.Clone(steps.Requests), func(r target.Address) bool { return p.collectives[r] != nil })
		return a.awaited(t, p, steps)
	}
	if collective.node == nil {
		collective.node = a.add(node{})
		collective.node.needs = []*node{a.awaited(nil, p, collective.Awaits)}
	}
	return collective.node
}

// backgroundOf holds if a process's library can send by itself: nonblocking
// collectives and chained requests advance while the application waits for
// something else.
func (a *analysis) backgroundOf(p *process) *node {
	if p.background != nil {
		return p.background
	}
	p.index()
	p.background = a.add(node{any: true, needs: []*node{p.sender}})
	if p.MPI != nil && p.MPI.State != snapshot.Complete {
		p.background.needs = append(p.background.needs, a.end(endOpaque, p, p.MPI.Reason))
	}
	for c := range p.Communicators() {
		comm := &p.MPI.Communicators[c]
		for _, collective := range comm.Collectives {
			p.background.needs = append(p.background.needs, a.step(nil, p, p.collectives[collective.Request]))
		}
		for _, items := range [][]mpi.Operation{comm.Sends.Items, comm.Receives.Items} {
			for i := range items {
				if items[i].Chained && items[i].Open() {
					p.background.needs = append(p.background.needs, a.completion(nil, p, operation{&items[i], comm}))
				}
			}
		}
	}
	return p.background
}

// peer holds if a world rank can post the other half of an operation.
func (a *analysis) peer(op operation, rank mpi.Value) *node {
	if p := a.rank(rank); p != nil && op.Internal {
		return a.backgroundOf(p)
	}
	return a.sender(rank)
}

// anyMember is one node for all the wildcards on a group, which keeps the graph linear.
func (a *analysis) anyMember(op operation) *node {
	group := op.comm.Peers()
	key := 2 * group
	if op.Internal {
		key++
	}
	if a.wildcards[key] == nil {
		members := a.add(node{any: true})
		a.wildcards[key] = members
		for _, rank := range a.snapshot.Groups[group].Members() {
			members.needs = append(members.needs, a.peer(op, rank))
		}
	}
	return a.wildcards[key]
}

func (a *analysis) completion(t *thread, p *process, op operation) *node {
	if t != nil {
		t.awaits = append(t.awaits, op)
		t.unproven = t.unproven || !a.isCounted(op) || a.frozen && a.hasEnded(op.PeerWorld)
	}
	queue := &op.comm.Receives
	if op.Kind == mpi.Send {
		queue = &op.comm.Sends
	}
	switch {
	case !op.Open():
		return a.end(endMoving, p, "")
	case queue.State != snapshot.Complete && queue.State != snapshot.Unsupported:
		return a.end(endOpaque, p, queue.Reason)
	case op.Kind == mpi.Send:
		return a.sendCompletion(p, op)
	case a.frozen && op.comm.Counted && !a.isCounted(op):
		// Only a second look could show that no message is on its way.
		return a.end(endInFlight, p, "")
	}
	return a.receiveCompletion(p, op)
}

// isCounted reports whether counters on both sides show what is in flight for an operation.
func (a *analysis) isCounted(op operation) bool {
	counts := func(peer mpi.Value) bool {
		theirs := a.join.Counterpart(op.comm, peer)
		if theirs == nil {
			// A peer that has freed the communicator took its counters along. One that
			// has ended has handed over its last message, and a missing one can act anyway.
			rank := a.snapshot.Groups[op.comm.Peers()].WorldRank(peer)
			return a.rank(rank) == nil || a.hasEnded(rank)
		}
		return theirs.Counted
	}
	if !op.comm.Counted || op.Peer.IsNumber() {
		return op.comm.Counted && counts(op.Peer)
	}
	key := op.comm.Key()
	if _, known := a.counted[key]; !known {
		a.counted[key] = true
		for peer := range a.snapshot.Groups[op.comm.Peers()].Members() {
			a.counted[key] = a.counted[key] && counts(mpi.Value(peer))
		}
	}
	return a.counted[key]
}

func (a *analysis) hasEnded(rank mpi.Value) bool {
	p := a.rank(rank)
	return p != nil && (p.State == snapshot.Exited || p.phase() == mpi.Finalized)
}

// transfer is a message that has left, or a pair that has matched. It may need
// no more from the peer, but a peer outside MPI is the likely cause of a delay.
func (a *analysis) transfer(p *process, peerRank mpi.Value) *node {
	peer := a.rank(peerRank)
	if peer == nil || !peer.inMPI() && peer.State != snapshot.Exited || peer.State == snapshot.Stopped && !a.frozen {
		return a.soft(a.sender(peerRank))
	}
	return a.end(endInFlight, p, fmt.Sprintf("between %s and rank %v", p.name(), peerRank))
}

func (a *analysis) receiveCompletion(p *process, op operation) *node {
	if op.Status == mpi.Matched {
		if op.Actual == nil {
			return a.end(endMoving, p, "")
		}
		return a.transfer(p, op.Actual.PeerWorld)
	}
	// What is in flight has no visible tag, so any of it might match.
	inFlight := a.join.InFlight(op.comm)
	if op.Peer.IsNumber() {
		i, found := slices.BinarySearchFunc(inFlight, op.PeerWorld, func(f snapshot.InFlight, rank mpi.Value) int { return cmp.Compare(f.PeerWorld, rank) })
		if inFlight = inFlight[i:]; !found {
			inFlight = nil
		}
	}
	if len(inFlight) > 0 {
		return a.transfer(p, inFlight[0].PeerWorld)
	}
	if !op.Peer.IsNumber() {
		return a.anyMember(op)
	}
	if peer := a.rank(op.PeerWorld); peer != nil && a.ranAhead(op, peer) {
		return a.end(endMoving, peer, "")
	}
	return a.peer(op, op.PeerWorld)
}

// ranAhead reports whether the receiver has taken in messages of which the
// sender, read earlier, shows no trace.
func (a *analysis) ranAhead(op operation, peer *process) bool {
	theirs := a.join.Counterpart(op.comm, op.Peer)
	return theirs != nil && theirs.Counted && op.comm.Counted && peer.State != snapshot.Exited &&
		theirs.Channel(op.comm.Rank).Sent != op.comm.Channel(int(op.Peer)).Received
}

// surelyUnbuffered is above the eager limit of every common transport.
const surelyUnbuffered = 1 << 17

func (a *analysis) sendCompletion(p *process, op operation) *node {
	if op.Peer == mpi.Unknown {
		return a.blindSend(p, op)
	}
	peer := a.rank(op.PeerWorld)
	if partner := a.join.Partner(op.comm, op.Operation); partner != nil && partner.Kind == mpi.Message && partner.Status == mpi.Pending {
		return a.peer(op, op.PeerWorld)
	}
	if peer == nil {
		return a.sender(op.PeerWorld)
	}
	theirs := a.join.Counterpart(op.comm, op.Peer)
	if theirs != nil && theirs.Unexpected.State != snapshot.Complete {
		return a.end(endOpaque, peer, theirs.Unexpected.Reason)
	}
	// A send that the receiver has not seen, and that needs its answer, waits for it to enter MPI.
	needsAnswer := op.Mode == mpi.Synchronous || op.Bytes >= surelyUnbuffered
	unseen := theirs != nil && theirs.Counted && op.Sequence.IsNumber() && int16(uint16(op.Sequence)-theirs.Channel(op.comm.Rank).Received) > 0
	left := theirs == nil && !a.frozen && a.hasLeft(op, op.PeerWorld)
	if left && (needsAnswer || !op.comm.Counted) || needsAnswer && unseen && !peer.inMPI() {
		return peer.sender
	}
	return a.transfer(p, op.PeerWorld)
}

// hasLeft reports whether a rank takes no more messages in. MPICH lets go of its communicators before it leaves MPI_Finalize.
func (a *analysis) hasLeft(op operation, rank mpi.Value) bool {
	p := a.rank(rank)
	return a.hasEnded(rank) || p != nil && !op.comm.Counted && p.phase() == mpi.Finalizing && len(p.Communicators()) == 0
}

// blindSend is a send that keeps no destination, and that waits at none of the
// members. Its receiver is one that takes nothing in now, or else it is under way.
func (a *analysis) blindSend(p *process, op operation) *node {
	key := op.comm.Key()
	if a.deaf[key] == nil {
		var away, gone []*node
		for _, rank := range a.snapshot.Groups[op.comm.Peers()].Members() {
			if peer := a.rank(rank); a.hasLeft(op, rank) {
				gone = append(gone, peer.sender)
			} else if peer == nil || !peer.inMPI() || peer.State == snapshot.Stopped && !a.frozen {
				away = append(away, a.sender(rank))
			}
		}
		switch {
		case len(away) > 0:
			a.deaf[key] = a.soft(a.combine(true, away))
		case len(gone) > 0 && !a.frozen:
			a.deaf[key] = a.combine(true, gone)
		default:
			a.deaf[key] = a.end(endInFlight, p, "from "+p.name())
		}
	}
	return a.deaf[key]
}
