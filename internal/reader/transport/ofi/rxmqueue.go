package ofi

import (
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// oldRxM is rxm before 2.0, which matches messages itself.
type oldRxM struct {
	*Library
	// queue is the rxm_recv_queue of tagged messages.
	queue    target.Address
	sendPool target.Address
	// lowerRing points at the completions of the provider that rxm stands on. It is 0 if that keeps them elsewhere.
	lowerRing target.Address
}

// findRxMQueue knows the queue as a part of the endpoint that points back at it.
func (l *Library) findRxMQueue(endpoint, sendPool target.Address) (provider, bool) {
	const taggedKind = 2
	f := l.fields
	r := oldRxM{Library: l, sendPool: sendPool}
	ownReceives := l.At(endpoint).Pointer(f.Endpoint.ReceiveCompletions)
	ownSends := l.At(endpoint).Pointer(f.Endpoint.SendCompletions)
	for member, value := range l.pointersIn(endpoint, largestEndpoint) {
		if r.lowerRing == 0 && value != ownReceives && value != ownSends {
			r.lowerRing, _ = l.ringOf(value)
		}
		queue := l.At(member.Add(-f.RxMQueue.Endpoint.Offset))
		if value == endpoint && queue.Int32(f.RxMQueue.Kind) == taggedKind {
			r.queue = queue.Address()
			return r, true
		}
	}
	return nil, false
}

// progress has no count of receives to give. Each that had to wait ends with a completion of the lower provider,
// and a probe makes none.
func (r oldRxM) progress(walk layout.Cursor) transport.Progress {
	if r.lowerRing == 0 {
		return transport.Progress{}
	}
	ring := walk.Moved(r.lowerRing).Element(0)
	written := ring.Uint64(r.fields.Ring.Written)
	return transport.Progress{Posted: written, Drained: written == ring.Uint64(r.fields.Ring.Read)}
}

func (r oldRxM) read(walk layout.Cursor, queues *transport.Queues) {
	f := r.fields
	queue := walk.Moved(r.queue)
	queued := reader.Visited{}
	for entry := range doublyLinked(queue.Inner(f.RxMQueue.Receives)) {
		queued.Add(entry.Address())
		keep(&queues.Receives, walk, r.decodeReceive(entry))
	}
	for link := range doublyLinked(queue.Inner(f.RxMQueue.Messages)) {
		message := newMessage(link, 0)
		message.Address = addressIn(link, f.RxMUnexpected.Address)
		r.decodePacket(link.Inner(f.RxMUnexpected.Packet), &message)
		require(link, f.RxMUnexpected.Tag, link.Uint64(f.RxMUnexpected.Tag) == message.Word)
		keep(&queues.Unexpected, walk, message)
	}
	isUntouched := func(entry layout.Cursor) bool { return entry.Pointer(f.RxMReceive.Context) == 0 }
	for _, entry := range readStack(queue.Follow(f.RxMQueue.Stack), f.RxMReceive.Whole.Size, 0).inUse(isUntouched) {
		if !queued[entry.Address()] {
			keep(&queues.Receives, walk, asMatched(r.decodeReceive(entry)))
		}
	}
	r.readRxMSends(r.sendPool, queues)
}

func (r oldRxM) decodeReceive(entry layout.Cursor) transport.Entry {
	f := &r.fields.RxMReceive
	require(entry, f.Queue, entry.Pointer(f.Queue) == r.queue)
	receive := newOperation(mpi.Receive, entry.Uint64(f.Tag), entry.Pointer(f.Context))
	receive.Mask = ^entry.Uint64(f.Ignore)
	receive.Address = addressIn(entry, f.Address)
	readParts(&receive, entry.Inner(f.Parts), uint64(entry.Uint8(f.PartCount)))
	receive.Bytes = bytesIn(entry, f.Bytes)
	return receive
}
