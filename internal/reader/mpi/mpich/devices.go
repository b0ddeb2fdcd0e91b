package mpich

import (
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// activeMessage is the type of a ch4 request that goes through shared memory.
const activeMessage = 1

// Flags of such a request.
const (
	synchronousFlag = 0x2
	unexpectedFlag  = 0x4
	takenFlags      = 0x8 | 0x10
	matchedFlags    = 0x40 | 0x100
	rendezvousFlag  = 0x80
)

// messageKindBits of a ch3 request's state are set when it gets its message.
const messageKindBits = 3

// decodeCH3 reads a request that holds its whole envelope. An unexpected message is a receive without a communicator.
func (r *library) decodeCH3(object layout.Cursor, req *request) *operation {
	f := r.fields
	peer, context := r.number(object, f.CH3.Peer), r.number(object, f.CH3.Context)
	if f.CH3.Peer.Size == 2 {
		peer = int32(int16(peer))
	}
	kind, comm := mpi.Receive, r.communicators().byAddress[object.Pointer(f.Request.Communicator)]
	switch {
	case req.kind == kindReceive && object.Pointer(f.Request.Communicator) == 0:
		kind, comm = mpi.Message, r.byContext(context)
	case !req.pending:
		return nil
	case req.kind == kindSend:
		kind = mpi.Send
	}
	op := r.newOperation(kind, comm, context, wildcardOr(peer, anySource), wildcardOr(object.Int32(f.CH3.Tag), anyTag))
	if op == nil {
		return nil
	}
	if op.Request, op.next = req.address, object.Pointer(f.Request.Next); kind == mpi.Message {
		op.Bytes = r.receivedBytes(object)
		return op
	}
	op.Buffer = object.Pointer(f.CH3.Buffer)
	r.describeData(&op.Operation, object.Int64(f.CH3.Count), object.Uint32(f.CH3.Datatype))
	// Until then, the status may be an earlier request's.
	if source := object.Int32(f.Request.Source); kind == mpi.Receive && object.Uint32(f.CH3.State)&messageKindBits != 0 {
		op.Status, op.next = mpi.Matched, 0
		op.Actual = &r.newOperation(kind, comm, context, mpi.Value(source), mpi.Value(object.Int32(f.Request.Tag))).Envelope
	}
	return op
}

func (r *library) decodeShared(object layout.Cursor, req *request) *operation {
	f := r.fields
	if req.kind == kindSend {
		return r.decodeSharedSend(object, req)
	}
	extension, flags := object.Follow(f.CH4.Extension), uint64(0)
	if extension.Address() != 0 {
		flags = extension.Uint64(f.Extension.Flags)
	}
	kind, context := mpi.Receive, r.number(object, f.CH4.Context)
	if flags&unexpectedFlag != 0 {
		kind = mpi.Message
	}
	// A message that has found its receive lives on beside that until its data has come.
	if kind == mpi.Receive && !req.pending || kind == mpi.Message && flags&(takenFlags|0x40) != 0 {
		return nil
	}
	op := r.newOperation(kind, r.byContext(context), context, wildcardOr(object.Int32(f.Request.Source), anySource), wildcardOr(object.Int32(f.Request.Tag), anyTag))
	if op == nil {
		return nil
	}
	if op.Request, op.next = req.address, object.Pointer(f.Request.Next); kind == mpi.Message {
		if op.Bytes = r.receivedBytes(object); flags&(synchronousFlag|rendezvousFlag) != 0 {
			op.SenderRequest = extension.Pointer(f.Extension.Sender)
		}
		if flags&synchronousFlag != 0 {
			op.Mode = mpi.Synchronous
		}
		return op
	}
	op.Buffer = object.Pointer(f.CH4.Buffer)
	r.describeData(&op.Operation, object.Int64(f.CH4.Count), object.Uint32(f.CH4.Datatype))
	if flags&matchedFlags != 0 {
		op.Status, op.next, op.Actual = mpi.Matched, 0, new(op.Envelope)
		op.Actual.Bytes = mpi.Unknown
	}
	return op
}

// decodeSharedSend has only the communicator. The other members may hold an
// earlier request's values, which look valid, so the receiver's entry must vouch for them.
func (r *library) decodeSharedSend(object layout.Cursor, req *request) *operation {
	comm := r.communicators().byAddress[object.Pointer(r.fields.Request.Communicator)]
	if comm == nil || !req.pending {
		return nil
	}
	op := r.newOperation(mpi.Send, comm, comm.sendContext, mpi.Unknown, mpi.Unknown)
	if op == nil {
		return nil
	}
	if op.Request = req.address; r.fields.SendsKeepData.Present {
		var data mpi.Operation
		r.describeData(&data, object.Int64(r.fields.CH4.Count), object.Uint32(r.fields.CH4.Datatype))
		op.Claim = &mpi.Claim{Count: data.Count, Bytes: data.Bytes, Datatype: data.Datatype, Buffer: object.Pointer(r.fields.CH4.Buffer)}
	}
	return op
}

// decodeSelf reads a request on a communicator of one member, which never reaches a transport.
func (r *library) decodeSelf(object layout.Cursor, req *request) *operation {
	f := r.fields
	context := r.number(object, f.Self.Context)
	comm := r.communicators().byAddress[object.Pointer(f.Request.Communicator)]
	if object.Pointer(f.Request.Communicator) == 0 {
		comm = r.byContext(context)
	}
	if object.Err() != nil || comm == nil || comm.Local.Size() != 1 || comm.Remote != nil || context&^collectiveBit != comm.receiveContext ||
		handleKind(object.Uint32(f.Self.Datatype)) != datatypeKind {
		return nil
	}
	op := r.newOperation(map[int32]mpi.Kind{kindSend: mpi.Send, kindReceive: mpi.Receive}[req.kind], comm, context, 0, wildcardOr(object.Int32(f.Self.Tag), anyTag))
	if op != nil {
		op.Request, op.Buffer = req.address, object.Pointer(f.Self.Buffer)
		r.describeData(&op.Operation, object.Int64(f.Self.Count), object.Uint32(f.Self.Datatype))
	}
	return op
}
