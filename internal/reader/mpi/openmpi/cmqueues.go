package openmpi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// cmReader fills one requestSet. The provider has the envelopes, and the PML's requests have the data.
type cmReader struct {
	*pmlCM
	set *requestSet
	// pooled has the open requests of the PML's pools, by the address of their ompi_mtl_ofi_request_t.
	// A blocking call has that on its stack instead.
	pooled map[target.Address]layout.Cursor
	// listed is by the same address.
	listed map[target.Address]*request
	// peers has the ranks of some communicators, by their addresses in libfabric.
	peers         map[target.Address]map[mpi.Value]mpi.Value
	unexpectedErr error
}

func (p *pmlCM) newReader(set *requestSet) *cmReader {
	return &cmReader{
		pmlCM:  p,
		set:    set,
		pooled: map[target.Address]layout.Cursor{},
		listed: map[target.Address]*request{},
		peers:  map[target.Address]map[mpi.Value]mpi.Value{},
	}
}

func (p *pmlCM) readQueues(set *requestSet) error {
	if err := p.findEndpoint(); err != nil {
		return err
	}
	r := p.newReader(set)
	entries, err := p.endpoint.Entries()
	set.heldBack = entries.HeldBack
	set.sendErr = cmp.Or(err, entries.HiddenSends)
	set.receiveErr = err
	r.unexpectedErr = cmp.Or(err, entries.HeldBack)
	sends, sendErr := r.readPool("mca_pml_base_send_requests", cmThinSendClass, cmSendClass)
	receives, receiveErr := r.readPool("mca_pml_base_recv_requests", cmThinReceiveClass, cmReceiveClass)
	set.sendErr = cmp.Or(sendErr, set.sendErr)
	set.receiveErr = cmp.Or(receiveErr, set.receiveErr)

	for _, entry := range slices.Concat(entries.Receives, entries.Sends, entries.Unexpected) {
		r.addEntry(entry)
	}
	for _, record := range slices.Concat(sends, receives) {
		if r.listed[record] == nil && !entries.Ended[record.Add(r.fields.OFIRequest.Context.Offset)] {
			r.addUnqueued(r.At(record))
		}
	}
	uncounted := fmt.Errorf("%w: libfabric does not count messages", mpi.ErrUnsupported)
	for _, q := range set.byCommunicator {
		reader.BySender(q.unexpected)
		q.unexpectedErr = r.unexpectedErr
		q.channelErr = uncounted
	}
	return nil
}

// distrust makes every queue of a kind partial.
func (r *cmReader) distrust(kind mpi.Kind, problem string) {
	err := fmt.Errorf("%w: %s. It was caught half-made, or the layout does not fit this build", mpi.ErrPartial, problem)
	switch kind {
	case mpi.Send:
		r.set.sendErr = cmp.Or(r.set.sendErr, err)
	case mpi.Message:
		r.unexpectedErr = cmp.Or(r.unexpectedErr, err)
	default:
		r.set.receiveErr = cmp.Or(r.set.receiveErr, err)
	}
}

func (r *cmReader) addEntry(entry transport.Entry) {
	envelope, isValid := r.tagWord.Decode(entry)
	record := r.At(entry.UserData.Add(-r.fields.OFIRequest.Context.Offset))
	switch {
	case !isValid:
		r.distrust(entry.Kind, "a receive has a mask that MTL ofi never makes")
	case entry.Kind == mpi.Message:
		r.addMessage(entry, envelope)
	case entry.Kind == mpi.Send:
		r.addSend(record, entry, envelope)
	case !envelope.Acknowledgement:
		r.addReceive(record, entry, envelope)
	case entry.Status == mpi.Pending:
		// The word has the process's own rank, and only the address tells the destination.
		envelope.Synchronous = true
		r.addSend(record.Follow(r.fields.OFIRequest.Parent), entry, envelope)
	}
}

// indexed finds a communicator by the number that a tag word has for it: its place in the receiver's table.
func (r *cmReader) indexed(index uint32) (mpi.Communicator, bool) {
	table := r.global(communicatorsSymbol)
	if int64(index) >= int64(table.Int32(r.fields.PointerArray.Size)) {
		return mpi.Communicator{}, false
	}
	comm, found := r.communicators().byAddress[table.Follow(r.fields.PointerArray.Slots).Element(int(index)).Address()]
	return comm, found
}

