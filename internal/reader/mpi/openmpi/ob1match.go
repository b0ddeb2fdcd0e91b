package openmpi

import (
	"cmp"
	"fmt"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// readMatching reads a communicator's match lists and counters: one list of receives from any source, and for
// each peer a list of receives, a list of unexpected messages, and the numbers of messages sent and received.
func (r *ob1Reader) readMatching(comm mpi.Communicator, q *queues) {
	f := r.fields
	matching := r.matchingOf(comm)
	// A communicator gets ob1's part in the last step of its creation.
	if matching.Address() == 0 && matching.Err() == nil {
		return
	}
	size := comm.Peers().Size()
	if r.expect(matching, ob1CommClass).Uint64(f.OB1Communicator.PeerCount) != uint64(size) {
		matching.Fail(f.OB1Communicator.PeerCount.Name, reader.Inconsistent("it is not the size of the group"))
	}
	if matching.Err() == nil {
		q.receiveErr = r.readPosted(matching.Inner(f.OB1Communicator.Wildcards).Address())
	}
	for rank, peer := range r.peersOf(matching.Follow(f.OB1Communicator.Peers), comm.Peers()) {
		r.readPeer(peer, comm, rank, q)
	}
	if r.At(comm.Address).Uint32(f.Communicator.Assertions)&assertAllowOvertaking != 0 {
		q.channelErr = fmt.Errorf("%w: messages that may overtake each other are not numbered", mpi.ErrUnsupported)
	}
	q.receiveErr = cmp.Or(matching.Err(), q.receiveErr)
	q.unexpectedErr = cmp.Or(matching.Err(), q.unexpectedErr)
	q.channelErr = cmp.Or(matching.Err(), q.channelErr)
	if q.receiveErr != nil {
		// Missing from a damaged list does not mean matched.
		for _, receive := range q.receives {
			markUnmatched(receive)
		}
	}
}

func (r *ob1Reader) readPeer(peer layout.Cursor, comm mpi.Communicator, rank int, q *queues) {
	f := &r.fields.Peer
	r.expect(peer, ob1PeerClass)
	channel := mpi.Channel{
		Peer: int32(rank),
		Sent: uint16(peer.Int32(f.Sent)),
		// The first message has sequence number 1.
		Received: peer.Uint16(f.Expected) - 1,
	}
	if peer.Err() != nil {
		return
	}
	q.channels = append(q.channels, channel)

	err := r.readPosted(peer.Inner(f.Receives).Address())
	q.receiveErr = cmp.Or(q.receiveErr, err)

	err = r.readUnexpected(peer.Address(), comm, rank, q)
	q.unexpectedErr = cmp.Or(q.unexpectedErr, err)
}

// readPosted marks the receives of a match list as pending.
func (r *ob1Reader) readPosted(address target.Address) error {
	list := r.At(address)
	for item := range r.listBy(list, r.cachedLinksOf) {
		// MPI_Probe keeps its request on the stack, so this list is the only way to it.
		if r.set.byAddress[item.Address()] == nil {
			if err := r.addRequest(r.expect(r.At(item.Address()), ob1ReceiveClass)); err != nil {
				return err
			}
		}
		if receive := r.set.byAddress[item.Address()]; receive != nil {
			markUnmatched(receive)
		}
	}
	return list.Err()
}

// cachedLinksOf saves reads: a long list jumps about a pool that no longer fits the cache of pages.
func (r *ob1Reader) cachedLinksOf(item layout.Cursor) links {
	if known := r.set.byAddress[item.Address()]; known != nil {
		return known.links
	}
	return r.linksOf(item)
}

// markUnmatched corrects decodeMatch, unless the receive names its message.
func markUnmatched(receive *request) {
	if receive.Status == mpi.Matched && receive.Actual == nil {
		receive.Status = mpi.Pending
	}
}
