package openmpi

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

// Values of ompi_request_t's fields. Any completion above requestCompleted is
// the address of a waiter's sync object, so the request is pending.
const (
	stateFree        = 0
	stateInactive    = 1
	stateActive      = 2
	requestCompleted = 1
	wildcard         = -1
)

// Values of mca_pml_base_request_type_t.
const (
	kindSend = iota + 1
	kindReceive
	kindIprobe
	kindProbe
	kindImprobe
	kindMprobe
)

// request is a decoded PML request.
type request struct {
	mpi.Operation
	communicator target.Address
	// completion is the raw word: pending, completed, or a sync object.
	completion target.Address
	links      links
}

// queues is the matching state of one communicator.
type queues struct {
	sends, receives                       []*request
	unexpected                            []mpi.Operation
	channels                              []mpi.Channel
	receiveErr, unexpectedErr, channelErr error
}

// requestSet is every point-to-point request of the process.
type requestSet struct {
	byAddress      map[target.Address]*request
	byCommunicator map[target.Address]*queues
	datatypes      map[target.Address]datatype
	// byID and posted serve PML ucx.
	byID   map[string]mpi.Communicator
	posted uint64
	// err applies to all queues; sendErr and receiveErr to every queue of their kind.
	err, sendErr, receiveErr error
}

type datatype struct {
	name string
	size uint64
}

func (r *library) queuesReadable() error {
	if r.layoutErr != nil {
		return r.layoutErr
	}
	if name, _ := r.selectedPML(); name == "ucx" {
		return nil
	} else if name != "ob1" {
		return fmt.Errorf("%w: the job uses PML %q, whose queues cannot be read. Run it with `--mca pml ob1` to see them", mpi.ErrUnsupported, name)
	}
	if f := r.fields; !f.OB1Communicator.Peers.Present || !f.Peer.Unexpected.Present || !f.Fragment.Segments.Present {
		return fmt.Errorf("%w: this build's ob1 has a matching engine other than the default", mpi.ErrUnsupported)
	}
	return nil
}

func (r *library) readRequests() *requestSet {
	if r.requests != nil {
		return r.requests
	}
	set := &requestSet{
		byAddress: map[target.Address]*request{}, byCommunicator: map[target.Address]*queues{}, datatypes: map[target.Address]datatype{},
	}
	r.requests = set
	table := r.communicators()
	if len(table.list) == 0 {
		set.err = table.err
		return set
	}
	if set.err = r.queuesReadable(); set.err != nil {
		return set
	}
	for _, comm := range table.list {
		set.byCommunicator[comm.Address] = &queues{}
	}
	if r.usesUCX() {
		r.readUCX(set)
		return set
	}
	set.sendErr = r.readPool(set, "mca_pml_base_send_requests", "mca_pml_ob1_send_request_t_class")
	set.receiveErr = r.readPool(set, "mca_pml_base_recv_requests", "mca_pml_ob1_recv_request_t_class")
	for _, comm := range table.list {
		q := set.byCommunicator[comm.Address]
		r.readMatching(set, comm, q)
		q.sort(r.posted(comm))
	}
	return set
}

func (r *library) readPool(set *requestSet, poolName, className string) error {
	pool := r.global(poolName)
	if pool.Pointer(r.fields.FreeList.ItemClass) != r.address(className) {
		pool.Fail(r.fields.FreeList.ItemClass.Name, reader.Inconsistent("it is not "+className))
	}
	var first error
	for item := range r.freeList(pool) {
		if item.Int32(r.fields.Request.State) != stateFree {
			first = cmp.Or(first, r.addRequest(set, r.at(item.Address())))
		}
	}
	return cmp.Or(first, pool.Err())
}

