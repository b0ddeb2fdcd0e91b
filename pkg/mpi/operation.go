package mpi

import "github.com/rankscope/rankscope/pkg/target"

// Kind says what an [Operation] is.
type Kind uint8

// The kinds of operation.
const (
	Send Kind = iota + 1
	Receive
	Probe
	// Message is an entry of the unexpected queue.
	Message
)

// Status says how far an [Operation] has come.
type Status uint8

// The statuses of an operation.
const (
	// Pending has found no partner yet. A send stays so until it completes,
	// unless the receiver is read too.
	Pending Status = iota + 1
	// Matched has a partner, and its data is still to be moved.
	Matched
	// Complete is finished, but nothing has waited for it yet.
	Complete
	Cancelled
	// Inactive is a persistent request that is not started.
	Inactive
	// OutOfOrder is a message that cannot match before an earlier one arrives.
	OutOfOrder
)

// Mode is the communication mode of a send. It is 0 if unknown, and for receives.
type Mode uint8

// The modes of a send.
const (
	Standard Mode = iota + 1
	Synchronous
	Buffered
	Ready
)

// Answer is a yes or no that says how sure it is. It is 0 if unknown.
type Answer uint8

// The known answers.
const (
	No Answer = iota + 1
	Yes
	// Inferred is a yes that the library does not record.
	Inferred
)

// Envelope is what a message is matched by, and its size.
type Envelope struct {
	// Peer is a rank in the communicator's [Communicator.Peers], and PeerWorld
	// the same process in MPI_COMM_WORLD: Unknown if it is in another world.
	Peer, PeerWorld Value
	Tag             Value
	// Bytes is the size of a message, or the room in a receive's buffer.
	Bytes Value
}

// Operation is one entry of a message queue.
type Operation struct {
	Envelope
	// Actual is the message that a receive or probe has matched, or nil.
	Actual *Envelope

	Count Value
	// Datatype is empty if unknown or unnamed.
	Datatype string
	// Buffer is 0 where the application has none.
	Buffer target.Address
	// Claim, if not nil, may be left from an earlier operation. A snapshot copies it into Count,
	// Datatype and Buffer once the receiver's message has the same size.
	Claim *Claim

	Kind       Kind
	Status     Status
	Mode       Mode
	Persistent bool
	// Freed means that the application no longer holds the request.
	Freed bool
	// Internal marks the library's own traffic, such as a step of a collective.
	Internal bool
	// Chained means that the library starts more work when this completes.
	Chained bool
	// MayBeBacklogged says that a send may not have left, because messages to other ranks fill the library's room.
	MayBeBacklogged bool
	// Unanchored says that the request does not keep its communicator alive. It may be of a freed one that had the
	// same ID.
	Unanchored bool
	// Inferred says that the library does not hold the envelope here: it is from a call's
	// arguments, or from the receiver.
	Inferred bool
	// Awaited says whether a blocked call waits for this operation.
	Awaited Answer

	// Request is the operation's address in this process.
	Request target.Address
	// SenderRequest is the address of the matching send in the sender's process,
	// if that send is still waiting for this side. On a send, it is the name by
	// which the receiver knows it, if that is not Request.
	SenderRequest target.Address
	// Sequence tells this use of Request from earlier and later ones.
	Sequence Value
	// Moved counts the bytes of a matched receive that have arrived.
	Moved int64
}

// Claim is what a send's request holds of its data, where that can be stale.
type Claim struct {
	Count, Bytes Value
	Datatype     string
	Buffer       target.Address
}

// Open reports whether the operation has started and not yet ended.
func (o *Operation) Open() bool { return o.Status == Pending || o.Status == Matched }
