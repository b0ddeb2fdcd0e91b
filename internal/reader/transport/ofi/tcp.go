package ofi

import (
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// tcp is the provider of that name, when it is used without rxm.
type tcp struct {
	*Library
	endpoint target.Address
	// matcher is the xnet_srx, and connections the index_map that follows the pointer to it.
	matcher     target.Address
	connections target.Address
	// savedList is the domain's saved_tag_list, and savedStride the size of each xnet_saved_msg on it.
	savedList   target.Address
	savedStride int64
	// socket has no offsets until there is a connection.
	socket socketShape
}

func (l *Library) findTCP(endpoint target.Address) (provider, bool) {
	const searchedBytes = 1024
	f := l.fields
	domain := l.At(endpoint).Pointer(f.Endpoint.Domain)
	member, found := l.findMember(endpoint, searchedBytes, func(address target.Address) bool {
		return l.isA(address, receiveContextClass) && l.At(address).Pointer(f.TCP.Endpoint) == endpoint
	})
	if !found {
		return nil, false
	}
	matcher := member.Element(0)
	t := &tcp{
		Library:     l,
		endpoint:    endpoint,
		matcher:     matcher.Address(),
		connections: member.Address() + word,
		savedList:   l.findSavedList(domain),
		savedStride: int64(matcher.Inner(f.TCP.Saved).Uint64(f.Array.ItemSize)),
	}
	hasLists := matcher.Inner(f.TCP.Directed).Uint64(f.Array.ItemSize) == listSize
	hasSaved := t.savedList != 0 && (t.savedStride == savedSize || t.savedStride == savedSize+word)
	return t, hasLists && hasSaved && matcher.Pointer(f.TCP.Domain) == domain
}

func (t *tcp) progress(walk layout.Cursor) transport.Progress {
	return transport.Progress{Posted: walk.Moved(t.matcher).Uint64(t.fields.TCP.Posted), Drained: true}
}

func (t *tcp) read(walk layout.Cursor, queues *transport.Queues) {
	f := t.fields
	matcher := walk.Moved(t.matcher)
	for transfer := range singlyLinked(matcher.Inner(f.TCP.Wildcards)) {
		keep(&queues.Receives, walk, t.decodeReceive(transfer))
	}
	for address, transfer := range t.directedReceives(matcher.Inner(f.TCP.Directed)) {
		receive := t.decodeReceive(transfer)
		require(transfer, f.Transfer.Address, receive.Address == mpi.Value(address))
		keep(&queues.Receives, walk, receive)
	}
	sortBySequence(walk, queues.Receives, matcher.Uint64(f.TCP.Posted))
	t.readSaved(walk, queues)
	t.readConnections(walk, queues)
}

func (t *tcp) decodeReceive(transfer layout.Cursor) transport.Entry {
	f := &t.fields.Transfer
	receive := newOperation(mpi.Receive, transfer.Uint64(f.Tag), transfer.Pointer(f.Context))
	receive.Mask = ^transfer.Uint64(f.Ignore)
	receive.Address = addressIn(transfer, f.Address)
	receive.Sequence = mpi.Value(transfer.Uint64(f.Sequence))
	readParts(&receive, transfer.Inner(f.Parts), transfer.Uint64(f.PartCount))
	require(transfer, f.Flags, isTaggedReceive(transfer.Uint64(f.Flags)))
	require(transfer, f.Buffer, receive.Buffer == 0 || receive.Buffer == transfer.Pointer(f.Buffer))
	return receive
}

// The operations of xnet_proto.h that have a tag.
const (
	tcpEager      = 1
	tcpRendezvous = 5
	// tcpData is what a send becomes once it has announced itself. Its tag stays behind its header.
	tcpData = 7
)

func startsMessage(operation uint8) bool { return operation == tcpEager || operation == tcpRendezvous }

// decodeHeader reads the tag, the data and the size of a message.
func (t *tcp) decodeHeader(header layout.Cursor, entry *transport.Entry) {
	const version, hasData = 3, 1
	f := &t.fields.TCPHeader
	require(header, f.Version, header.Uint8(f.Version) == version)
	// The words that a message needs follow one another.
	rest := header.Moved(header.Address().Add(f.Whole.Size))
	next := func() uint64 {
		value := rest.Element(0).Address()
		rest = rest.Moved(rest.Address() + word)
		return uint64(value)
	}
	entry.HasData = header.Uint16(f.Flags)&hasData != 0
	if entry.HasData {
		entry.Data = next()
	}
	entry.Word = next()
	length := uint64(header.Uint8(f.Length))
	bytes := header.Uint64(f.Size) - length
	operation := header.Uint8(f.Operation)
	if operation == tcpRendezvous {
		bytes = next()
	}
	isWhole := length == uint64(rest.Address()-header.Address())
	require(header, f.Operation, operation == tcpData || isWhole && startsMessage(operation))
	require(header, f.Size, bytes < maxBytes)
	entry.Bytes = mpi.Value(bytes)
}
