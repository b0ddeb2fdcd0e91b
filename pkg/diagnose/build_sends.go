package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// surelyUnbuffered is a size in bytes above the eager limit of every common transport.
const surelyUnbuffered = 1 << 17

// sendCompletion is the condition for an open send to complete. A send waits for its receiver only where that is
// shown. Otherwise it is under way.
func (b *builder) sendCompletion(p *process, send operation) *node {
	if send.Peer == mpi.Unknown {
		return b.sendWithoutDestination(p, send)
	}
	receiver := b.rank(send.PeerWorld)
	theirs := b.join.Counterpart(send.comm, send.Peer)
	partner := b.join.Partner(send.comm, send.Operation)
	switch {
	case isUnmatchedMessage(partner):
		// Evidence: the message is in the receiver's queue, and no legal program counts on a send to end before its
		// receive is posted.
		return b.peerPosts(send, send.PeerWorld)
	case receiver == p && b.isUnmatchedSendToSelf(send):
		// Evidence: the rank's own queue, which is sound, has no receive.
		return b.peerPosts(send, send.PeerWorld)
	case receiver == nil:
		return b.senderOf(send.PeerWorld)
	case theirs == nil:
		return b.sendToFreedCommunicator(p, send, receiver)
	case theirs.Unexpected.State != snapshot.Complete:
		return b.addSink(sinkOpaque, receiver, theirs.Unexpected.Reason)
	}

	inFlight := send.hasNotReached(theirs)
	switch {
	case partner != nil && partner.Kind == mpi.Probe && !inFlight:
		// Evidence: the receiver lists the message that MPI_Mprobe has taken, and only MPI_Mrecv lets it go on.
		return b.peerPosts(send, send.PeerWorld)
	case send.isRendezvous() && inFlight && !receiver.inMPI():
		// Evidence: the counters show that the receiver has not taken the message in, which it does only inside MPI. If
		// it can never get there, it is deadlocked or gone whatever becomes of this send.
		return receiver.sender
	default:
		return b.transferUnderWay(p, send.PeerWorld)
	}
}

// sendToFreedCommunicator is a send whose receiver shows no such communicator.
func (b *builder) sendToFreedCommunicator(p *process, send operation, receiver *process) *node {
	// In a single pass, the receiver may have answered just before it left.
	receiverGone := !b.singlePass && b.takesNoMoreMessages(send.comm, send.PeerWorld)
	// Evidence: the receiver has ended, and its last answer is in no socket, which allowForNetwork sees to. Where
	// nothing counts, many unchanged passes are required, and those show that a small send is stuck too.
	if receiverGone && (send.isRendezvous() || !send.comm.Counted) {
		return receiver.sender
	}
	return b.transferUnderWay(p, send.PeerWorld)
}

// isUnmatchedMessage reports whether a send's partner, which may be nil, waits in the receiver's unexpected queue.
func isUnmatchedMessage(partner *mpi.Operation) bool {
	return partner != nil && partner.Kind == mpi.Message && partner.Status == mpi.Pending
}

// isUnmatchedSendToSelf takes a send from a rank to itself. MPICH keeps such messages in a queue of their own, so it
// is unmatched if no receive is open.
func (j *job) isUnmatchedSendToSelf(send operation) bool {
	if j.singlePass || send.comm.Counted {
		return false
	}
	return !slices.ContainsFunc(send.comm.Receives.Items, func(receive mpi.Operation) bool { return receive.Open() })
}

// isRendezvous reports whether a send surely needs an answer from its receiver.
func (op operation) isRendezvous() bool {
	return op.Mode == mpi.Synchronous || op.Bytes >= surelyUnbuffered
}

// hasNotReached reports whether the receiver's counter shows that it has not taken a send's message in.
func (op operation) hasNotReached(theirs *snapshot.Communicator) bool {
	if !theirs.Counted || !op.Sequence.IsNumber() {
		return false
	}
	// The counters wrap around at 16 bits.
	ahead := int16(uint16(op.Sequence) - theirs.Channel(op.comm.Rank).Received)
	return ahead > 0
}

