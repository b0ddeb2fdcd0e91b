package diagnose

import (
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// This file has what sends and receives share. build_sends.go and build_receives.go have their own rules.

// completionOfOperation is the condition for one of a process's sends, receives or probes to complete.
func (b *builder) completionOfOperation(p *process, op operation) *node {
	queue := &op.comm.Receives
	if op.Kind == mpi.Send {
		queue = &op.comm.Sends
	}
	// A queue that the library does not let us list can still hold what a call's arguments show.
	queueIsSound := queue.State == snapshot.Complete || queue.State == snapshot.Unsupported
	switch {
	case !op.Open():
		return b.addSink(sinkMoving, p, "")
	case !queueIsSound:
		return b.addSink(sinkOpaque, p, queue.Reason)
	case op.Kind == mpi.Send:
		return b.sendCompletion(p, op)
	case op.isReceiveOrProbe():
		return b.orWhenBacklogClears(p, op, b.receiveCompletion(p, op))
	default:
		return b.addSink(sinkOpaque, p, reasonUnknownWait)
	}
}

func (op operation) isReceiveOrProbe() bool {
	return op.Kind == mpi.Receive || op.Kind == mpi.Probe
}

// mayStayOnOwnSide reports a step of a collective on an intercommunicator. Unlike the application's own messages
// there, it may go between two members of one group.
func (op operation) mayStayOnOwnSide() bool {
	return op.Internal && op.comm.Remote != snapshot.NoGroup
}

// peerPosts is the condition that a world rank can post the other half of an operation.
//
// Evidence: an application's message takes a call by one of its threads. One of the library's own may also come from
// any work that the rank has under way.
func (b *builder) peerPosts(op operation, rank mpi.Value) *node {
	if p := b.rank(rank); p != nil && op.Internal {
		return b.backgroundOf(p)
	}
	return b.senderOf(rank)
}

// transferUnderWay is a message that has left, or a pair that has matched. It may need no more from the peer, so it is
// no deadlock. But a peer that does not drive its transports is the likely cause of a delay.
func (b *builder) transferUnderWay(p *process, peerRank mpi.Value) *node {
	peer := b.rank(peerRank)
	peerExited := peer != nil && peer.State == snapshot.Exited
	if !peerExited && b.makesNoProgress(peer) {
		return b.mayResolve(b.senderOf(peerRank))
	}
	return b.addSink(sinkInFlight, p, phraseBetween(p, peerRank))
}

// makesNoProgress reports whether a rank may not be driving its transports. It takes nil for a missing rank.
func (j *job) makesNoProgress(p *process) bool {
	// A callback that runs from within progress keeps the other threads' calls from making any.
	return p == nil || !p.inMPI() || j.isStoppedAlone(p) || p.hasThread((*thread).isInCallback)
}

// canConfirm reports whether counters can prove that no message is on its way to complete an operation.
func (b *builder) canConfirm(op operation) bool {
	// The last message of a rank that has ended is counted nowhere, and in a single pass it may be about to arrive.
	lastMessageUnseen := b.singlePass && b.hasEnded(op.PeerWorld)
	return b.isCounted(op) && !lastMessageUnseen
}

// isCounted reports whether counters on both sides show what is in flight for an operation.
func (b *builder) isCounted(op operation) bool {
	if !op.comm.Counted {
		return false
	}
	if op.Peer.IsNumber() {
		return b.peerCounts(op.comm, op.Peer)
	}
	key := op.comm.Key()
	counted, known := b.allPeersCount[key]
	if !known {
		counted = b.everyPeerCounts(op.comm)
		b.allPeersCount[key] = counted
	}
	return counted
}

func (j *job) everyPeerCounts(comm *snapshot.Communicator) bool {
	for peer := range j.peersOf(comm).Members() {
		if !j.peerCounts(comm, mpi.Value(peer)) {
			return false
		}
	}
	return true
}

// peerCounts reports whether a peer has counters for a communicator, or needs none.
func (j *job) peerCounts(comm *snapshot.Communicator, peer mpi.Value) bool {
	if theirs := j.join.Counterpart(comm, peer); theirs != nil {
		return theirs.Counted
	}
	// A peer that has freed the communicator took its counters along. A missing one can act anyway.
	// Evidence: one that has ended has handed its last message to the kernel, where allowForNetwork looks for it.
	rank := j.peersOf(comm).WorldRank(peer)
	return j.rank(rank) == nil || j.hasEnded(rank)
}
