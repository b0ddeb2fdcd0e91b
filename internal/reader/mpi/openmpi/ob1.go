package openmpi

import (
	"cmp"
	"fmt"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// Types of the header that starts a message.
const (
	headerEager      = 65
	headerRendezvous = 66
	headerGet        = 67
)

func (r *library) matcher(comm mpi.Communicator) layout.Cursor {
	return r.at(comm.Address).Follow(r.fields.Communicator.PML)
}

func (r *library) posted(comm mpi.Communicator) mpi.Value {
	matcher := r.matcher(comm)
	if posted := matcher.Uint32(r.fields.OB1Communicator.Posted); matcher.Err() == nil && r.isA(matcher, "mca_pml_ob1_comm_t_class") {
		return mpi.Value(posted)
	}
	return mpi.Unknown
}

// readMatching reads a communicator's match lists and counters.
func (r *library) readMatching(set *requestSet, comm mpi.Communicator, q *queues) {
	f, matcher := r.fields, r.matcher(comm)
	// A communicator gets its matcher in the last step of its creation.
	if matcher.Address() == 0 && matcher.Err() == nil {
		return
	}
	if r.expect(matcher, "mca_pml_ob1_comm_t_class").Uint64(f.OB1Communicator.PeerCount) != uint64(comm.Peers().Size()) {
		matcher.Fail(f.OB1Communicator.PeerCount.Name, reader.Inconsistent("it is not the size of the group"))
	}
	if matcher.Err() == nil {
		q.receiveErr = r.readPosted(set, matcher.Inner(f.OB1Communicator.Wildcards).Address())
	}
	peers := matcher.Follow(f.OB1Communicator.Peers)
	for rank, peer := range r.occupied(peers, comm.Peers().Size()) {
		r.expect(peer, "mca_pml_ob1_comm_proc_t_class")
		// The first message has sequence number 1.
		channel := mpi.Channel{Peer: int32(rank), Sent: uint16(peer.Int32(f.Peer.Sent)), Received: peer.Uint16(f.Peer.Expected) - 1}
		if matcher.Err() != nil {
			break
		}
		q.channels = append(q.channels, channel)
		q.receiveErr = cmp.Or(q.receiveErr, r.readPosted(set, peer.Inner(f.Peer.Receives).Address()))
		q.unexpectedErr = cmp.Or(q.unexpectedErr, r.readFragments(r.at(peer.Address()), comm, rank, q))
	}
	if r.at(comm.Address).Uint32(f.Communicator.Assertions)&assertAllowOvertaking != 0 {
		q.channelErr = fmt.Errorf("%w: messages that may overtake each other are not numbered", mpi.ErrUnsupported)
	}
	err := matcher.Err()
	q.receiveErr, q.unexpectedErr, q.channelErr = cmp.Or(err, q.receiveErr), cmp.Or(err, q.unexpectedErr), cmp.Or(err, q.channelErr)
	if q.receiveErr != nil {
		// Missing from a damaged list does not mean matched.
		for _, receive := range q.receives {
			if receive.Status == mpi.Matched && receive.Actual == nil {
				receive.Status = mpi.Pending
			}
		}
	}
}

// readPosted marks the receives of a match list as pending. MPI_Probe keeps its
// request on the stack, so this is the only way to it.
func (r *library) readPosted(set *requestSet, address target.Address) error {
	list := r.at(address)
	// A long list jumps about a pool that no longer fits the cache.
	linksOf := func(item layout.Cursor) links {
		if known := set.byAddress[item.Address()]; known != nil {
			return known.links
		}
		return r.linksOf(item)
	}
	for item := range r.listBy(list, linksOf) {
		if set.byAddress[item.Address()] == nil {
			if err := r.addRequest(set, r.expect(r.at(item.Address()), "mca_pml_ob1_recv_request_t_class")); err != nil {
				return err
			}
		}
		if posted := set.byAddress[item.Address()]; posted != nil && posted.Status == mpi.Matched && posted.Actual == nil {
			posted.Status = mpi.Pending
		}
	}
	return list.Err()
}

func (r *library) readFragments(peer layout.Cursor, comm mpi.Communicator, rank int, q *queues) error {
	add := func(fragment layout.Cursor, status mpi.Status) {
		if message := r.decodeFragment(fragment, comm, rank, status); fragment.Err() == nil {
			q.unexpected = append(q.unexpected, message)
		}
	}
	for fragment := range r.list(peer.Inner(r.fields.Peer.Unexpected)) {
		add(fragment, mpi.Pending)
	}
	// Early arrivals form a ring of runs; each run's head has a ring of its successors.
	for head := range r.ring(peer.Follow(r.fields.Peer.OutOfOrder)) {
		add(head, mpi.OutOfOrder)
		for fragment := range r.ring(head.Follow(r.fields.Fragment.Range)) {
			add(fragment, mpi.OutOfOrder)
		}
	}
	return peer.Err()
}

func (r *library) decodeFragment(fragment layout.Cursor, comm mpi.Communicator, rank int, status mpi.Status) mpi.Operation {
	f := r.fields
	header, segment := r.expect(fragment, "mca_pml_ob1_recv_frag_t_class").Inner(f.Fragment.Header), fragment.Inner(f.Fragment.Segments)
	message := mpi.Operation{
		Kind: mpi.Message, Status: status, Count: mpi.Unknown, Awaited: mpi.No, Sequence: mpi.Value(header.Uint16(f.Header.Sequence)),
		Envelope: envelope(fragment, comm, mpi.Value(header.Int32(f.Header.Source)), mpi.Value(header.Int32(f.Header.Tag))),
	}
	message.Internal = isInternal(message.Tag)
	// The segment starts with a second copy of the header, which proves the layout.
	if message.Peer != mpi.Value(rank) || message.Tag != mpi.Value(segment.Follow(f.Segment.Data).Int32(f.Header.Tag)) {
		fragment.Fail(f.Fragment.Header.Name, reader.Inconsistent("it disagrees with its own data"))
	}
	switch header.Uint8(f.Header.Type) {
	case headerEager:
		if f.EagerHeaderLength.Present {
			message.Bytes = mpi.Value(segment.Uint64(f.Segment.Length)) - mpi.Value(f.EagerHeaderLength.Value)
		}
	case headerRendezvous, headerGet:
		message.Bytes, message.SenderRequest = mpi.Value(header.Uint64(f.Header.Bytes)), header.Pointer(f.Header.Sender)
	default:
		fragment.Fail(f.Header.Type.Name, reader.Inconsistent("it does not start a message"))
	}
	return message
}
