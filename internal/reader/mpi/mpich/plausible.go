package mpich

import (
	"fmt"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// The checks in this file are of values that a device keeps in a request. A request is reused without being cleared,
// so one that a thread is just making can fail them in a healthy process. Such a request is left out, and the queues
// are then partial: neither wrong, nor refused.

// implausible is the error for a request that holds a value which no finished one can have.
func implausible(member string) error {
	return fmt.Errorf("%w: a request has an impossible value of %s. It was caught half-made, "+
		"or the layout does not fit this build", mpi.ErrPartial, member)
}

func checkPeer(comm *communicator, peer mpi.Value, member string) error {
	if peer.IsNumber() && (peer < 0 || peer >= mpi.Value(comm.Peers().Size())) {
		return implausible(member)
	}
	return nil
}

// outlivesCommunicator is for an envelope whose communicator is known only by its context id. A message, and
// in some devices a receive, stays queued when its communicator is freed, and a later one gets the same id.
// That shows only if the later one is too small to have the peer.
//
// Evidence: no entry of the later one can have that peer, so its queues are complete without it. A call that waits
// for such a receive counts it among the requests that no queue describes.
func (r *library) outlivesCommunicator(e envelope) bool {
	if e.comm.owner.handle.isBuiltin() || !e.peer.IsNumber() {
		return false
	}
	return mpi.Value(e.comm.Peers().Size()) <= e.peer && e.peer < r.place().size
}

// markUnanchored marks the receives that do not keep their communicator alive. If that has been freed, they are shown
// under a later one with its id, whose rank of that number may be another process.
func (r *library) markUnanchored(set *requestSet) {
	for _, req := range set.list {
		if req.op != nil && req.op.Kind == mpi.Receive && req.op.Request == req.address {
			isPredefined := req.op.comm.handle.isBuiltin()
			req.op.Unanchored = !isPredefined && !req.op.Internal && r.communicatorOf(r.At(req.address)) == nil
		}
	}
}

// checkTag is for a tag as the library has it. Even those of collectives are not negative.
func checkTag(tag mpi.Value, member string) error {
	if tag.IsNumber() && tag < 0 {
		return implausible(member)
	}
	return nil
}

// checkContext compares the context id of a send or a receive with that of the communicator which it points at.
func checkContext(comm *communicator, kind mpi.Kind, context int32, member string) error {
	expected := comm.receiveContext
	if kind == mpi.Send {
		expected = comm.sendContext
	}
	if context&^collectiveBit != expected {
		return implausible(member)
	}
	return nil
}

// dataMembers are those by which a device describes the user's data.
type dataMembers struct {
	buffer   layout.Field[layout.Pointer]
	count    layout.Field[int64]
	datatype layout.Field[uint32]
}

// check leaves out the buffer. With MPI_BOTTOM or a count of 0, any address will do.
// Nor does memory bound the count, because a datatype may be empty or overlap itself.
func (m dataMembers) check(object layout.Cursor) error {
	if m.datatype.Present && Handle(object.Uint32(m.datatype)).Kind() != DatatypeKind {
		return implausible(m.datatype.Name)
	}
	if m.count.Present && object.Int64(m.count) < 0 {
		return implausible(m.count.Name)
	}
	return nil
}
