package openmpi

import (
	"math"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// ofiReceive is a value of ompi_mtl_ofi_request_type_t.
const ofiReceive = 1

// mtlHeaderSize is that of an mca_mtl_request_t. It ends a request of the PML, and starts that of the MTL.
const mtlHeaderSize = 2 * word

// readPool finds the open requests, and gives the addresses of their MTL's part. A request is of a heavy form if it
// is persistent or buffered, and otherwise of a thin one.
func (r *cmReader) readPool(symbol string, thin, heavy class) ([]target.Address, error) {
	f := r.fields
	pool := r.global(symbol)
	if pool.Pointer(f.FreeList.ItemClass) != r.address(string(heavy)) {
		pool.Fail(f.FreeList.ItemClass.Name, reader.Inconsistent("it is not "+string(heavy)))
	}
	// The heavy form has a member where the thin one has its pointer back, so that is never stale.
	offsets := []int64{r.sizeOfClass(thin) - mtlHeaderSize, r.sizeOfClass(heavy) - mtlHeaderSize}
	var records []target.Address
	for item := range r.freeList(pool) {
		if item.Int32(f.Request.State) != stateActive || item.Int32(f.PMLRequest.Finished) != 0 {
			continue
		}
		for _, offset := range offsets {
			if record := item.Address().Add(offset); r.At(record).Pointer(f.OFIRequest.Request) == item.Address() {
				r.pooled[record] = r.At(item.Address())
				records = append(records, record)
				break
			}
		}
	}
	return records, pool.Err()
}

// newRequest reads what Open MPI keeps of an operation. It takes an ompi_mtl_ofi_request_t.
func (r *cmReader) newRequest(
	record layout.Cursor, kind mpi.Kind, comm mpi.Communicator, peer, tag mpi.Value,
) *request {
	f := r.fields
	req := &request{
		Operation: mpi.Operation{
			Envelope: newEnvelope(comm, peer, tag),
			Kind:     kind,
			Status:   mpi.Pending,
			Count:    mpi.Unknown,
			Sequence: mpi.Unknown,
			Internal: isInternal(tag),
			Request:  record.Address(),
		},
		communicator: comm.Address,
	}
	req.Bytes = mpi.Value(record.Uint64(f.OFIRequest.Bytes))
	if object, isPooled := r.pooled[record.Address()]; isPooled {
		r.readPooled(req, object, record)
	} else {
		r.readData(req, r.At(record.Pointer(f.OFIRequest.Convertor)))
	}
	return req
}

func (r *cmReader) readPooled(req *request, object, record layout.Cursor) {
	f := r.fields
	req.Request = object.Address()
	req.completion = object.Pointer(f.Request.Completion)
	req.Persistent = object.Bool(f.Request.Persistent)
	req.Freed = object.Int32(f.PMLRequest.Freed) != 0
	req.Chained = object.Pointer(f.Request.Callback) != 0
	if req.Kind == mpi.Send {
		req.Mode = modeOfSend(object.Int32(f.CMSend.Mode))
		r.readHeavyEnvelope(req, object, record)
	}
	// A buffered send has its convertor on the packed copy.
	if req.Mode != mpi.Buffered {
		r.readData(req, r.At(object.Address().Add(f.PMLRequest.Datatype.Offset+word)))
	}
}

// readHeavyEnvelope fills in what the provider has not told of a send that keeps its envelope.
func (r *cmReader) readHeavyEnvelope(send *request, object, record layout.Cursor) {
	f := &r.fields.CMSend
	isHeavy := int64(record.Address()-object.Address()) > f.Tag.Offset
	comm := r.communicators().byAddress[send.communicator]
	peer := mpi.Value(object.Int32(f.Peer))
	if !isHeavy || send.Peer != mpi.Unknown || checkPeer(comm, peer) != nil {
		return
	}
	bytes := send.Bytes
	send.Envelope = newEnvelope(comm, peer, mpi.Value(object.Int32(f.Tag)))
	send.Bytes = bytes
	send.Internal = isInternal(send.Tag)
}

// readData takes the application's buffer from a convertor, if that describes as many bytes as the operation has.
func (r *cmReader) readData(req *request, convertor layout.Cursor) {
	f := r.fields
	if !r.isA(convertor, convertorClass) {
		return
	}
	elements := convertor.Follow(f.Convertor.Datatype)
	count := convertor.Uint64(f.Convertor.Count)
	if !r.isA(elements, datatypeClass) || mpi.Value(count*elements.Uint64(f.BaseDatatype.Size)) != req.Bytes {
		return
	}
	req.Count = mpi.Value(count)
	req.Datatype = elements.Inner(f.Datatype.Name).Text(maxObjectName)
	req.Buffer = convertor.Pointer(f.Convertor.Buffer)
}

// addUnqueued lists an open request that the provider does not show. That is every one, if the provider is not read.
func (r *cmReader) addUnqueued(record layout.Cursor) {
	object, isPooled := r.pooled[record.Address()]
	address := record.Pointer(r.fields.OFIRequest.Communicator)
	kind := mpi.Receive
	if isPooled {
		address = object.Pointer(r.fields.PMLRequest.Communicator)
	}
	if isPooled && r.isA(object, cmSendClass) {
		kind = mpi.Send
	}
	r.distrust(kind, "a pending request is in no queue of libfabric's")
	comm, exists := r.communicators().byAddress[address]
	if !exists {
		return
	}
	peer, tag := mpi.Unknown, mpi.Unknown
	if kind == mpi.Receive && record.Int32(r.fields.OFIRequest.Kind) == ofiReceive {
		peer, tag = r.keptEnvelope(record, comm)
	}
	r.add(record, r.newRequest(record, kind, comm, peer, tag))
}

// keptEnvelope reads a receive's own copy of its tag word. It keeps no mask, so a 0 there may be a wildcard.
func (r *cmReader) keptEnvelope(record layout.Cursor, comm mpi.Communicator) (peer, tag mpi.Value) {
	f := &r.fields.OFIRequest
	entry := transport.NewEntry(mpi.Receive, record.Uint64(f.Word))
	entry.Address = mpi.Any
	if address := record.Uint64(f.Address); address != math.MaxUint64 {
		entry.Address = mpi.Value(address)
	}
	envelope := r.tagWord.DecodeWithoutMask(entry)
	if named, _ := r.indexed(envelope.Context); named.Address != comm.Address {
		return mpi.Unknown, mpi.Unknown
	}
	if envelope.Sender == mpi.Unknown || checkPeer(comm, envelope.Sender) != nil {
		return r.peerWith(comm, entry.Address), envelope.Tag
	}
	return envelope.Sender, envelope.Tag
}
