package ofi

import (
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// sharedMatcher is a util_srx_ctx, the matching that several providers have in common.
type sharedMatcher struct {
	*Library
	address target.Address
	// member is where the endpoint points at it.
	member target.Address
}

// findSharedMatcher knows one by its context, which is itself, and by the completion queue of its endpoint.
func (l *Library) findSharedMatcher(endpoint target.Address) (sharedMatcher, bool) {
	f := l.fields
	completions := l.At(endpoint).Pointer(f.Endpoint.ReceiveCompletions)
	member, found := l.findMember(endpoint, largestEndpoint, func(address target.Address) bool {
		matcher := l.At(address)
		return l.isA(address, receiveContextClass) && matcher.Pointer(f.Object.Context) == address &&
			matcher.Pointer(f.Shared.Completions) == completions
	})
	if !found {
		return sharedMatcher{}, false
	}
	matcher := member.Element(0)
	hasLists := matcher.Inner(f.Shared.Directed).Uint64(f.Array.ItemSize) == listSize
	hasPool := matcher.Follow(f.Shared.Pool).Pointer(f.Pool.Owner) == matcher.Address()
	return sharedMatcher{Library: l, address: matcher.Address(), member: member.Address()}, hasLists && hasPool
}

func (m sharedMatcher) posted(walk layout.Cursor) uint64 {
	return walk.Moved(m.address).Uint64(m.fields.Shared.Posted)
}

// namer gives the name by which a message's sender knows it, or 0. It takes the provider's record of the message.
type namer func(origin target.Address, message transport.Entry) target.Address

// readMatching fills in the receives and the unexpected messages.
func (m sharedMatcher) readMatching(walk layout.Cursor, queues *transport.Queues, name namer) {
	f := m.fields
	matcher := walk.Moved(m.address)
	queued := reader.Visited{}
	for entry := range singlyLinked(matcher.Inner(f.Shared.Wildcards)) {
		queued.Add(entry.Address())
		keep(&queues.Receives, walk, m.decodeReceive(entry))
	}
	for address, entry := range m.directedReceives(matcher.Inner(f.Shared.Directed)) {
		queued.Add(entry.Address())
		receive := m.decodeReceive(entry)
		require(entry, f.SharedEntry.Address, receive.Address == mpi.Value(address))
		keep(&queues.Receives, walk, receive)
	}
	sortBySequence(walk, queues.Receives, m.posted(walk))

	addMessage := func(entry layout.Cursor) {
		queued.Add(entry.Address())
		message := m.decodeMessage(entry)
		message.SenderRequest = name(entry.Pointer(f.SharedEntry.Origin), message)
		keep(&queues.Unexpected, walk, message)
	}
	for entry := range doublyLinked(matcher.Inner(f.Shared.Anonymous)) {
		addMessage(entry)
	}
	for sender := range doublyLinked(matcher.Inner(f.Shared.Senders)) {
		for entry := range singlyLinked(sender.Inner(f.Sender.Messages)) {
			addMessage(entry)
		}
	}
	m.addMatched(matcher, queued, queues)
}

// addMatched finds the receives that are in use, and in no queue. One that was made of an unexpected message has
// the mask of an earlier one.
func (m sharedMatcher) addMatched(matcher layout.Cursor, queued reader.Visited, queues *transport.Queues) {
	f := &m.fields.SharedEntry
	isUntouched := func(entry layout.Cursor) bool { return entry.Uint64(f.Flags) == 0 }
	for _, entry := range m.readPool(matcher.Follow(m.fields.Shared.Pool)).inUse(isUntouched) {
		if queued[entry.Address()] || !isTaggedReceive(entry.Uint64(f.Flags)) {
			continue
		}
		receive := newOperation(mpi.Receive, entry.Uint64(f.Tag), entry.Pointer(f.Context))
		receive.Address = addressIn(entry, f.Address)
		receive.Mask = unknownMask
		receive.Bytes = mpi.Unknown
		keep(&queues.Receives, matcher, asMatched(receive))
	}
}

func (m sharedMatcher) decodeReceive(entry layout.Cursor) transport.Entry {
	f := &m.fields.SharedEntry
	receive := newOperation(mpi.Receive, entry.Uint64(f.Tag), entry.Pointer(f.Context))
	receive.Mask = ^entry.Uint64(f.Ignore)
	receive.Address = addressIn(entry, f.Address)
	receive.Sequence = mpi.Value(entry.Uint64(f.Sequence))
	readParts(&receive, entry.Follow(f.Parts), entry.Uint64(f.PartCount))
	require(entry, f.Flags, isTaggedReceive(entry.Uint64(f.Flags)))
	return receive
}

func (m sharedMatcher) decodeMessage(entry layout.Cursor) transport.Entry {
	f := &m.fields.SharedEntry
	flags := entry.Uint64(f.Flags)
	require(entry, f.Flags, isTaggedReceive(flags))
	message := newMessage(entry, entry.Uint64(f.Tag))
	message.Address = addressIn(entry, f.Address)
	message.Bytes = bytesIn(entry, f.Bytes)
	message.HasData = flags&flagData != 0
	message.Data = entry.Uint64(f.Data)
	return message
}
