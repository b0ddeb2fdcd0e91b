package mpich

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// MessageKindBits of a ch3 request's state say which protocol its message uses. They are 0 until it has a message.
const MessageKindBits = 3

// usesCH3 is also true where the layout lacks that device's members.
func (r *library) usesCH3() bool { return r.layout.Fields.CH3.Tag.Present || r.release.isCH3() }

// decodeCH3 reads a request of ch3, which holds its whole envelope. It gives nil for one that is in no queue.
func (r *library) decodeCH3(object layout.Cursor, req *request) (*operation, error) {
	f := r.layout.Fields
	posted := envelope{
		comm:    r.communicatorOf(object),
		context: unsigned(object, f.CH3.Context),
		peer:    r.release.abi.peer(signed(object, f.CH3.Peer)),
		tag:     r.release.abi.tag(object.Int32(f.CH3.Tag)),
	}
	kind := req.direction()
	// An unexpected message is a receive without a communicator.
	if kind == mpi.Receive && object.Pointer(f.Request.Communicator) == 0 {
		kind = mpi.Message
		posted.comm = r.communicators().receivingWith(posted.context)
	}
	isOver := kind != mpi.Message && !req.pending
	if isOver || !posted.isListed() {
		return nil, nil
	}
	if kind == mpi.Message && r.outlivesCommunicator(posted) {
		return nil, nil
	}
	op := newOperation(kind, posted)
	op.next = optionalPointer(object, f.Request.Next)
	err := cmp.Or(checkPeer(posted.comm, posted.peer, f.CH3.Peer.Name), checkTag(posted.tag, f.CH3.Tag.Name))
	if err != nil {
		return nil, err
	}
	if kind == mpi.Message {
		return op, r.completeCH3Message(op, object, posted)
	}
	return op, r.completeCH3Transfer(op, object, posted)
}

func (r *library) hasMessage(object layout.Cursor) bool {
	return object.Uint32(r.layout.Fields.CH3.State)&MessageKindBits != 0
}

func (r *library) completeCH3Message(op *operation, object layout.Cursor, arrived envelope) error {
	f := r.layout.Fields
	op.Bytes = receivedBytes(f, object)
	if !r.hasMessage(object) {
		return implausible(f.CH3.State.Name)
	}
	// A message has no data to check. It has its envelope twice instead.
	if inStatus := r.envelopeInStatus(object, arrived); inStatus.peer != arrived.peer || !arrived.accepts(inStatus) {
		return implausible(f.CH3.Tag.Name)
	}
	return nil
}

// envelopeInStatus gives that of the message which a request has got.
func (r *library) envelopeInStatus(object layout.Cursor, posted envelope) envelope {
	status := r.layout.Fields.Request
	actual := posted
	actual.peer = mpi.Value(object.Int32(status.Source))
	actual.tag = mpi.Value(object.Int32(status.Tag))
	return actual
}

func (r *library) completeCH3Transfer(op *operation, object layout.Cursor, posted envelope) error {
	f := r.layout.Fields
	data := dataMembers{buffer: f.CH3.Buffer, count: f.CH3.Count, datatype: f.CH3.Datatype}
	err := cmp.Or(checkContext(posted.comm, op.Kind, posted.context, f.CH3.Context.Name), data.check(object))
	if err != nil {
		return err
	}
	r.readData(&op.Operation, object, data)
	// Until a receive has its message, its status may be an earlier request's.
	if op.Kind != mpi.Receive || !r.hasMessage(object) {
		return nil
	}
	actual := r.envelopeInStatus(object, posted)
	if !posted.accepts(actual) {
		return implausible(f.CH3.State.Name)
	}
	op.Status = mpi.Matched
	op.Actual = new(actual.forUser())
	op.next = 0
	return checkPeer(actual.comm, actual.peer, f.Request.Source.Name)
}

// checkCH3States tests the one member that has no neighbour to vouch for it. A receive leaves its queue before it
// takes its message, so none that is queued links to a matched one. In doubt, the matched ones are left out.
func (r *library) checkCH3States(set *requestSet) {
	if !r.usesCH3() {
		return
	}
	isMatched := func(op *operation) bool { return op != nil && op.Status == mpi.Matched }
	for _, op := range set.operations {
		if next := set.byAddress[op.next]; op.Kind == mpi.Receive && next != nil && isMatched(next.op) {
			set.distrust(implausible(r.layout.Fields.CH3.State.Name))
		}
	}
	if set.implausible != nil {
		set.operations = slices.DeleteFunc(set.operations, isMatched)
	}
}

// accepts reports whether a receive could have matched a message.
func (e envelope) accepts(message envelope) bool {
	// The upper bits of a tag can carry an error. Every MPI leaves the lower 15 to the user.
	const userBits = 1<<15 - 1
	peerFits := e.peer == mpi.Any || e.peer == message.peer
	tagFits := e.tag == mpi.Any || e.tag&userBits == message.tag&userBits
	return peerFits && tagFits
}
