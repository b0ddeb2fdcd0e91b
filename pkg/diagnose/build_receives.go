package diagnose

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// receiveCompletion is the condition for an open receive or probe to complete.
//
// Evidence: the receive is in its queue and unmatched, and the counters show nothing on its way. Without counters the
// wait is unproven: it then needs many unchanged passes, and allowForNetwork must find no place for a message.
func (b *builder) receiveCompletion(p *process, receive operation) *node {
	if b.singlePass && receive.comm.Counted && !b.isCounted(receive) {
		// A sender has freed its counters, so only a second pass could show that no message is on its way.
		return b.addSink(sinkInFlight, p, "")
	}
	if receive.Status == mpi.Matched {
		if receive.Actual == nil {
			return b.addSink(sinkMoving, p, "")
		}
		return b.transferUnderWay(p, receive.Actual.PeerWorld)
	}
	if sender, found := b.senderInFlight(receive); found {
		return b.transferUnderWay(p, sender)
	}
	if !receive.Peer.IsNumber() && receive.mayStayOnOwnSide() {
		return b.eitherSidePosts(receive)
	}
	if !receive.Peer.IsNumber() {
		return b.anyMemberPosts(receive)
	}
	if sender := b.rank(receive.PeerWorld); sender != nil && b.receiverRanAhead(receive, sender) {
		return b.addSink(sinkMoving, sender, "")
	}
	return b.peerPosts(receive, receive.PeerWorld)
}

// senderInFlight finds a world rank from which a message is on its way that might match a receive. What is in flight
// has no visible tag, so any of it might.
func (j *job) senderInFlight(receive operation) (mpi.Value, bool) {
	inFlight := j.join.InFlight(receive.comm)
	if len(inFlight) == 0 {
		return mpi.Unknown, false
	}
	if !receive.Peer.IsNumber() {
		return inFlight[0].PeerWorld, true
	}
	_, found := slices.BinarySearchFunc(inFlight, receive.PeerWorld, func(f snapshot.InFlight, rank mpi.Value) int {
		return cmp.Compare(f.PeerWorld, rank)
	})
	return receive.PeerWorld, found
}

// receiverRanAhead reports whether the receiver has taken in messages of which the sender, read earlier, shows no
// trace.
func (j *job) receiverRanAhead(receive operation, sender *process) bool {
	ours := receive.comm
	theirs := j.join.Counterpart(ours, receive.Peer)
	bothCount := theirs != nil && theirs.Counted && ours.Counted
	if !bothCount || sender.State == snapshot.Exited {
		return false
	}
	return theirs.Channel(ours.Rank).Sent != ours.Channel(int(receive.Peer)).Received
}

// eitherSidePosts is for a step of a collective on an intercommunicator whose source is none of the remote group.
//
// Evidence: the reader has found the source's world rank. Without one, any member of both groups may be the source.
func (b *builder) eitherSidePosts(receive operation) *node {
	if receive.PeerWorld.IsNumber() {
		return b.peerPosts(receive, receive.PeerWorld)
	}
	return b.anyOf([]*node{b.anyMemberPosts(receive), b.anyPostsIn(receive.comm.Local, receive)})
}

// wildcardKey tells apart the receives from any source that wait for different things.
type wildcardKey struct {
	// group indexes the snapshot's groups.
	group    int
	internal bool
}

func wildcardOf(receive operation) wildcardKey {
	return wildcardKey{group: receive.comm.Peers(), internal: receive.Internal}
}

// anyMemberPosts is the condition that some member of a receive's communicator can send to it.
//
// Evidence: only members can send on a communicator, and its list of them has been read whole.
func (b *builder) anyMemberPosts(receive operation) *node {
	return b.anyPostsIn(receive.comm.Peers(), receive)
}

// anyPostsIn takes the index of one of the snapshot's groups.
func (b *builder) anyPostsIn(group int, receive operation) *node {
	key := wildcardKey{group: group, internal: receive.Internal}
	if known := b.wildcards[key]; known != nil {
		return known
	}
	// The node exists before its needs do, because they may lead back to it.
	anyMember := b.add(node{anyOf: true})
	b.wildcards[key] = anyMember
	for _, rank := range b.snapshot.Groups[group].Members() {
		anyMember.needs = append(anyMember.needs, b.peerPosts(receive, rank))
	}
	return anyMember
}
