// Package transport is the seam between an MPI and a library that matches its messages for it, such as UCX.
//
// The two sides know different things. The transport has the queues, but to it an envelope is one tag word of
// 64 bits. The MPI knows what it has packed into that word. So each transport implements a [Matcher], each MPI
// has a [Codec] for each way in which it packs the word, and neither reader imports the other's layout.
package transport

import (
	"math"
	"slices"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// Matcher is one place where a transport matches messages with receives, such as a UCX worker.
// It keeps nothing from one call to the next, so it stays valid when the process runs on.
type Matcher interface {
	// Name is the transport's name, such as "ucx".
	Name() string
	// Entries reads the queues. With an error it still returns what it has read before.
	Entries() (Queues, error)
	// Progress reads the counters that show whether the process has moved between two samples.
	Progress() (Progress, error)
	// Layout is the layout of the transport's structures, for `layout show`.
	Layout() resolve.Resolved
}

// Progress has the counters of a [Matcher].
type Progress struct {
	// Posted counts the receives that ever had to wait for their message.
	Posted uint64
	// Taken counts the pieces of messages that have come through memory, if that is known.
	Taken uint64
	// Drained says that no message waits in a queue in memory for the process to take it. Sockets are not its concern.
	Drained bool
}

// Queues is what a [Matcher] holds.
type Queues struct {
	Sends []Entry
	// Receives are in the order in which they match. Those that have matched come last.
	Receives []Entry
	// Unexpected messages are in the order of their arrival.
	Unexpected []Entry

	// Ended has the user's data of the operations that are over, and of which the MPI has yet to hear.
	Ended map[target.Address]bool
	// HiddenSends says why Sends may lack entries, or is nil.
	HiddenSends error
	// HeldBack is not nil if the transport takes in no more from some peer until a receive matches its next message.
	// Those that follow are in no queue, and cannot match.
	HeldBack error
}

// All returns the sends, then the receives, then the unexpected messages.
func (q Queues) All() []Entry { return slices.Concat(q.Sends, q.Receives, q.Unexpected) }

// Entry is an operation as far as a transport knows it.
type Entry struct {
	// Operation lacks its peer and tag, which a [Codec] gives. Its Request is the handle that the MPI holds.
	mpi.Operation
	// Word is the tag word. A cleared bit of Mask is a wildcard.
	Word, Mask uint64
	// UserData is the pointer that the MPI has attached to the operation, or 0.
	UserData target.Address
	// Address is the transport's own number for the peer, which is no rank. It may be [mpi.Any] or [mpi.Unknown].
	Address mpi.Value
	// Data is what the sender has attached to a message beside its tag word, if HasData.
	Data    uint64
	HasData bool
}

// NewEntry returns a pending operation without wildcards.
func NewEntry(kind mpi.Kind, word uint64) Entry {
	return Entry{
		Operation: mpi.Operation{Kind: kind, Status: mpi.Pending, Count: mpi.Unknown, Sequence: mpi.Unknown},
		Word:      word,
		Mask:      math.MaxUint64,
		Address:   mpi.Unknown,
	}
}

// UnlessAlone takes [Queues.HeldBack], and gives it back if it also puts the receives in doubt.
//
// Evidence: a receive whose message is held back ends when another is posted for the one in its way. In a process
// with one thread in MPI and no collective in the background, nothing posts that while the thread waits.
func UnlessAlone(heldBack error, level mpi.ThreadLevel, hasCollectives bool) error {
	if level == "" || level == mpi.ThreadMultiple || hasCollectives {
		return heldBack
	}
	return nil
}
