package mpich

import (
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// A send over OFI keeps nothing of its envelope. Two things may show it: the provider's entry while the data has not
// left, and for a synchronous send the receive that waits for the answer.

func isOpenSend(req *request) bool { return req != nil && req.pending && req.kind == SendRequest }

func (f *fabricReader) addSend(entry transport.Entry, decoded transport.Envelope) {
	req := f.requestWith(entry.UserData)
	if !isOpenSend(req) {
		return
	}
	if req.op == nil {
		e := f.outgoing(req, decoded, f.addresseeAt(entry.Address))
		if !e.isListed() {
			return
		}
		f.attach(req, newOperation(mpi.Send, e))
		req.op.Mode = mpi.Standard
	}
	req.op.Bytes = f.sizeOfMessage(entry)
	req.op.SenderRequest = entry.SenderRequest
	if decoded.Synchronous {
		req.op.Mode = mpi.Synchronous
	}
}

// addUnanswered shows a receive for an acknowledgement as the send that has posted it.
func (f *fabricReader) addUnanswered(entry transport.Entry, decoded transport.Envelope) {
	req, record := f.sendAwaiting(entry.UserData)
	if req == nil || req.op != nil || entry.Status != mpi.Pending {
		return
	}
	// Since 4.3 the record has the address and the tag word, and the word has no rank. Before, it has the destination.
	const addressIndex, wordIndex = 4, 5
	address := entry.Address
	destination := decoded.Sender
	if uint64(record.Element(wordIndex).Address()) == entry.Word {
		address = mpi.Value(record.Element(addressIndex).Address())
		destination = mpi.Unknown
	}
	decoded.Sender = mpi.Unknown
	e := f.outgoing(req, decoded, f.addresseeAt(address))
	if !e.isListed() {
		return
	}
	if e.peer == mpi.Unknown && destination.IsNumber() && checkPeer(e.comm, destination, "") == nil {
		e.peer = destination
	}
	f.attach(req, newOperation(mpi.Send, e))
	req.op.Sequence = entry.Sequence
	// One with room waits for the answer to MPICH's own rendezvous, which a send of any mode may start.
	if entry.Bytes == 0 {
		req.op.Mode = mpi.Synchronous
	}
}

// sendAwaiting takes the context of an MPIDI_OFI_ack_request_t. The number of an event follows that, and then the
// send, at which the cursor is. A context is one struct fi_context, or two.
func (f *fabricReader) sendAwaiting(context target.Address) (*request, layout.Cursor) {
	const contextSize = 4 * word
	for _, offset := range []int64{2*contextSize + word, contextSize + word} {
		record := f.At(context.Add(offset))
		if req := f.set.byAddress[record.Element(0).Address()]; isOpenSend(req) {
			return req, record
		}
	}
	return nil, f.At(0)
}

// outgoing finds a send's communicator. Its context id is the receiver's, which two intercommunicators may share.
func (f *fabricReader) outgoing(req *request, decoded transport.Envelope, receiver addressee) envelope {
	e := envelope{context: int32(decoded.Context), tag: decoded.Tag, peer: mpi.Unknown}
	own := f.communicatorOf(f.At(req.address))
	for _, comm := range f.sendingOn(e.context) {
		peer := receiver.peerIn(comm)
		rankFits := !decoded.Sender.IsNumber() || decoded.Sender == mpi.Value(comm.Rank)
		peerFits := !receiver.rank.IsNumber() || peer.IsNumber()
		if !rankFits || !peerFits || own != nil && own != comm {
			continue
		}
		if e.comm != nil {
			return envelope{}
		}
		e.comm = comm
		e.peer = peer
	}
	return e
}

func (f *fabricReader) sendingOn(context int32) []*communicator {
	if f.bySendContext == nil {
		f.bySendContext = map[int32][]*communicator{}
		for _, comm := range f.communicators().byAddress {
			f.bySendContext[comm.sendContext] = append(f.bySendContext[comm.sendContext], comm)
		}
	}
	return f.bySendContext[context&^collectiveBit]
}
