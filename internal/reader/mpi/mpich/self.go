package mpich

import (
	"cmp"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// isSolitary reports whether a communicator has no member but the process.
func isSolitary(comm *communicator) bool {
	return comm != nil && comm.Local.Size() == 1 && comm.Remote == nil
}

// decodeSelf reads a ch4 request on a communicator of one member, which since 4.0 never reaches a transport.
// Nothing marks such a request, so it gives nil unless the members make sense.
func (r *library) decodeSelf(req *request) *operation {
	f := r.layout.Fields
	if !f.Self.Tag.Present {
		return nil
	}
	object := r.At(req.address)
	e := envelope{
		comm:    r.communicatorOf(object),
		context: unsigned(object, f.Self.Context),
		peer:    0,
		tag:     r.release.abi.tag(object.Int32(f.Self.Tag)),
	}
	if object.Pointer(f.Request.Communicator) == 0 {
		e.comm = r.communicators().receivingWith(e.context)
	}
	if !isSolitary(e.comm) || !e.isListed() {
		return nil
	}
	data := dataMembers{buffer: f.Self.Buffer, count: f.Self.Count, datatype: f.Self.Datatype}
	failure := cmp.Or(
		checkContext(e.comm, mpi.Receive, e.context, f.Self.Context.Name),
		checkTag(e.tag, f.Self.Tag.Name),
		data.check(object),
		object.Err())
	if failure != nil {
		return nil
	}
	op := newOperation(req.direction(), e)
	r.readData(&op.Operation, object, data)
	return op
}