// addRequest decodes a request and files it under its communicator.
func (r *library) addRequest(set *requestSet, req layout.Cursor) error {
	f := r.fields
	comm, ok := r.communicators().byAddress[req.Pointer(f.PMLRequest.Communicator)]
	if !ok {
		req.Fail(f.PMLRequest.Communicator.Name, reader.Inconsistent("it is no live communicator"))
		return req.Err()
	}
	peer := wildcardOr(req.Int32(f.PMLRequest.Peer))
	decoded := &request{communicator: comm.Address, links: r.linksOf(req), completion: req.Pointer(f.Request.Completion), Operation: mpi.Operation{
		Envelope: envelope(req, comm, peer, wildcardOr(req.Int32(f.PMLRequest.Tag))),
		Count:    mpi.Unknown, Request: req.Address(), Sequence: mpi.Value(uint32(req.Uint64(f.PMLRequest.Sequence))),
		Persistent: req.Bool(f.Request.Persistent), Freed: req.Int32(f.PMLRequest.Freed) != 0,
		Chained: req.Pointer(f.Request.Callback) != 0,
	}}
	decoded.Internal = isInternal(decoded.Tag)
	q := set.byCommunicator[comm.Address]
	queue := &q.receives
	switch kind := req.Int32(f.PMLRequest.Kind); kind {
	case kindSend:
		queue = &q.sends
		r.decodeBuffer(set, req, &decoded.Operation)
		r.decodeSend(req, decoded)
	case kindReceive:
		decoded.Kind = mpi.Receive
		r.decodeBuffer(set, req, &decoded.Operation)
		r.decodeReceive(req, comm, decoded)
	case kindProbe, kindMprobe, kindImprobe, kindIprobe:
		decoded.Kind = mpi.Probe
		if r.decodeReceive(req, comm, decoded); (kind == kindImprobe || kind == kindIprobe) && decoded.Open() {
			return req.Err()
		}
		if (kind == kindMprobe || kind == kindImprobe) && decoded.Status == mpi.Complete && decoded.Actual != nil {
			// Until MPI_Mrecv, the request's buffer is the fragment that it has matched.
			fragment := r.at(req.Pointer(f.PMLRequest.Buffer))
			if message := r.decodeFragment(fragment, comm, int(decoded.Actual.Peer), mpi.Matched); fragment.Err() == nil {
				decoded.SenderRequest = message.SenderRequest
			}
		}
	default:
		req.Fail(f.PMLRequest.Kind.Name, reader.Inconsistent("it is no kind of request"))
	}
	if decoded.Status == mpi.Inactive {
		decoded.Sequence = mpi.Unknown
	}
	if req.Err() == nil && (!decoded.Freed || decoded.Open()) {
		set.byAddress[decoded.Request], *queue = decoded, append(*queue, decoded)
	}
	return req.Err()
}

func wildcardOr(value int32) mpi.Value {
	if value == wildcard {
		return mpi.Any
	}
	return mpi.Value(value)
}

// isInternal recognises the library's own traffic: applications cannot use negative tags.
func isInternal(tag mpi.Value) bool { return tag.IsNumber() && tag < 0 }

// envelope fails the owner's walk if the peer is not in the communicator.
func envelope(owner layout.Cursor, comm mpi.Communicator, peer, tag mpi.Value) mpi.Envelope {
	if peer != mpi.Any && (peer < 0 || peer >= mpi.Value(comm.Peers().Size())) {
		owner.Fail("the peer", reader.Inconsistent(fmt.Sprintf("%d is not a rank of its communicator", peer)))
	}
	return mpi.Envelope{Peer: peer, PeerWorld: comm.Peers().WorldRank(peer), Tag: tag, Bytes: mpi.Unknown}
}

func (r *library) decodeBuffer(set *requestSet, req layout.Cursor, op *mpi.Operation) {
	f := r.fields
	op.Buffer, op.Count, op.Bytes = req.Pointer(f.PMLRequest.Buffer), mpi.Value(req.Uint64(f.PMLRequest.Count)), mpi.Unknown
	// The library lets go of the datatype of a request without data.
	address := req.Pointer(f.PMLRequest.Datatype)
	known, ok := set.datatypes[address]
	if !ok {
		object := r.expect(r.at(address), "opal_datatype_t_class")
		known = datatype{object.Inner(f.Datatype.Name).Text(maxObjectName), object.Uint64(f.BaseDatatype.Size)}
		if err := object.Err(); err != nil && op.Count != 0 {
			req.Fail(f.PMLRequest.Datatype.Name, err)
		} else if err == nil {
			set.datatypes[address] = known
		}
	}
	op.Datatype, op.Bytes = known.name, op.Count*mpi.Value(known.size)
	if op.Count < 0 || op.Bytes < 0 {
		req.Fail(f.PMLRequest.Count.Name, reader.Inconsistent("it is absurd"))
	}
}

func (r *library) status(req layout.Cursor) mpi.Status {
	switch state := req.Int32(r.fields.Request.State); {
	case state == stateInactive:
		return mpi.Inactive
	case state != stateActive:
		req.Fail(r.fields.Request.State.Name, reader.Inconsistent("it is no state of a request"))
	case req.Pointer(r.fields.Request.Completion) != requestCompleted:
		return mpi.Pending
	case req.Int32(r.fields.Request.Cancelled) != 0:
		return mpi.Cancelled
	}
	return mpi.Complete
}

