package openmpi

import (
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// Values of ompi_request_state_t.
const (
	stateFree = iota
	stateInactive
	stateActive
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

// Values of mca_pml_base_send_mode_t.
const (
	sendSynchronous = iota
	sendComplete
	sendBuffered
	sendReady
	sendStandard
)

// addRequest decodes an mca_pml_base_request_t, and files it under its communicator.
func (r *ob1Reader) addRequest(object layout.Cursor) error {
	f := &r.fields.PMLRequest
	comm, ok := r.communicators().byAddress[object.Pointer(f.Communicator)]
	if !ok {
		object.Fail(f.Communicator.Name, reader.Inconsistent("it is no live communicator"))
		return object.Err()
	}
	req := r.decodeCommon(object, comm)
	kind := object.Int32(f.Kind)
	switch kind {
	case kindSend:
		req.Kind = mpi.Send
		r.decodeBuffer(object, req)
		r.decodeSend(object, req)
	case kindReceive:
		req.Kind = mpi.Receive
		r.decodeBuffer(object, req)
		r.decodeMatch(object, comm, req)
	case kindProbe, kindIprobe:
		req.Kind = mpi.Probe
		r.decodeMatch(object, comm, req)
	case kindMprobe, kindImprobe:
		req.Kind = mpi.Probe
		r.decodeMatch(object, comm, req)
		r.decodeProbedMessage(object, comm, req)
	default:
		object.Fail(f.Kind.Name, reader.Inconsistent("it is no kind of request"))
	}
	if req.Status == mpi.Inactive {
		req.Sequence = mpi.Unknown
	}
	isPoll := (kind == kindIprobe || kind == kindImprobe) && req.Open()
	isGone := req.Freed && !req.Open()
	if object.Err() == nil && !isPoll && !isGone {
		r.set.add(req)
	}
	return object.Err()
}

// decodeCommon reads what every kind of request has.
func (r *ob1Reader) decodeCommon(object layout.Cursor, comm mpi.Communicator) *request {
	f := r.fields
	peer := wildcardOr(object.Int32(f.PMLRequest.Peer))
	tag := wildcardOr(object.Int32(f.PMLRequest.Tag))
	return &request{
		Operation: mpi.Operation{
			Envelope:   checkedEnvelope(object, comm, peer, tag),
			Count:      mpi.Unknown,
			Request:    object.Address(),
			Sequence:   mpi.Value(uint32(object.Uint64(f.PMLRequest.Sequence))),
			Persistent: object.Bool(f.Request.Persistent),
			Freed:      object.Int32(f.PMLRequest.Freed) != 0,
			Internal:   isInternal(tag),
			Chained:    object.Pointer(f.Request.Callback) != 0,
		},
		communicator: comm.Address,
		completion:   object.Pointer(f.Request.Completion),
		links:        r.linksOf(object),
	}
}

// checkedEnvelope fails the object's walk if the peer is not in the communicator.
func checkedEnvelope(object layout.Cursor, comm mpi.Communicator, peer, tag mpi.Value) mpi.Envelope {
	if err := checkPeer(comm, peer); err != nil {
		object.Fail("the peer", err)
	}
	return newEnvelope(comm, peer, tag)
}

func (r *ob1Reader) decodeBuffer(object layout.Cursor, req *request) {
	f := &r.fields.PMLRequest
	req.Buffer = object.Pointer(f.Buffer)
	req.Count = mpi.Value(object.Uint64(f.Count))
	elements, err := r.datatypeOf(object)
	// The library lets go of the datatype of a request without data.
	if err != nil && req.Count != 0 {
		object.Fail(f.Datatype.Name, err)
	}
	req.Datatype = elements.name
	req.Bytes = req.Count * mpi.Value(elements.size)
	if req.Count < 0 || req.Bytes < 0 {
		object.Fail(f.Count.Name, reader.Inconsistent("it is absurd"))
	}
}

type datatype struct {
	name string
	size uint64
}

func (r *ob1Reader) datatypeOf(request layout.Cursor) (datatype, error) {
	f := r.fields
	address := request.Pointer(f.PMLRequest.Datatype)
	if known, ok := r.datatypes[address]; ok {
		return known, nil
	}
	object := r.expect(r.At(address), datatypeClass)
	decoded := datatype{
		name: object.Inner(f.Datatype.Name).Text(maxObjectName),
		size: object.Uint64(f.BaseDatatype.Size),
	}
	if object.Err() == nil {
		r.datatypes[address] = decoded
	}
	return decoded, object.Err()
}

func (r *ob1Reader) statusOf(object layout.Cursor) mpi.Status {
	f := &r.fields.Request
	state := object.Int32(f.State)
	if state != stateInactive && state != stateActive {
		object.Fail(f.State.Name, reader.Inconsistent("it is no state of a request"))
	}
	switch {
	case state == stateInactive:
		return mpi.Inactive
	case object.Pointer(f.Completion) != requestCompleted:
		return mpi.Pending
	case object.Int32(f.Cancelled) != 0:
		return mpi.Cancelled
	default:
		return mpi.Complete
	}
}

func (r *ob1Reader) decodeSend(object layout.Cursor, send *request) {
	send.Status = r.statusOf(object)
	send.Mode = r.modeOf(object)
	// A message carries only 16 bits of its number.
	send.Sequence = mpi.Value(uint16(send.Sequence))
	// A buffered send is complete for its caller long before it is delivered.
	if send.Status == mpi.Complete && send.Mode == mpi.Buffered && object.Int32(r.fields.PMLRequest.Finished) == 0 {
		send.Status = mpi.Pending
	}
}

func (r *ob1Reader) modeOf(send layout.Cursor) mpi.Mode {
	mode := modeOfSend(send.Int32(r.fields.Send.Mode))
	if mode == 0 {
		send.Fail(r.fields.Send.Mode.Name, reader.Inconsistent("it is no mode of sending"))
	}
	return mode
}

// modeOfSend gives 0 for a value that is no mca_pml_base_send_mode_t.
func modeOfSend(value int32) mpi.Mode {
	switch value {
	case sendSynchronous:
		return mpi.Synchronous
	case sendComplete, sendStandard:
		return mpi.Standard
	case sendBuffered:
		return mpi.Buffered
	case sendReady:
		return mpi.Ready
	default:
		return 0
	}
}

// decodeMatch reads how far a receive or a probe has come. A request does not tell whether it still waits for a
// message, so every open one starts as matched. readPosted then sets those in a match list back to pending.
func (r *ob1Reader) decodeMatch(object layout.Cursor, comm mpi.Communicator, req *request) {
	f := r.fields
	req.Status = r.statusOf(object)
	if req.Status == mpi.Pending {
		req.Status = mpi.Matched
	}
	// The source in the MPI_Status is a wildcard until a message has matched.
	source := object.Int32(f.Request.Source)
	mayHaveMessage := req.Status == mpi.Matched || req.Status == mpi.Complete
	if source == wildcard || !mayHaveMessage {
		return
	}
	actual := checkedEnvelope(object, comm, mpi.Value(source), mpi.Value(object.Int32(f.Request.Tag)))
	req.Actual = &actual
	switch {
	case req.Status == mpi.Complete:
		actual.Bytes = mpi.Value(object.Uint64(f.Request.Bytes))
	case req.Kind == mpi.Receive:
		req.SenderRequest = object.Pointer(f.OB1Receive.Sender)
		req.Moved = int64(object.Uint64(f.OB1Receive.Moved))
	}
}

// decodeProbedMessage finds the send behind a matched probe. Until MPI_Mrecv, the probe's buffer is the fragment
// that it has matched.
func (r *ob1Reader) decodeProbedMessage(object layout.Cursor, comm mpi.Communicator, probe *request) {
	if probe.Status != mpi.Complete || probe.Actual == nil {
		return
	}
	fragment := r.At(object.Pointer(r.fields.PMLRequest.Buffer))
	message := r.decodeFragment(fragment, comm, int(probe.Actual.Peer))
	if fragment.Err() == nil {
		probe.SenderRequest = message.SenderRequest
	}
}
