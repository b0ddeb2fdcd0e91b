package ofi

import (
	"cmp"
	"math"
	"slices"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// Flags of libfabric's interface.
const (
	flagTagged  = 1 << 3
	flagReceive = 1 << 10
	flagSend    = 1 << 11
	flagData    = 1 << 17
)

// taggedOperation is ofi_op_tagged, in the headers of rxm and shm.
const taggedOperation = 1

func isTaggedReceive(flags uint64) bool {
	return flags&(flagTagged|flagReceive) == flagTagged|flagReceive
}

// require fails an object's walk unless one of its members passes a check.
func require[T layout.FieldType](object layout.Cursor, member layout.Field[T], passes bool) {
	if !passes {
		object.Fail(member.Name, reader.Inconsistent("it has an impossible value"))
	}
}

// addressIn reads an fi_addr_t.
func addressIn(object layout.Cursor, member layout.Field[uint64]) mpi.Value {
	address := object.Uint64(member)
	if address == math.MaxUint64 {
		return mpi.Any
	}
	require(object, member, address < maxItems)
	return mpi.Value(address)
}

func bytesIn(object layout.Cursor, member layout.Field[uint64]) mpi.Value {
	bytes := object.Uint64(member)
	require(object, member, bytes < maxBytes)
	return mpi.Value(bytes)
}

func newMessage(object layout.Cursor, tag uint64) transport.Entry {
	message := transport.NewEntry(mpi.Message, tag)
	message.Request = object.Address()
	message.Awaited = mpi.No
	return message
}

// newOperation starts a send or a receive.
func newOperation(kind mpi.Kind, tag uint64, context target.Address) transport.Entry {
	entry := transport.NewEntry(kind, tag)
	entry.Request = context
	entry.UserData = context
	return entry
}

// readParts sets the room of a receive from its array of struct iovec, and its buffer if that is in one piece.
func readParts(receive *transport.Entry, parts layout.Cursor, count uint64) {
	if count > mostParts {
		parts.Fail("the number of parts", reader.Inconsistent("it is absurd"))
		return
	}
	receive.Bytes = 0
	for i := range int(count) {
		length := parts.Element(2*i + 1).Address()
		if length >= maxBytes {
			parts.Fail("the length of a part", reader.Inconsistent("it is absurd"))
		}
		receive.Bytes += mpi.Value(length)
	}
	if count == 1 {
		receive.Buffer = parts.Element(0).Address()
	}
}

// asMatched is for a receive that has left its queue. The message may have overwritten its size.
func asMatched(receive transport.Entry) transport.Entry {
	receive.Status = mpi.Matched
	receive.Sequence = mpi.Unknown
	return receive
}

// sortBySequence puts the receives of several queues in the order in which they match. Each took its number from
// a counter, so no two have the same.
func sortBySequence(walk layout.Cursor, receives []transport.Entry, posted uint64) {
	slices.SortFunc(receives, func(a, b transport.Entry) int { return cmp.Compare(a.Sequence, b.Sequence) })
	for i, receive := range receives {
		isRepeated := i > 0 && receives[i-1].Sequence == receive.Sequence
		if isRepeated || uint64(receive.Sequence) >= posted {
			walk.Fail("the order of the receives", reader.Inconsistent("it does not follow their counter"))
		}
	}
}

// keep adds an entry, unless reading it has failed the walk.
func keep(list *[]transport.Entry, walk layout.Cursor, entry transport.Entry) {
	if walk.Err() == nil {
		*list = append(*list, entry)
	}
}
