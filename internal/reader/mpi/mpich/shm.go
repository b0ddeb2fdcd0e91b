package mpich

import (
	"cmp"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// ActiveMessageType is the type of a ch4 request that goes through shared memory.
const ActiveMessageType = 1

// The flags of such a request: MPIDIG_REQ_* in ch4's mpidpre.h.
const (
	SynchronousFlag = 1 << 1
	UnexpectedFlag  = 1 << 2
	dequeuedFlag    = 1 << 3
	claimedFlag     = 1 << 4
	matchedFlag     = 1 << 6
	RendezvousFlag  = 1 << 7
	inProgressFlag  = 1 << 8

	// FlagLimit is above every flag of every release.
	FlagLimit = 1 << 16
)

func (r *library) isActiveMessage(object layout.Cursor) bool {
	member := r.layout.Fields.CH4.Type
	return member.Present && object.Int32(member) == ActiveMessageType
}

func (r *library) sharedMemoryData() dataMembers {
	f := r.layout.Fields.CH4
	return dataMembers{buffer: f.Buffer, count: f.Count, datatype: f.Datatype}
}

// decodeSharedMemory gives nil for a request that is in no queue.
func (r *library) decodeSharedMemory(object layout.Cursor, req *request) (*operation, error) {
	if req.kind == SendRequest {
		return r.decodeSharedSend(object, req), nil
	}
	f := r.layout.Fields
	var flags uint64
	// The extension goes when the request completes.
	if extension := object.Follow(f.CH4.Extension); extension.Address() != 0 {
		flags = extension.Uint64(f.Extension.Flags)
	}
	switch {
	case flags >= FlagLimit:
		return nil, implausible(f.Extension.Flags.Name)
	case flags&UnexpectedFlag != 0:
		return r.decodeSharedMessage(object, flags)
	case r.lacksCommunicator(object):
		return nil, implausible(f.Extension.Flags.Name)
	case req.pending:
		return r.decodeSharedReceive(object, flags)
	default:
		return nil, nil
	}
}

// lacksCommunicator recognises an unexpected message by something other than its flag. A posted receive points at its
// communicator, except in 3.4, which also has no requests to oneself. The twin of a wildcard receive may not either.
func (r *library) lacksCommunicator(object layout.Cursor) bool {
	f := r.layout.Fields
	return f.Self.Tag.Present && object.Pointer(f.Request.Communicator) == 0 && object.Pointer(f.CH4.Partner) == 0
}

// sharedEnvelope gives the members by which a request is matched. Since 4.3 they are those of its status.
func (f *fields) sharedEnvelope() (source, tag layout.Field[int32]) {
	if f.CH4.Tag.Present {
		return f.CH4.Source, f.CH4.Tag
	}
	return f.Request.Source, f.Request.Tag
}

func (r *library) newSharedOperation(kind mpi.Kind, object layout.Cursor) (*operation, error) {
	f := r.layout.Fields
	source, tag := f.sharedEnvelope()
	e := envelope{
		context: unsigned(object, f.CH4.Context),
		peer:    r.release.abi.peer(object.Int32(source)),
		tag:     r.release.abi.tag(object.Int32(tag)),
	}
	e.comm = r.communicators().receivingWith(e.context)
	if !e.isListed() {
		return nil, nil
	}
	knownOnlyByContext := r.communicatorOf(object) == nil
	if knownOnlyByContext && r.outlivesCommunicator(e) {
		return nil, nil
	}
	op := newOperation(kind, e)
	op.next = optionalPointer(object, f.Request.Next)
	return op, cmp.Or(checkPeer(e.comm, e.peer, source.Name), checkTag(e.tag, tag.Name))
}

func (r *library) decodeSharedMessage(object layout.Cursor, flags uint64) (*operation, error) {
	// A message that has found its receive lives on beside that until its data has come.
	if flags&(dequeuedFlag|claimedFlag|matchedFlag) != 0 {
		return nil, nil
	}
	if err := r.sharedMemoryData().check(object); err != nil {
		return nil, err
	}
	op, err := r.newSharedOperation(mpi.Message, object)
	if op == nil || err != nil {
		return nil, err
	}
	f := r.layout.Fields
	op.Bytes = receivedBytes(f, object)
	if f.CH4.Tag.Present {
		// Only a probe fills in the status. The message is kept as so many of MPI_BYTE.
		op.Bytes = optionalNumber(object, f.CH4.Count)
	}
	if flags&(SynchronousFlag|RendezvousFlag) != 0 {
		op.SenderRequest = object.Follow(f.CH4.Extension).Pointer(f.Extension.Sender)
	}
	if flags&SynchronousFlag != 0 {
		op.Mode = mpi.Synchronous
	}
	return op, nil
}

func (r *library) decodeSharedReceive(object layout.Cursor, flags uint64) (*operation, error) {
	data := r.sharedMemoryData()
	if err := data.check(object); err != nil {
		return nil, err
	}
	if comm := r.communicatorOf(object); comm != nil {
		member := r.layout.Fields.CH4.Context
		if err := checkContext(comm, mpi.Receive, unsigned(object, member), member.Name); err != nil {
			return nil, err
		}
	}
	op, err := r.newSharedOperation(mpi.Receive, object)
	if op == nil || err != nil {
		return nil, err
	}
	if flags&(matchedFlag|inProgressFlag) != 0 {
		// The message has overwritten the envelope, but its size is not known.
		op.Status = mpi.Matched
		op.Actual = new(op.Envelope)
		op.next = 0
	}
	r.readData(&op.Operation, object, data)
	return op, nil
}

// decodeSharedSend has only the communicator. The other members may hold an earlier request's
// values, which look valid, so they are only a claim until the receiver's entry bears them out.
func (r *library) decodeSharedSend(object layout.Cursor, req *request) *operation {
	comm := r.communicatorOf(object)
	if comm == nil || !req.pending {
		return nil
	}
	op := newOperation(mpi.Send, envelope{comm: comm, context: comm.sendContext, peer: mpi.Unknown, tag: mpi.Unknown})
	if op != nil && r.layout.Fields.SendsKeepData.Present {
		var data mpi.Operation
		r.readData(&data, object, r.sharedMemoryData())
		op.Claim = &mpi.Claim{Count: data.Count, Bytes: data.Bytes, Datatype: data.Datatype, Buffer: data.Buffer}
	}
	return op
}
