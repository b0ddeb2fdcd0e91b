package openmpi

import (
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

// readUnexpected adds the messages of one peer that no receive has taken. ob1 keeps the first fragment of each.
func (r *ob1Reader) readUnexpected(address target.Address, comm mpi.Communicator, rank int, q *queues) error {
	f := r.fields
	add := func(fragment layout.Cursor, status mpi.Status) {
		message := r.decodeFragment(fragment, comm, rank)
		message.Status = status
		if fragment.Err() == nil {
			q.unexpected = append(q.unexpected, message)
		}
	}
	peer := r.At(address)
	for fragment := range r.list(peer.Inner(f.Peer.Unexpected)) {
		add(fragment, mpi.Pending)
	}
	// Early arrivals form a ring of runs; each run's head has a ring of its successors.
	for head := range r.ring(peer.Follow(f.Peer.OutOfOrder)) {
		add(head, mpi.OutOfOrder)
		for fragment := range r.ring(head.Follow(f.Fragment.Range)) {
			add(fragment, mpi.OutOfOrder)
		}
	}
	return peer.Err()
}

// decodeFragment gives the message, without a status, that a fragment from the given rank starts.
func (r *ob1Reader) decodeFragment(fragment layout.Cursor, comm mpi.Communicator, rank int) mpi.Operation {
	f := r.fields
	header := r.expect(fragment, ob1FragmentClass).Inner(f.Fragment.Header)
	segment := fragment.Inner(f.Fragment.Segments)
	source := mpi.Value(header.Int32(f.Header.Source))
	tag := mpi.Value(header.Int32(f.Header.Tag))
	message := mpi.Operation{
		Envelope: checkedEnvelope(fragment, comm, source, tag),
		Kind:     mpi.Message,
		Count:    mpi.Unknown,
		Internal: isInternal(tag),
		Awaited:  mpi.No,
		Sequence: mpi.Value(header.Uint16(f.Header.Sequence)),
	}
	// The segment starts with a second copy of the header, which proves the layout.
	copied := segment.Follow(f.Segment.Data)
	if source != mpi.Value(rank) || tag != mpi.Value(copied.Int32(f.Header.Tag)) {
		fragment.Fail(f.Fragment.Header.Name, reader.Inconsistent("it disagrees with its own data"))
	}
	switch header.Uint8(f.Header.Type) {
	case headerEager:
		message.Bytes = r.eagerBytes(segment)
	case headerRendezvous, headerGet:
		message.Bytes = mpi.Value(header.Uint64(f.Header.Bytes))
		message.SenderRequest = header.Pointer(f.Header.Sender)
	default:
		fragment.Fail(f.Header.Type.Name, reader.Inconsistent("it does not start a message"))
	}
	return message
}

// eagerBytes is the size of a message whose data follows its header.
func (r *ob1Reader) eagerBytes(segment layout.Cursor) mpi.Value {
	f := r.fields
	if !f.EagerHeaderLength.Present {
		return mpi.Unknown
	}
	bytes := mpi.Value(segment.Uint64(f.Segment.Length)) - mpi.Value(f.EagerHeaderLength.Value)
	if bytes < 0 {
		segment.Fail(f.Segment.Length.Name, reader.Inconsistent("it is less than that of a header"))
	}
	return bytes
}
