package mpich

import (
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// operation is an entry of a queue.
type operation struct {
	mpi.Operation
	// comm is the user's communicator, also for traffic on a hidden one.
	comm *communicator
	// stepTag is the library's own tag for a step of a collective.
	stepTag int32
	// next is the request that follows in the device's queue.
	next target.Address
	// networkBuffer is the transport's. It may be one that MPICH packs into, so it is not shown.
	networkBuffer target.Address
}

// envelope is what a device or a transport matches by.
type envelope struct {
	// comm may be a hidden communicator, and peer is a rank in it.
	comm    *communicator
	context int32
	peer    mpi.Value
	tag     mpi.Value
}

// isListed reports whether the communicator is known, and is or serves one that the user can see.
func (e envelope) isListed() bool { return e.comm != nil && e.comm.owner != nil }

// newOperation files a pending operation under the user's communicator. It gives nil if that is not listed.
func newOperation(kind mpi.Kind, e envelope) *operation {
	if !e.isListed() {
		return nil
	}
	op := &operation{
		Operation: mpi.Operation{
			Envelope: e.forUser(),
			Kind:     kind,
			Status:   mpi.Pending,
			Count:    mpi.Unknown,
			Sequence: mpi.Unknown,
			Internal: e.isInternal(),
		},
		comm: e.comm.owner,
	}
	if op.Internal && e.tag.IsNumber() {
		op.stepTag = int32(e.tag)
	}
	return op
}

func (e envelope) isInternal() bool { return e.context&(collectiveBit|hiddenBits) != 0 }

// forUser translates the peer into the user's communicator.
func (e envelope) forUser() mpi.Envelope {
	shown := mpi.Envelope{Peer: e.peer, PeerWorld: e.comm.Peers().WorldRank(e.peer), Tag: e.tag, Bytes: mpi.Unknown}
	if e.isInternal() && e.tag.IsNumber() {
		// A negative tag cannot be taken for the user's.
		shown.Tag = -1 - e.tag
	}
	if e.comm != e.comm.owner && e.peer.IsNumber() {
		shown.Peer = e.comm.owner.peerWith(shown.PeerWorld)
		if world, rank := e.comm.Peers().ForeignMember(e.peer); world != "" {
			shown.Peer = e.comm.owner.foreignPeerWith(world, rank)
		}
	}
	return shown
}

func (c *communicator) peerWith(world mpi.Value) mpi.Value {
	if c.peersByWorld == nil {
		c.peersByWorld = map[mpi.Value]mpi.Value{}
		for peer, member := range c.Peers().Members() {
			c.peersByWorld[member] = mpi.Value(peer)
		}
	}
	if peer, isMember := c.peersByWorld[world]; isMember && world.IsNumber() {
		return peer
	}
	return mpi.Unknown
}
