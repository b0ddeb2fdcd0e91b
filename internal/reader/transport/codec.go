package transport

import (
	"math"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// Codec unpacks the tag words of one MPI on one transport.
type Codec interface {
	// Decode reports false for an entry that is no point-to-point operation of the MPI's.
	// It is given the whole entry, because a transport may keep the sender beside the word.
	Decode(Entry) (Envelope, bool)
}

// Envelope is what an MPI has packed into a tag word.
type Envelope struct {
	// Context is the MPI's own number for the communicator.
	Context uint32
	// Sender is a rank in that communicator, or [mpi.Any]. In a send it is the process's own rank:
	// the word does not hold the destination. It is [mpi.Unknown] if only the entry's address tells.
	Sender mpi.Value
	// Tag may be [mpi.Any].
	Tag mpi.Value
	// Synchronous marks a send or a message that the receiver must acknowledge.
	Synchronous bool
	// Acknowledgement marks the receive by which a send waits for its receiver's answer. It has the send's tag.
	Acknowledgement bool
}

const wordBits = 64

// Bits is one part of a tag word: Width bits, of which the lowest is bit Shift.
type Bits struct{ Shift, Width uint }

// Mask has the part's bits set.
func (b Bits) Mask() uint64 { return ^(uint64(math.MaxUint64) << b.Width) << b.Shift }

// Unsigned extracts the part from a word.
func (b Bits) Unsigned(word uint64) uint64 { return (word & b.Mask()) >> b.Shift }

// Signed extracts a part that is in two's complement.
func (b Bits) Signed(word uint64) int64 {
	above := wordBits - b.Width
	return int64(b.Unsigned(word)<<above) >> above
}

// IgnoredBy reports whether a receive with this mask compares no bit of the part.
func (b Bits) IgnoredBy(mask uint64) bool { return mask&b.Mask() == 0 }

// ComparedBy reports whether a receive with this mask compares every bit of the part.
func (b Bits) ComparedBy(mask uint64) bool { return mask&b.Mask() == b.Mask() }
