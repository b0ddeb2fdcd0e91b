package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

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
	partner := a.join.Partner(op.comm, op.Operation)
	if partner != nil && partner.Kind == mpi.Message && partner.Status == mpi.Pending {
		return a.peer(op, op.PeerWorld)
	}
	// No transport lies between a rank and itself, but MPICH keeps such messages in a queue of their own.
	if peer == p && !a.frozen && !op.comm.Counted && !slices.ContainsFunc(op.comm.Receives.Items, func(r mpi.Operation) bool { return r.Open() }) {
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
	// MPI_Mprobe has taken it out of the queue, and only MPI_Mrecv lets it go on.
	if partner != nil && partner.Kind == mpi.Probe && !unseen {
		return a.peer(op, op.PeerWorld)
	}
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
