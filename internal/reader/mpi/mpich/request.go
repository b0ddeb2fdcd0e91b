package mpich

import (
	"cmp"
	"errors"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// RequestType is an MPIR_Request_kind_t.
type RequestType int32

// The types of request that no release has renumbered.
const (
	SendRequest RequestType = iota + 1
	ReceiveRequest
	persistentSendRequest
	persistentReceiveRequest

	// These came with MPI 4. Before, their numbers were those of later types.
	persistentCollectiveRequest RequestType = 5
	partitionedSendRequest      RequestType = 6
	partitionedReceiveRequest   RequestType = 7

	// requestTypeLimit is above every type of every release.
	requestTypeLimit RequestType = 32
)

// request is an MPIR_Request that is in use, and what is known of its operation.
type request struct {
	address target.Address
	kind    RequestType
	pending bool
	// claimed says that a device or a transport knows the request as its own, even if it shows no operation for it.
	claimed bool
	// ended says that the transport has completed it, and that the library has yet to hear of that.
	ended bool
	// leftOut says that one of its values failed a check.
	leftOut bool
	// handedTo is nil, unless another request does the work of this receive.
	handedTo *request
	// op is nil if no queue shows the request.
	op *operation
	// schedule is nil, except for a pending nonblocking collective.
	schedule *schedule
	// isStep says that a schedule has started this transfer.
	isStep bool
}

func (req *request) isTransfer() bool { return req.kind == SendRequest || req.kind == ReceiveRequest }

func (req *request) isPersistent() bool {
	return req.kind == persistentSendRequest || req.kind == persistentReceiveRequest
}

// hasMPI4Requests tells the releases from 4.0 on by their longer list of types.
func (r *library) hasMPI4Requests() bool {
	return r.layout.Fields.CollectiveKind.Value > int64(partitionedReceiveRequest)
}

// isStartable reports whether MPI_Start makes another request to do this one's work.
func (r *library) isStartable(req *request) bool {
	return req.isPersistent() || req.kind == persistentCollectiveRequest && r.hasMPI4Requests()
}

func (r *library) isPartitioned(req *request) bool {
	return (req.kind == partitionedSendRequest || req.kind == partitionedReceiveRequest) && r.hasMPI4Requests()
}

// isGeneralized knows the type as the one before that of collectives, as it is in every release.
func (r *library) isGeneralized(req *request) bool {
	return int64(req.kind) == r.layout.Fields.CollectiveKind.Value-1
}

// direction is for a transfer.
func (req *request) direction() mpi.Kind {
	if req.kind == SendRequest {
		return mpi.Send
	}
	return mpi.Receive
}

// requestSet is every request of the process.
type requestSet struct {
	list      []*request
	byAddress map[target.Address]*request
	byHandle  map[Handle]*request
	// operations are in the order of their queues.
	operations []*operation
	// collectives are the pending requests that have a schedule.
	collectives []*request
	// posted counts the receives that the network's transport ever had to queue.
	posted uint64
	// heldBack and hiddenSends are those of the transport's queues.
	heldBack, hiddenSends error
	// unplacedSends counts pending sends whose communicator nothing tells.
	unplacedSends int
	// unexplained counts pending requests that should be in a queue, and are in none.
	unexplained int
	// implausible is the first value that failed a check. Its request has been left out.
	implausible error
	// err is the first damage.
	err error
}

func (s *requestSet) distrust(err error) { s.implausible = cmp.Or(s.implausible, err) }

func (r *library) requests() *requestSet {
	if r.sample.requests == nil {
		r.sample.requests = r.readRequests()
	}
	return r.sample.requests
}

func (r *library) readRequests() *requestSet {
	set := &requestSet{byAddress: map[target.Address]*request{}, byHandle: map[Handle]*request{}}
	table := r.communicators()
	if len(table.listed) == 0 {
		set.err = table.err
		return set
	}
	// Members that make no sense put those of the other communicators in doubt. Mere damage does not.
	if errors.Is(table.err, mpi.ErrPartial) || table.byHandle[WorldHandle] == nil {
		set.distrust(table.err)
	}
	r.listRequests(set)
	r.findHandovers(set)
	for _, req := range set.list {
		switch {
		case req.isTransfer() && req.handedTo == nil:
			r.decodeInDevice(set, req)
		case req.isPersistent() && req.pending:
			set.distrust(r.checkPersistent(req))
		}
	}
	set.shareHandedOverOperations()
	r.checkCH3States(set)
	r.orderDeviceQueues(set)
	r.readNetwork(set)
	switch {
	case r.deviceIsUnknown():
		r.doubtUnknownDevice(set)
	case !r.usesCH3():
		r.explainRemaining(set)
	}
	r.readSchedules(set)
	r.markUnanchored(set)
	r.markBacklog(set)
	return set
}

func (r *library) listRequests(set *requestSet) {
	f := r.layout.Fields.Request
	walk := r.At(0)
	withoutType := 0
	for object := range r.objectsInUse(RequestKind, walk) {
		req := r.readRequest(object)
		set.byHandle[r.handleOf(r.At(req.address))] = req
		set.byAddress[req.address] = req
		set.list = append(set.list, req)
		if req.kind < 0 || req.kind >= requestTypeLimit {
			withoutType++
		}
	}
	set.err = walk.Err()
	// A free request has its link in place of its type, and one may be on its way from or to the free list.
	// More of them mean that the list was not found.
	if withoutType > 1 {
		set.distrust(implausible(f.Kind.Name))
	}
}

// readRequest reads what a request of any type has.
func (r *library) readRequest(object layout.Cursor) *request {
	f := r.layout.Fields.Request
	req := &request{address: object.Address(), kind: RequestType(object.Int32(f.Kind))}
	// A new request has no counter yet, which reads as complete.
	req.pending = object.Follow(f.Counter).Int32Element(0) != 0
	return req
}

// decodeInDevice reads a transfer that MPICH matches itself.
func (r *library) decodeInDevice(set *requestSet, req *request) {
	object := r.At(req.address)
	var op *operation
	var failedCheck error
	switch {
	case r.layout.Fields.CH3.Tag.Present:
		op, failedCheck = r.decodeCH3(object, req)
	case r.isActiveMessage(object):
		req.claimed = true
		op, failedCheck = r.decodeSharedMemory(object, req)
	}
	switch {
	case object.Err() != nil:
		set.err = cmp.Or(set.err, object.Err())
	case failedCheck != nil:
		req.leftOut = true
		set.distrust(failedCheck)
	case op != nil:
		set.add(req, op)
	}
}

func (s *requestSet) add(req *request, op *operation) {
	op.Request = req.address
	req.op = op
	s.operations = append(s.operations, op)
}

// checkPersistent tests a request that has been started. It borrows the counter of the request that does its work.
func (r *library) checkPersistent(req *request) error {
	f := r.layout.Fields
	object := r.At(req.address)
	counter := object.Pointer(f.Request.Counter)
	isBeingMade := counter == ownCounter(f, req.address)
	if f.Request.Started.Present && !isBeingMade && counter != ownCounter(f, object.Pointer(f.Request.Started)) {
		return implausible(f.Request.Started.Name)
	}
	return nil
}

// ownCounter is the address of a request's "cc", which follows its "cc_ptr".
func ownCounter(f *fields, request target.Address) target.Address {
	return request.Add(f.Request.Counter.Offset + word)
}

// communicatorOf gives the communicator that a request points at. It is nil for none, and for one that is being made.
func (r *library) communicatorOf(request layout.Cursor) *communicator {
	return r.communicators().byAddress[request.Pointer(r.layout.Fields.Request.Communicator)]
}

// receivedBytes reads the count of a status, whose upper part shares a word with the flag for "cancelled".
func receivedBytes(f *fields, request layout.Cursor) mpi.Value {
	low := uint32(request.Int32(f.Request.BytesLow))
	high := request.Int32(f.Request.BytesHigh) >> 1
	return mpi.Value(high)<<32 | mpi.Value(low)
}
