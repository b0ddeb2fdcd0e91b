package ofi

import (
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// unknownMask is that of a receive which has matched, and no longer tells its wildcards. Those are 0 in its word.
const unknownMask = 0

// TagWord is a [transport.Codec] for the way in which the MPIs pack a tag word for libfabric. They choose the widths
// when they start, by what the provider can do.
type TagWord struct {
	Context, Tag transport.Bits
	// Sender has no width if a receive names its sender by an address, and a message has the rank in its data.
	Sender       transport.Bits
	SenderInData transport.Bits
	// SignedTag says that the library's own tags are negative, and that a receive of any tag compares the sign.
	SignedTag bool
	// Protocols has the bits by which a message tells its receiver how to go on. Every receive ignores them.
	// Synchronous is the value of those bits that asks for an Acknowledgement, which is one more bit.
	Protocols, Synchronous, Acknowledgement uint64
}

// IsForeign reports whether an entry has a bit that no point-to-point operation has.
func (w TagWord) IsForeign(entry transport.Entry) bool {
	return entry.Word&^(w.Context.Mask()|w.Sender.Mask()|w.Tag.Mask()|w.Protocols|w.Acknowledgement) != 0
}

// Decode implements [transport.Codec]. It refuses a mask that the MPI never makes.
func (w TagWord) Decode(entry transport.Entry) (transport.Envelope, bool) {
	envelope := w.unpack(entry)
	switch {
	case w.IsForeign(entry):
		return envelope, false
	case entry.Kind != mpi.Receive || envelope.Acknowledgement:
		return envelope, true
	case entry.Mask == unknownMask:
		return w.DecodeWithoutMask(entry), entry.Status == mpi.Matched
	default:
		return w.withWildcards(envelope, entry)
	}
}

// DecodeWithoutMask takes a receive whose wildcards are not known. A part that is 0 may be one, and is left unknown.
func (w TagWord) DecodeWithoutMask(receive transport.Entry) transport.Envelope {
	envelope := w.unpack(receive)
	envelope.Tag = unlessZero(envelope.Tag)
	envelope.Sender = unlessZero(envelope.Sender)
	return envelope
}

func (w TagWord) unpack(entry transport.Entry) transport.Envelope {
	envelope := transport.Envelope{
		Context:         uint32(w.Context.Unsigned(entry.Word)),
		Sender:          w.senderOf(entry),
		Tag:             mpi.Value(w.Tag.Unsigned(entry.Word)),
		Synchronous:     entry.Word&w.Protocols == w.Synchronous,
		Acknowledgement: entry.Word&w.Acknowledgement != 0,
	}
	if w.SignedTag {
		envelope.Tag = mpi.Value(w.Tag.Signed(entry.Word))
	}
	return envelope
}

func unlessZero(value mpi.Value) mpi.Value {
	if value == 0 {
		return mpi.Unknown
	}
	return value
}

func (w TagWord) senderOf(entry transport.Entry) mpi.Value {
	switch {
	case w.Sender.Width > 0:
		return mpi.Value(w.Sender.Unsigned(entry.Word))
	case entry.HasData:
		return mpi.Value(w.SenderInData.Unsigned(entry.Data))
	case entry.Kind == mpi.Receive && entry.Address == mpi.Any:
		return mpi.Any
	default:
		return mpi.Unknown
	}
}

func (w TagWord) withWildcards(envelope transport.Envelope, receive transport.Entry) (transport.Envelope, bool) {
	anyTag := w.Tag
	if w.SignedTag {
		anyTag.Width--
	}
	ignored := w.Protocols
	if anyTag.IgnoredBy(receive.Mask) {
		envelope.Tag = mpi.Any
		ignored |= anyTag.Mask()
	}
	if w.Sender.Width > 0 && w.Sender.IgnoredBy(receive.Mask) {
		envelope.Sender = mpi.Any
		ignored |= w.Sender.Mask()
	}
	// One that has matched may have the envelope of its message.
	return envelope, receive.Mask == ^ignored || receive.Status == mpi.Matched
}
