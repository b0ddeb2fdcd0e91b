package ofi

import (
	"cmp"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// rxm is the provider that makes reliable datagrams of another's connections, such as those of tcp or verbs.
type rxm struct {
	sharedMatcher
	// sendPool has a buffer for each send under way.
	sendPool target.Address
}

func (l *Library) findRxM(endpoint target.Address) (provider, bool) {
	// The endpoint owns two pools in a row: for receiving, and then for sending.
	isOwnPool := func(address target.Address) bool { return l.At(address).Pointer(l.fields.Pool.Owner) == endpoint }
	var sendPool target.Address
	for member, pool := range l.pointersIn(endpoint, largestEndpoint) {
		next := l.At(member).Element(1).Address()
		if isPointer(next) && next != pool && isOwnPool(pool) && isOwnPool(next) {
			sendPool = next
			break
		}
	}
	if sendPool == 0 {
		return nil, false
	}
	if matcher, found := l.findSharedMatcher(endpoint); found {
		return rxm{sharedMatcher: matcher, sendPool: sendPool}, true
	}
	return l.findRxMQueue(endpoint, sendPool)
}

func (r rxm) progress(walk layout.Cursor) transport.Progress {
	return transport.Progress{Posted: r.posted(walk), Drained: true}
}

func (r rxm) read(walk layout.Cursor, queues *transport.Queues) {
	r.readMatching(walk, queues, func(buffer target.Address, message transport.Entry) target.Address {
		packet := r.At(buffer).Inner(r.fields.RxMMessage.Packet)
		var original transport.Entry
		r.decodePacket(packet, &original)
		// A send has the same packet, and nothing of its own to check that against.
		require(packet, r.fields.Packet.Tag, original.Word == message.Word && original.Bytes == message.Bytes)
		if packet.Err() != nil {
			queues.HiddenSends = packet.Err()
			return 0
		}
		return original.SenderRequest
	})
	r.readRxMSends(r.sendPool, queues)
}

// readRxMSends gives sends without their destination, which a buffer does not keep.
func (l *Library) readRxMSends(sendPool target.Address, queues *transport.Queues) {
	const packetVersion = 4
	f := l.fields
	walk := l.At(sendPool)
	isUntouched := func(buffer layout.Cursor) bool {
		packet := buffer.Inner(f.RxMSend.Packet)
		require(packet, f.Packet.Version, packet.Uint8(f.Packet.Version) == packetVersion)
		return buffer.Int32(f.RxMSend.State) == 0 && buffer.Pointer(f.RxMSend.Context) == 0 &&
			packet.Uint8(f.Packet.Operation) == 0 && packet.Uint64(f.Packet.Bytes) == 0
	}
	// A send of middling size has a buffer for each of its segments.
	seen := reader.Visited{0: true}
	for _, buffer := range l.readPool(walk).inUse(isUntouched) {
		packet := buffer.Inner(f.RxMSend.Packet)
		context := buffer.Pointer(f.RxMSend.Context)
		isTagged := packet.Uint8(f.Packet.Operation) == taggedOperation
		if !isTagged || !carriesMessage(buffer.Int32(f.RxMSend.State), packet.Uint8(f.Packet.Protocol)) {
			continue
		}
		if seen.Add(context) {
			send := newOperation(mpi.Send, 0, context)
			l.decodePacket(packet, &send)
			keep(&queues.Sends, walk, send)
		}
	}
	queues.HiddenSends = cmp.Or(queues.HiddenSends, walk.Err())
}

// rxmRendezvous is the last of the protocols by which a message starts. The others are eager, and in segments.
const rxmRendezvous = 2

// carriesMessage tells a buffer of the MPI's send from those for other work, which keep the header of their last use.
func carriesMessage(state int32, protocol uint8) bool {
	const injected, remoteAccess, credit = 1, 2, 5
	return protocol <= rxmRendezvous && state != injected && state != remoteAccess && state != credit
}

// decodePacket names a rendezvous by the number of its sender's buffer, which both sides have.
func (l *Library) decodePacket(packet layout.Cursor, entry *transport.Entry) {
	f := &l.fields.Packet
	require(packet, f.Operation, packet.Uint8(f.Operation) == taggedOperation)
	entry.Word = packet.Uint64(f.Tag)
	entry.Bytes = bytesIn(packet, f.Bytes)
	entry.HasData = packet.Uint32(f.Flags)&flagData != 0
	entry.Data = packet.Uint64(f.Data)
	if packet.Uint8(f.Protocol) == rxmRendezvous {
		entry.SenderRequest = target.Address(packet.Uint64(f.ID) + 1)
	}
}
