package mpich

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// Values of MPIR_Request_kind_t that no release has moved.
const (
	kindSend = iota + 1
	kindReceive
	kindPersistentSend
	kindPersistentReceive
)

const (
	anySource = -2
	anyTag    = -1
)

// request is a live MPIR_Request, and what is known of its operation.
type request struct {
	address target.Address
	handle  uint32
	kind    int32
	pending bool
	// op is nil if no queue shows the request.
	op *operation
}

type operation struct {
	mpi.Operation
	comm *communicator
	// step is the tag of a collective's step.
	step int32
	// next is the following entry of its queue.
	next          target.Address
	networkBuffer target.Address
}

// requestSet is every request of the process.
type requestSet struct {
	list       []*request
	byAddress  map[target.Address]*request
	byHandle   map[uint32]*request
	operations []*operation
	// posted counts the receives that UCX ever had to queue.
	posted uint64
	// unplacedSends counts pending sends whose communicator nothing tells.
	unplacedSends int
	err           error
}

func (r *library) readRequests() *requestSet {
	if r.requests != nil {
		return r.requests
	}
	set := &requestSet{byAddress: map[target.Address]*request{}, byHandle: map[uint32]*request{}}
	if r.requests = set; len(r.communicators().users) == 0 {
		set.err = r.communicators().err
		return set
	}
	f, walk := r.fields, r.at(0)
	for object := range r.live(requestKind, walk) {
		req := &request{address: object.Address(), handle: object.Uint32(f.Object.Handle), kind: object.Int32(f.Request.Kind)}
		req.pending = int32At(object.Follow(f.Request.Counter), 0) != 0
		set.list, set.byAddress[req.address], set.byHandle[req.handle] = append(set.list, req), req, req
	}
	set.err = walk.Err()
	for _, req := range set.list {
		if req.kind != kindSend && req.kind != kindReceive {
			continue
		}
		object := r.at(req.address)
		if f.CH3.Tag.Present {
			req.op = r.decodeCH3(object, req)
		} else if f.CH4.Type.Present && object.Int32(f.CH4.Type) == activeMessage {
			req.op = r.decodeShared(object, req)
		}
		if set.err = cmp.Or(set.err, object.Err()); req.op != nil && object.Err() == nil {
			set.operations = append(set.operations, req.op)
		}
	}
	sortByLinks(set.operations)
	r.readNetwork(set)
	return set
}

// newOperation files an operation under the user's communicator. The peer is a rank in comm, which may be a hidden one.
func (r *library) newOperation(kind mpi.Kind, comm *communicator, context int32, peer, tag mpi.Value) *operation {
	if comm == nil || comm.owner == nil {
		return nil
	}
	op := &operation{comm: comm.owner, Operation: mpi.Operation{
		Kind: kind, Status: mpi.Pending, Count: mpi.Unknown, Sequence: mpi.Unknown,
		Envelope: mpi.Envelope{Peer: peer, PeerWorld: comm.Peers().WorldRank(peer), Tag: tag, Bytes: mpi.Unknown},
	}}
	if op.Internal = context&(collectiveBit|hiddenBits) != 0; op.Internal && tag.IsNumber() {
		// Negative tags are the library's own, and so cannot be taken for the user's.
		op.step, op.Tag = int32(tag), -1-tag
	}
	if comm != comm.owner && peer.IsNumber() {
		op.Peer = mpi.Unknown
		for local, world := range comm.owner.Peers().Members() {
			if world == op.PeerWorld {
				op.Peer = mpi.Value(local)
			}
		}
	}
	return op
}

func (r *library) byContext(context int32) *communicator {
	return r.communicators().byContext[context&^collectiveBit]
}

func wildcardOr(value, wildcard int32) mpi.Value {
	if value == wildcard {
		return mpi.Any
	}
	return mpi.Value(value)
}

// receivedBytes reads the count of a status, whose upper part shares a word with the flag for "cancelled".
func (r *library) receivedBytes(object layout.Cursor) mpi.Value {
	return mpi.Value(uint32(object.Int32(r.fields.Request.BytesLow))) | mpi.Value(object.Int32(r.fields.Request.BytesHigh)>>1)<<32
}

// sortByLinks puts operations in the order of their queues, in which each links to the next.
func sortByLinks(operations []*operation) {
	byAddress, depth := map[target.Address]*operation{}, map[*operation]int{}
	for _, op := range operations {
		byAddress[op.Request] = op
	}
	// depth counts the entries from one to its queue's end.
	for _, op := range operations {
		var path []*operation
		at := op
		for ; at != nil && depth[at] == 0; at = byAddress[at.next] {
			path, depth[at] = append(path, at), 1
		}
		for i, entry := range slices.Backward(path) {
			depth[entry] = depth[at] + len(path) - i
			if entry == at {
				break
			}
		}
	}
	slices.SortStableFunc(operations, func(a, b *operation) int { return cmp.Compare(depth[b], depth[a]) })
}

func (r *library) queue(comm mpi.Communicator, kinds ...mpi.Kind) iter.Seq2[mpi.Operation, error] {
	return reader.Yield(func() (list []mpi.Operation, err error) {
		r.readCalls()
		set := r.readRequests()
		for _, op := range set.operations {
			if op.comm.Address == comm.Address && slices.Contains(kinds, op.Kind) {
				list = append(list, op.Operation)
			}
		}
		if err = cmp.Or(set.err, r.networkLimit()); err == nil && set.unplacedSends > 0 && kinds[0] == mpi.Send {
			err = fmt.Errorf("%w: the library does not keep the communicator of some sends", mpi.ErrPartial)
		}
		return list, err
	})
}

func (r *library) Sends(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return r.queue(comm, mpi.Send)
}

func (r *library) Receives(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return r.queue(comm, mpi.Receive, mpi.Probe)
}

func (r *library) Unexpected(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return reader.Yield(func() ([]mpi.Operation, error) {
		list, err := reader.Collect(r.queue(comm, mpi.Message))
		return reader.BySender(list), err
	})
}

func (*library) Channels(mpi.Communicator) iter.Seq2[mpi.Channel, error] {
	return reader.Yield(func() ([]mpi.Channel, error) {
		return nil, fmt.Errorf("%w: MPICH does not count messages", mpi.ErrUnsupported)
	})
}
