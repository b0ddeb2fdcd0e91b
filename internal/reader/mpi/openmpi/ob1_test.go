package openmpi

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// reversed is a communicator whose rank r is world rank 2-r.
func reversed() mpi.Communicator {
	return mpi.Communicator{
		Address: 0xc0,
		ID:      "3",
		Rank:    2,
		Local:   &mpi.Group{Runs: []mpi.Run{{Count: 3, World: 2, Stride: -1}}},
	}
}

// openWithReversed gives a library that has that communicator, and an empty set of requests.
func (h *heap) openWithReversed(t *testing.T) *library {
	comm := reversed()
	r := &library{objects: h.open(t)}
	r.tableChecked = true
	r.table = &communicatorTable{byAddress: map[target.Address]mpi.Communicator{comm.Address: comm}}
	r.requests = &requestSet{
		byAddress:      map[target.Address]*request{},
		byCommunicator: map[target.Address]*queues{comm.Address: {}},
	}
	return r
}

func (h *heap) openOB1(t *testing.T) *ob1Reader {
	r := h.openWithReversed(t)
	return &ob1Reader{pmlOB1: pmlOB1{library: r}, set: r.requests, datatypes: map[target.Address]datatype{}}
}

// newReceive makes the request of MPI_Irecv(0xb0f, 3, MPI_INT, 0, 11, reversed).
func (h *heap) newReceive() target.Address {
	f := h.fields
	integer := h.newObject(datatypeClass)
	h.putInt(integer, f.BaseDatatype.Size.Offset, 4)
	copy(h.memory[integer.Add(f.Datatype.Name.Offset)-heapStart:], "MPI_INT")

	receive := h.newObject(ob1ReceiveClass)
	h.putInt(receive, f.Request.State.Offset, 2)
	h.putInt(receive, f.Request.Source.Offset, -1)
	h.putInt(receive, f.PMLRequest.Kind.Offset, 2)
	h.putPointer(receive, f.PMLRequest.Communicator.Offset, reversed().Address)
	h.putPointer(receive, f.PMLRequest.Datatype.Offset, integer)
	h.putPointer(receive, f.PMLRequest.Buffer.Offset, 0xb0f)
	h.putInt(receive, f.PMLRequest.Count.Offset, 3)
	h.putInt(receive, f.PMLRequest.Tag.Offset, 11)
	h.putInt(receive, f.PMLRequest.Sequence.Offset, 7)
	return receive
}

func TestAReceiveInAMatchListBecomesAPendingOperation(t *testing.T) {
	h := newHeap(t)
	receive := h.newReceive()
	list := h.newList(receive)
	r := h.openOB1(t)
	if err := r.readPosted(list); err != nil {
		t.Fatal(err)
	}
	want := []mpi.Operation{{
		Envelope: mpi.Envelope{Peer: 0, PeerWorld: 2, Tag: 11, Bytes: 12},
		Kind:     mpi.Receive,
		Status:   mpi.Pending,
		Count:    3,
		Datatype: "MPI_INT",
		Buffer:   0xb0f,
		Request:  receive,
		Sequence: 7,
	}}
	if diff := cmp.Diff(want, operations(r.set.byCommunicator[reversed().Address].receives)); diff != "" {
		t.Error(diff)
	}
}

func TestAReceiveInNoMatchListHasTheStatusOfItsRequest(t *testing.T) {
	f := newHeap(t).fields
	completion := f.Request.Completion.Offset
	for _, test := range []struct {
		ints map[int64]int32
		want mpi.Status
	}{
		{want: mpi.Matched},
		{ints: map[int64]int32{completion: 0x7000}, want: mpi.Matched},
		{ints: map[int64]int32{completion: 1}, want: mpi.Complete},
		{ints: map[int64]int32{completion: 1, f.Request.Cancelled.Offset: 1}, want: mpi.Cancelled},
		{ints: map[int64]int32{f.Request.State.Offset: 1}, want: mpi.Inactive},
	} {
		h := newHeap(t)
		receive := h.newReceive()
		for offset, value := range test.ints {
			h.putInt(receive, offset, value)
		}
		r := h.openOB1(t)
		if err := r.addRequest(r.At(receive)); err != nil {
			t.Fatal(err)
		}
		if got := r.set.byAddress[receive].Status; got != test.want {
			t.Errorf("with %v it is %v, not %v", test.ints, got, test.want)
		}
	}
}

func TestARequestWithAnImpossibleValueIsNotListed(t *testing.T) {
	f := newHeap(t).fields
	for offset, value := range map[int64]int32{
		f.PMLRequest.Peer.Offset:         3,
		f.PMLRequest.Kind.Offset:         9,
		f.PMLRequest.Communicator.Offset: 0xc8,
		f.PMLRequest.Count.Offset + 4:    -1,
		f.Request.State.Offset:           7,
		f.Request.Source.Offset:          3,
	} {
		h := newHeap(t)
		receive := h.newReceive()
		h.putInt(receive, offset, value)
		r := h.openOB1(t)
		err := r.addRequest(r.At(receive))
		if !errors.Is(err, mpi.ErrInconsistent) || len(r.set.byAddress) > 0 {
			t.Errorf("%d at offset %d gave the error %v and %d requests", value, offset, err, len(r.set.byAddress))
		}
	}
}

func numbered(peer, sequence mpi.Value) *request {
	return &request{Operation: mpi.Operation{Envelope: mpi.Envelope{Peer: peer}, Sequence: sequence}}
}

func sequences(requests []*request) []mpi.Value {
	var numbers []mpi.Value
	for _, req := range requests {
		numbers = append(numbers, req.Sequence)
	}
	return numbers
}

func TestRequestsKeepTheirOrderWhenTheirNumbersWrapAround(t *testing.T) {
	sends := []*request{numbered(1, 0), numbered(1, 65535), numbered(0, 9), numbered(1, 1)}
	sortSends(sends, []mpi.Channel{{Peer: 0, Sent: 9}, {Peer: 1, Sent: 1}})
	if diff := cmp.Diff([]mpi.Value{9, 65535, 0, 1}, sequences(sends)); diff != "" {
		t.Error(diff)
	}

	inactive := numbered(0, mpi.Unknown)
	inactive.Status = mpi.Inactive
	receives := []*request{inactive, numbered(0, 0), numbered(1, 1<<32-1)}
	sortReceives(receives, 1)
	if diff := cmp.Diff([]mpi.Value{1<<32 - 1, 0, mpi.Unknown}, sequences(receives)); diff != "" {
		t.Error(diff)
	}
}

func TestAHeaderThatDisagreesWithTheLengthInTheCodeIsRefused(t *testing.T) {
	for _, test := range []struct {
		eagerLength, sequenceAt, bytesAt int64
		fits                             bool
	}{
		{eagerLength: 14, sequenceAt: 12, bytesAt: 16, fits: true},
		{eagerLength: 16, sequenceAt: 12, bytesAt: 16, fits: true},
		{eagerLength: 14, sequenceAt: 14, bytesAt: 16},
		{eagerLength: 14, sequenceAt: 12, bytesAt: 24},
	} {
		h := newHeap(t)
		h.fields.EagerHeaderLength.Value = test.eagerLength
		h.fields.Header.Sequence.Offset = test.sequenceAt
		h.fields.Header.Bytes.Offset = test.bytesAt
		if err := h.open(t).checkHeaders(); (err == nil) != test.fits {
			t.Errorf("%+v gave the error %v", test, err)
		}
	}
}