// addMessage passes over a message for a communicator that does not exist: one can arrive before that is made, and
// stay after it is freed.
func (r *cmReader) addMessage(entry transport.Entry, envelope transport.Envelope) {
	comm, exists := r.indexed(envelope.Context)
	if !exists || envelope.Acknowledgement {
		return
	}
	if !envelope.Sender.IsNumber() || checkPeer(comm, envelope.Sender) != nil {
		// A communicator that is too small for the sender has the index of one that was freed.
		if envelope.Context < predefinedIDs || !envelope.Sender.IsNumber() || envelope.Sender >= r.worldSize() {
			r.distrust(mpi.Message, "a message is from no member of its communicator")
		}
		return
	}
	message := entry.Operation
	message.Envelope = newEnvelope(comm, envelope.Sender, envelope.Tag)
	message.Bytes = entry.Bytes
	message.Internal = isInternal(envelope.Tag)
	if envelope.Synchronous {
		message.Mode = mpi.Synchronous
	}
	q := r.set.byCommunicator[comm.Address]
	q.unexpected = append(q.unexpected, message)
}

func (r *cmReader) addReceive(record layout.Cursor, entry transport.Entry, envelope transport.Envelope) {
	f := &r.fields.OFIRequest
	isPending := entry.Status == mpi.Pending
	comm, exists := r.indexed(envelope.Context)
	isOwn := record.Int32(f.Kind) == ofiReceive && record.Pointer(f.Communicator) == comm.Address
	hasSameWord := !isPending || record.Uint64(f.Word) == entry.Word
	if !exists || !isOwn || !hasSameWord || r.listed[record.Address()] != nil {
		// What has left its queue may be a message that a probe has taken, with the context of an earlier receive.
		if isPending {
			r.distrust(mpi.Receive, "a receive in libfabric has no request")
		}
		return
	}
	peer := envelope.Sender
	if peer == mpi.Unknown {
		peer = r.peerWith(comm, entry.Address)
	}
	if checkPeer(comm, peer) != nil {
		peer = mpi.Unknown
	}
	if isPending && peer == mpi.Unknown {
		r.distrust(mpi.Receive, "a receive is from no member of its communicator")
	}
	req := r.newRequest(record, mpi.Receive, comm, peer, envelope.Tag)
	req.Status = entry.Status
	req.Sequence = entry.Sequence
	if isPending && req.Bytes != entry.Bytes {
		r.distrust(mpi.Receive, "a receive has another size in libfabric")
	}
	if !isPending && peer.IsNumber() {
		req.Actual = new(newEnvelope(comm, peer, envelope.Tag))
	}
	r.add(record, req)
}

// addSend takes the provider's entry for a send, or the receive for its acknowledgement. One send may have both.
func (r *cmReader) addSend(record layout.Cursor, entry transport.Entry, envelope transport.Envelope) {
	req := r.listed[record.Address()]
	if req == nil {
		comm, exists := r.communicatorOfSend(record, envelope)
		if !exists {
			r.distrust(mpi.Send, "a send has no communicator")
			return
		}
		req = r.newRequest(record, mpi.Send, comm, r.peerWith(comm, entry.Address), envelope.Tag)
		req.Sequence = entry.Sequence
		r.add(record, req)
	}
	req.SenderRequest = entry.SenderRequest
	req.Mode = cmp.Or(req.Mode, mpi.Standard)
	if envelope.Synchronous {
		req.Mode = mpi.Synchronous
	}
	if entry.Kind == mpi.Send && req.Bytes != entry.Bytes {
		r.distrust(mpi.Send, "a send has another size in libfabric")
	}
}

// communicatorOfSend has only the tag word for a blocking send. Its index is also the sender's own, unless a session
// has made communicators, whose ids have two parts.
func (r *cmReader) communicatorOfSend(record layout.Cursor, envelope transport.Envelope) (mpi.Communicator, bool) {
	if object, isPooled := r.pooled[record.Address()]; isPooled {
		comm, exists := r.communicators().byAddress[object.Pointer(r.fields.PMLRequest.Communicator)]
		return comm, exists
	}
	isOfSession := func(comm mpi.Communicator) bool { return strings.Contains(comm.ID, ".") }
	if slices.ContainsFunc(r.communicators().list, isOfSession) {
		return mpi.Communicator{}, false
	}
	return r.indexed(envelope.Context)
}

func (r *cmReader) add(record layout.Cursor, req *request) {
	if record.Err() != nil {
		r.distrust(req.Kind, "a request cannot be read")
		return
	}
	r.listed[record.Address()] = req
	r.set.add(req)
}