func (r *library) decodeSend(req layout.Cursor, send *request) {
	send.Kind, send.Status, send.Sequence = mpi.Send, r.status(req), mpi.Value(uint16(send.Sequence))
	modes := []mpi.Mode{mpi.Synchronous, mpi.Standard, mpi.Buffered, mpi.Ready, mpi.Standard}
	if mode := req.Int32(r.fields.Send.Mode); mode >= 0 && int(mode) < len(modes) {
		send.Mode = modes[mode]
	} else {
		req.Fail(r.fields.Send.Mode.Name, reader.Inconsistent("it is no mode of sending"))
	}
	// A buffered send is complete for its caller long before it is delivered.
	if send.Status == mpi.Complete && send.Mode == mpi.Buffered && req.Int32(r.fields.PMLRequest.Finished) == 0 {
		send.Status = mpi.Pending
	}
}

// decodeReceive calls every open receive matched. Those in a match list are set back to pending.
func (r *library) decodeReceive(req layout.Cursor, comm mpi.Communicator, receive *request) {
	f := r.fields
	if receive.Status = r.status(req); receive.Status == mpi.Pending {
		receive.Status = mpi.Matched
	}
	source := req.Int32(f.Request.Source)
	if source == wildcard || receive.Status != mpi.Matched && receive.Status != mpi.Complete {
		return
	}
	actual := envelope(req, comm, mpi.Value(source), mpi.Value(req.Int32(f.Request.Tag)))
	if receive.Actual = &actual; receive.Status == mpi.Complete {
		actual.Bytes = mpi.Value(req.Uint64(f.Request.Bytes))
	} else if receive.Kind == mpi.Receive {
		receive.SenderRequest, receive.Moved = req.Pointer(f.OB1Receive.Sender), int64(req.Uint64(f.OB1Receive.Moved))
	}
}

// sort puts requests in the order of their start. Sequence numbers wrap, so
// each is taken as an age against its counter's present value.
func (q *queues) sort(posted mpi.Value) {
	sent := map[mpi.Value]uint16{}
	for _, channel := range q.channels {
		sent[mpi.Value(channel.Peer)] = channel.Sent
	}
	age := func(r *request) int64 {
		switch {
		case r.Status == mpi.Inactive:
			return -1
		case r.Kind == mpi.Send:
			return int64(sent[r.Peer] - uint16(r.Sequence))
		}
		return int64(uint32(posted) - uint32(r.Sequence))
	}
	slices.SortStableFunc(q.sends, func(a, b *request) int { return cmp.Or(cmp.Compare(a.Peer, b.Peer), cmp.Compare(age(b), age(a))) })
	slices.SortStableFunc(q.receives, func(a, b *request) int { return cmp.Compare(age(b), age(a)) })
}

// queuesOf also marks the requests that threads wait for.
func (r *library) queuesOf(comm mpi.Communicator) (*queues, error) {
	set := r.readRequests()
	if set.err != nil {
		return &queues{}, set.err
	}
	q, ok := set.byCommunicator[comm.Address]
	if !ok {
		return &queues{}, fmt.Errorf("communicator %q no longer exists", comm.Name)
	}
	r.readCalls()
	return q, nil
}

func operations(requests []*request) []mpi.Operation {
	list := make([]mpi.Operation, len(requests))
	for i, req := range requests {
		list[i] = req.Operation
	}
	return list
}

func (r *library) Sends(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return reader.Yield(func() ([]mpi.Operation, error) {
		q, err := r.queuesOf(comm)
		if err = cmp.Or(err, r.requests.sendErr); err == nil && r.usesUCX() && r.readCalls().Err != nil {
			err = fmt.Errorf("%w: UCX keeps a blocking send on its thread's stack, and %w", mpi.ErrPartial, r.readCalls().Err)
		}
		return operations(q.sends), err
	})
}

func (r *library) Receives(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return reader.Yield(func() ([]mpi.Operation, error) {
		q, err := r.queuesOf(comm)
		return operations(q.receives), cmp.Or(err, r.requests.receiveErr, q.receiveErr)
	})
}

func (r *library) Unexpected(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return reader.Yield(func() ([]mpi.Operation, error) {
		q, err := r.queuesOf(comm)
		return q.unexpected, cmp.Or(err, q.unexpectedErr)
	})
}

func (r *library) Channels(comm mpi.Communicator) iter.Seq2[mpi.Channel, error] {
	return reader.Yield(func() ([]mpi.Channel, error) {
		q, err := r.queuesOf(comm)
		if err = cmp.Or(err, q.channelErr); err != nil {
			return nil, err
		}
		return q.channels, nil
	})
}
