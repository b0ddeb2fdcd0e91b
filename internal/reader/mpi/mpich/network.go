package mpich

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/rankscope/rankscope/internal/reader/transport/ucx"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// readNetwork adds what UCX holds, and then the pending requests that nothing else explains.
func (r *library) readNetwork(set *requestSet) {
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
func (r *library) partner(set *requestSet, req *request) *operation {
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

func (r *library) operationOf(set *requestSet, entry ucx.Entry) *operation {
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
func (r *library) sendingWith(context int32, rank mpi.Value) (found *communicator) {
	for _, comm := range r.communicators().byAddress {
		// Two intercommunicators may send with one id, but only one receives with it.
		if comm.sendContext == context&^collectiveBit && mpi.Value(comm.Rank) == rank && (found == nil || comm.receiveContext == comm.sendContext) {
			found = comm
		}
	}
	return found
}

// networkLimit says why the queues may lack entries.
func (r *library) networkLimit() error {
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
