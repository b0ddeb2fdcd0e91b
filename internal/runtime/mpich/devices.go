package mpich

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/rankscope/rankscope/internal/runtime/ucx"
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
func (r *reader) decodeCH3(object layout.Cursor, req *request) *operation {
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

func (r *reader) decodeShared(object layout.Cursor, req *request) *operation {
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
func (r *reader) decodeSharedSend(object layout.Cursor, req *request) *operation {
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
func (r *reader) decodeSelf(object layout.Cursor, req *request) *operation {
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

// readNetwork adds what UCX holds, and then the pending requests that nothing else explains.
func (r *reader) readNetwork(set *requestSet) {
	f := r.fields
	for _, worker := range r.workers {
		queues := r.ucx.Read(worker)
		set.posted, set.err = set.posted+queues.Posted, cmp.Or(set.err, queues.Err)
		var network []*operation
		for _, entry := range slices.Concat(queues.Receives, queues.Sends, queues.Unexpected) {
			if op := r.operationOf(set, entry); op != nil {
				network = append(network, op)
			}
		}
		set.operations = interleave(set.operations, network)
	}
	for _, req := range set.list {
		if req.op != nil || !req.pending || req.kind != kindSend && req.kind != kindReceive || f.CH3.Tag.Present {
			continue
		}
		object := r.at(req.address)
		if partner := r.partner(set, req); partner != nil {
			req.op = partner
			continue
		}
		if req.op = r.decodeSelf(r.at(req.address), req); req.op == nil && (len(r.workers) == 0 || req.kind == kindSend) {
			// OFI keeps the envelope inside its provider, and UCX drops that of a send once it is answered.
			comm := r.communicators().byAddress[object.Pointer(f.Request.Communicator)]
			if req.op = r.newOperation(map[int32]mpi.Kind{kindSend: mpi.Send, kindReceive: mpi.Receive}[req.kind], comm, 0, mpi.Unknown, mpi.Unknown); req.op != nil {
				req.op.Request = req.address
			}
		}
		if req.op != nil {
			set.operations = append(set.operations, req.op)
		} else if req.kind == kindSend {
			set.unplacedSends++
		}
	}
}

// partner returns the operation of a request's twin. A wildcard receive is posted to shared memory and to the network.
func (r *reader) partner(set *requestSet, req *request) *operation {
	if twin := set.byAddress[r.at(req.address).Pointer(r.fields.CH4.Partner)]; twin != nil && r.at(twin.address).Pointer(r.fields.CH4.Partner) == req.address {
		return twin.op
	}
	return nil
}

// interleave merges two queues so that the order of each holds. Wildcard receives are in both.
func interleave(shared, network []*operation) (merged []*operation) {
	inShared, taken := map[*operation]bool{}, map[*operation]bool{}
	for _, op := range shared {
		inShared[op] = true
	}
	for _, op := range network {
		if !inShared[op] {
			merged = append(merged, op)
		}
		for inShared[op] && !taken[op] {
			merged, taken[shared[0]], shared = append(merged, shared[0]), true, shared[1:]
		}
	}
	return append(merged, shared...)
}

func (r *reader) operationOf(set *requestSet, entry ucx.Entry) *operation {
	const contextShift = 48
	f := r.fields
	// The request is the user's data of a newer UCX call, and the first word of the private part of an older one.
	req := set.byAddress[entry.UserData]
	if req == nil || entry.Kind == mpi.Send {
		req = cmp.Or(set.byAddress[r.at(entry.Request).Element(0).Address()], req)
	}
	if req != nil && (!req.pending || req.op != nil || (req.kind == kindSend) != (entry.Kind == mpi.Send) || entry.Kind == mpi.Message) {
		req = nil
	}
	if req != nil {
		if req.op = r.partner(set, req); req.op != nil {
			return req.op
		}
	}
	// Tags end with bits for errors, which a receive ignores.
	const errorBits = 2
	tagMask, rankMask := uint64(1)<<(f.UCXTagBits.Value-errorBits)-1, uint64(1)<<contextShift-1<<f.UCXRankShift.Value
	context, source, tag := int32(entry.Word>>contextShift), mpi.Value(entry.Word&rankMask>>f.UCXRankShift.Value), mpi.Value(entry.Word&tagMask&math.MaxInt32)
	if entry.Mask&rankMask == 0 {
		source = mpi.Any
	}
	if entry.Mask&1 == 0 {
		tag = mpi.Any
	}
	comm := r.byContext(context)
	if entry.Kind == mpi.Send {
		comm, source = r.sendingWith(context, source), mpi.Unknown
	}
	op := r.newOperation(entry.Kind, comm, context, source, tag)
	if op == nil || !f.UCXTagBits.Present || entry.Word>>f.UCXTagBits.Value<<f.UCXTagBits.Value&(1<<f.UCXRankShift.Value-1) != 0 {
		return nil
	}
	// UCX's buffer may be one that MPICH packs into, so it is not shown.
	op.Status, op.Bytes, op.networkBuffer, op.Mode, op.Sequence = entry.Status, entry.Bytes, entry.Buffer, entry.Mode, entry.Sequence
	if op.Request, op.SenderRequest = entry.Request, entry.SenderRequest; req != nil {
		op.Request, req.op = req.address, op
	}
	return op
}

// sendingWith finds the communicator of a send, whose tag word has the receiver's context and the sender's own rank.
func (r *reader) sendingWith(context int32, rank mpi.Value) (found *communicator) {
	for _, comm := range r.communicators().byAddress {
		// Two intercommunicators may send with one id, but only one receives with it.
		if comm.sendContext == context&^collectiveBit && mpi.Value(comm.Rank) == rank && (found == nil || comm.receiveContext == comm.sendContext) {
			found = comm
		}
	}
	return found
}

// networkLimit says why the queues may lack entries.
func (r *reader) networkLimit() error {
	if r.fields.CH3.Tag.Present || len(r.workers) > 0 && r.fields.UCXTagBits.Present {
		return nil
	}
	environment := r.Environment("MPI_LOCALNRANKS", "PMI_SIZE", "MPIR_CVAR_NOLOCAL", "MPIR_CVAR_NO_LOCAL")
	alone := r.at(r.world).Int32(r.fields.Communicator.LocalSize) == 1
	if alone || r.fields.CH4.Type.Present && len(environment) == 2 && environment["MPI_LOCALNRANKS"] == environment["PMI_SIZE"] {
		return nil
	}
	if r.ucx != nil && r.ucx.Err != nil {
		return fmt.Errorf("%w: %w", mpi.ErrPartial, r.ucx.Err)
	}
	return fmt.Errorf("%w: the network's provider (OFI) keeps the peers and tags of its traffic, and its unexpected messages, to itself", mpi.ErrPartial)
}
