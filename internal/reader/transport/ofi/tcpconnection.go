package ofi

import (
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// socketShape has the offsets in an xnet_ep. Its queues lie behind buffers whose size is up to the build.
type socketShape struct {
	// queues is that of cur_rx, and matcher that of srx.
	queues, matcher int64
}

// hasRendezvous tells the releases that have two more indexes between those.
func (t *tcp) hasRendezvous() bool {
	return t.socket.queues+t.fields.Socket.Cleared.Offset+listSize < t.socket.matcher
}

// measureSocket finds the pointer to the matcher, and the last doubly linked list before that: unexp_entry.
func (t *tcp) measureSocket(socket target.Address) bool {
	const largestSocket, farthest = 64 << 10, 256
	isMatcher := func(address target.Address) bool { return address == t.matcher }
	member, found := t.findMember(socket, largestSocket, isMatcher)
	for back := int64(listSize); found && back <= farthest; back += word {
		if link := member.Address().Add(-back); t.isDoublyLinked(link) {
			t.socket.queues = int64(link-socket) - t.fields.Socket.Stalled.Offset
			t.socket.matcher = int64(member.Address() - socket)
			return true
		}
	}
	return false
}

// readConnections adds what the matcher lacks: sends, receives that have matched, and messages that found no room.
func (t *tcp) readConnections(walk layout.Cursor, queues *transport.Queues) {
	index := walk.Moved(t.connections)
	for connection := range t.objectsInIndexMap(index) {
		t.readConnection(connection, queues)
	}
	// The receiving end of the process's connection to itself follows the index.
	loopback := index.Moved(t.connections.Add(chunkCount * (word + intSize))).Element(0)
	if loopback.Address() != 0 {
		t.readConnection(loopback, queues)
	}
}

func (t *tcp) readConnection(connection layout.Cursor, queues *transport.Queues) {
	f := t.fields
	require(connection, f.Connection.Endpoint, connection.Pointer(f.Connection.Endpoint) == t.endpoint)
	socket := connection.Pointer(f.Connection.Socket)
	if socket == 0 || connection.Err() != nil {
		return
	}
	isMeasured := t.socket.matcher != 0 || t.measureSocket(socket)
	if !isMeasured || connection.Moved(socket.Add(t.socket.matcher)).Element(0).Address() != t.matcher {
		connection.Fail(f.Connection.Socket.Name, reader.Inconsistent("it does not lead back to the matcher"))
		return
	}
	peer := addressIn(connection.Follow(f.Connection.Peer), f.Peer.Address)
	state := connection.Moved(socket.Add(t.socket.queues))
	for _, transfer := range t.transfersOf(state) {
		t.addTransfer(transfer, peer, queues)
	}
	if stalled := state.Inner(f.Socket.Stalled); stalled.Element(0).Address() != stalled.Address() {
		t.addHeldBack(state.Inner(f.Socket.Header), peer, queues)
	}
}

// transfersOf lists each transfer that a connection holds, once.
func (t *tcp) transfersOf(state layout.Cursor) []layout.Cursor {
	// An ofi_byte_idx has a slot for each value of a byte: a pointer, and a link of its free list.
	const slotCount, slotSize = 256, 2 * word
	f := &t.fields.Socket
	var transfers []layout.Cursor
	if t.hasRendezvous() {
		for _, index := range []layout.Cursor{state.Follow(f.Announced), state.Follow(f.Cleared)} {
			if index.Address() == 0 {
				continue
			}
			for _, transfer := range t.usedPointers(index, slotCount, slotSize) {
				transfers = append(transfers, transfer)
			}
		}
	}
	transfers = slices.AppendSeq(transfers, singlyLinked(state.Inner(f.Unacknowledged)))
	transfers = slices.AppendSeq(transfers, singlyLinked(state.Inner(f.Lent)))
	transfers = append(transfers, state.Follow(f.Receiving), state.Follow(f.Sending))
	transfers = slices.AppendSeq(transfers, singlyLinked(state.Inner(f.Queued)))
	seen := reader.Visited{0: true}
	return slices.DeleteFunc(transfers, func(transfer layout.Cursor) bool { return !seen.Add(transfer.Address()) })
}

// addTransfer passes over the provider's own traffic, and over small sends, of which the MPI expects no news.
func (t *tcp) addTransfer(transfer layout.Cursor, peer mpi.Value, queues *transport.Queues) {
	f := &t.fields.Transfer
	flags := transfer.Uint64(f.Flags)
	context := transfer.Pointer(f.Context)
	if flags&flagTagged == 0 || context == 0 || transfer.Uint32(f.Control)&savedTransfer != 0 {
		return
	}
	entry := newOperation(mpi.Send, 0, context)
	entry.Address = peer
	t.decodeHeader(transfer.Inner(f.Header), &entry)
	if flags&flagSend != 0 {
		keep(&queues.Sends, transfer, entry)
		return
	}
	// The header is that of the message, and the room that the receive had is used up as that comes in.
	entry.Kind = mpi.Receive
	entry.Bytes = mpi.Unknown
	keep(&queues.Receives, transfer, asMatched(entry))
}

// addHeldBack takes the header of a message whose body the provider leaves in the socket.
func (t *tcp) addHeldBack(header layout.Cursor, peer mpi.Value, queues *transport.Queues) {
	queues.HeldBack = fmt.Errorf("%w: libfabric's tcp provider has no room for more of a peer's unexpected messages, "+
		"and leaves them in the socket (see FI_TCP_MAX_SAVED)", mpi.ErrPartial)
	if !startsMessage(header.Uint8(t.fields.TCPHeader.Operation)) {
		return
	}
	message := newMessage(header, 0)
	message.Address = peer
	t.decodeHeader(header, &message)
	keep(&queues.Unexpected, header, message)
}
