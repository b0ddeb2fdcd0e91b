package ucx

import (
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// Flags of a ucp_recv_desc_t, the descriptor of an unexpected message.
const (
	messageEager       = 1 << 1
	messageWhole       = 1 << 2
	messageSynchronous = 1 << 3
	messageRendezvous  = 1 << 6
)

// unexpectedMessages reads the list of all messages that no receive has taken.
// Checking each back link also rules out cycles.
func (l *Library) unexpectedMessages(list layout.Cursor) []transport.Entry {
	f := l.fields
	// A descriptor's first link is for its bucket's list, and its second for this one.
	linkOffset := f.Message.Links.Offset + f.Link.Whole.Size
	var messages []transport.Entry
	for previous := list; ; {
		link := previous.Follow(f.Link.Next)
		if link.Pointer(f.Link.Previous) != previous.Address() || len(messages) > maxItems {
			link.Fail("the list link", reader.Inconsistent("it does not lead back"))
		}
		if link.Address() == list.Address() {
			return messages
		}
		message := l.decodeMessage(link.Moved(link.Address().Add(-linkOffset)))
		if list.Err() != nil {
			return messages
		}
		messages = append(messages, message)
		previous = link
	}
}

// decodeMessage reads a descriptor, and the first fragment of its message, which follows it.
func (l *Library) decodeMessage(descriptor layout.Cursor) transport.Entry {
	f := l.fields
	flags := descriptor.Uint16(f.Message.Flags)
	length := int64(descriptor.Uint32(f.Message.Length))
	header := wireHeader{
		cursor: descriptor.Moved(descriptor.Address().Add(f.Message.Whole.Size)),
		length: int64(descriptor.Uint32(f.Message.HeaderLength)),
	}
	if header.length < word || header.length > length {
		descriptor.Fail(f.Message.HeaderLength.Name, reader.Inconsistent("it does not fit the fragment"))
	}
	// Every header starts with the tag word.
	message := transport.NewEntry(mpi.Message, uint64(header.cursor.Element(0).Address()))
	message.Request = descriptor.Address()
	message.Awaited = mpi.No

	switch flags & (messageRendezvous | messageEager | messageWhole) {
	case messageRendezvous:
		message.Bytes = header.size(f.Rendezvous.Bytes)
		message.SenderRequest = header.requestID(f.Rendezvous.Sender)
	case messageEager | messageWhole:
		message.Bytes = mpi.Value(length - header.length)
		if flags&messageSynchronous != 0 {
			message.SenderRequest = header.requestID(f.Synchronous.Sender)
		}
	case messageEager:
		message.Bytes = header.size(f.First.Bytes)
		if flags&messageSynchronous != 0 {
			message.SenderRequest = header.requestID(f.SynchronousFirst.Sender)
		}
	default:
		descriptor.Fail(f.Message.Flags.Name, reader.Inconsistent("they name no protocol"))
	}
	return message
}

// wireHeader is the header of a fragment. Its descriptor records its length, within which each member must lie.
type wireHeader struct {
	cursor layout.Cursor
	length int64
}

func (h wireHeader) checkHas(name string, member layout.Entry) {
	if member.Offset+member.Size > h.length {
		h.cursor.Fail(name, reader.Inconsistent("it lies outside the header"))
	}
}

func (h wireHeader) size(field layout.Field[uint64]) mpi.Value {
	h.checkHas(field.Name, field.Entry)
	size := h.cursor.Uint64(field)
	if size > maxBytes {
		h.cursor.Fail(field.Name, reader.Inconsistent("it is absurd"))
	}
	return mpi.Value(size)
}

func (h wireHeader) requestID(field layout.Field[layout.Pointer]) target.Address {
	h.checkHas(field.Name, field.Entry)
	return h.cursor.Pointer(field)
}