// takesNoMoreMessages reports whether a world rank has stopped receiving for good.
//
// Evidence: its process has exited, or its library has left MPI_Finalize or has no communicator left to receive on.
func (j *job) takesNoMoreMessages(comm *snapshot.Communicator, rank mpi.Value) bool {
	if j.hasEnded(rank) {
		return true
	}
	// MPICH, which counts nothing, lets go of its communicators before it leaves MPI_Finalize.
	p := j.rank(rank)
	return p != nil && !comm.Counted && p.phase() == mpi.Finalizing && len(p.Communicators()) == 0
}

// sendWithoutDestination is a send that does not keep its destination, and whose message waits at none of the members.
// All such sends on a communicator share one node.
func (b *builder) sendWithoutDestination(p *process, send operation) *node {
	key := unknownReceiverKey{comm: send.comm.Key()}
	find := b.unknownReceiver
	if send.mayStayOnOwnSide() {
		key.eitherSide = true
		find = b.unknownReceiverOnEitherSide
	}
	if b.unknownReceivers[key] == nil {
		b.unknownReceivers[key] = find(p, send.comm)
	}
	return b.unknownReceivers[key]
}

type unknownReceiverKey struct {
	comm       snapshot.Key
	eitherSide bool
}

// unknownReceiverOnEitherSide is for a step of a collective on an intercommunicator. It is never a deadlock.
func (b *builder) unknownReceiverOnEitherSide(p *process, comm *snapshot.Communicator) *node {
	var away []*node
	for _, group := range []int{comm.Local, comm.Remote} {
		for _, rank := range b.snapshot.Groups[group].Members() {
			if b.makesNoProgress(b.rank(rank)) {
				away = append(away, b.senderOf(rank))
			}
		}
	}
	if len(away) == 0 {
		return b.addSink(sinkInFlight, p, phraseFrom(p))
	}
	return b.mayResolve(b.anyOf(away))
}

// unknownReceiver is one of the members that take nothing in now. If there is none, the message is under way.
//
// Evidence: the message is at no member, a member is gone, and no other is receiving or can leave its call. One that
// can may be the destination, and have taken the message with MPI_Mprobe.
func (b *builder) unknownReceiver(p *process, comm *snapshot.Communicator) *node {
	var away, gone, inCalls []*node
	anyReceiving := false
	for member, rank := range b.peersOf(comm).Members() {
		switch {
		case b.takesNoMoreMessages(comm, rank):
			gone = append(gone, b.senderOf(rank))
		case b.makesNoProgress(b.rank(rank)):
			away = append(away, b.senderOf(rank))
		case !b.rank(rank).hasReachedFinalize():
			inCalls = append(inCalls, b.rank(rank).nodesInMPI()...)
			anyReceiving = anyReceiving || hasMatchedReceive(b.join.Counterpart(comm, mpi.Value(member)))
		}
	}
	switch {
	case len(away) > 0:
		return b.mayResolve(b.anyOf(away))
	case len(gone) > 0 && !b.singlePass && !anyReceiving:
		return b.anyOf(append(gone, inCalls...))
	default:
		return b.addSink(sinkInFlight, p, phraseFrom(p))
	}
}

// nodesInMPI are those of the threads that are in a call.
func (p *process) nodesInMPI() []*node {
	var nodes []*node
	for i := range p.threads {
		if t := &p.threads[i]; t.Call != nil {
			nodes = append(nodes, t.node)
		}
	}
	return nodes
}

// hasMatchedReceive reports whether a message is being taken in. It takes nil for a communicator that is not known.
func hasMatchedReceive(comm *snapshot.Communicator) bool {
	isMatched := func(receive mpi.Operation) bool { return receive.Status == mpi.Matched }
	return comm != nil && slices.ContainsFunc(comm.Receives.Items, isMatched)
}
