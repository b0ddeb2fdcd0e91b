package mpi

import "github.com/rankscope/rankscope/pkg/target"

// Kind says what an [Operation] is.
type Kind string

// The kinds of operation.
const (
	Send    Kind = "send"
	Receive Kind = "receive"
	Probe   Kind = "probe"
	// Message is an entry of the unexpected queue.
	Message Kind = "message"
)

// Status says how far an [Operation] has come.
type Status string

// The statuses of an operation.
const (
	// Pending has found no partner yet. A send stays so until it completes,
	// unless the receiver is read too.
	Pending Status = "pending"
	// Matched has a partner, and its data is still to be moved.
	Matched Status = "matched"
	// Complete is finished, but nothing has waited for it yet.
	Complete  Status = "complete"
	Cancelled Status = "cancelled"
	// Inactive is a persistent request that is not started.
	Inactive Status = "inactive"
	// OutOfOrder is a message that cannot match before an earlier one arrives.
	OutOfOrder Status = "out-of-order"
)

// Mode is the communication mode of a send. It is empty if unknown, and for receives.
type Mode string

// The modes of a send.
const (
	Standard    Mode = "standard"
	Synchronous Mode = "synchronous"
	Buffered    Mode = "buffered"
	Ready       Mode = "ready"
)

// Answer is a yes or no that says how sure it is. The empty Answer is unknown.
type Answer string

// The known answers.
const (
	No  Answer = "no"
	Yes Answer = "yes"
	// Inferred is a yes that the library does not record.
	Inferred Answer = "inferred"
)

// Envelope is what a message is matched by, and its size.
type Envelope struct {
	// Peer is a rank in the communicator's [Communicator.Peers], and PeerWorld
	// the same process in MPI_COMM_WORLD: Unknown if it is in another job.
	Peer, PeerWorld Value
	Tag             Value
	// Bytes is the size of a message, or the room in a receive's buffer.
	Bytes Value
}

// Operation is one entry of a message queue.
type Operation struct {
	Kind   Kind
	Status Status
	Envelope
	// Actual is the message that a receive or probe has matched, or nil.
	Actual *Envelope

	Count Value
	// Datatype is empty if unknown or unnamed.
	Datatype string
	// Buffer is 0 where the application has none.
	Buffer target.Address
	Mode   Mode
	// Claim, if not nil, may be an earlier operation's. A snapshot takes it over once the receiver bears it out.
	Claim *Claim

	Persistent bool
	// Freed means that the application no longer holds the request.
	Freed bool
	// Internal marks the library's own traffic, such as a step of a collective.
	Internal bool
	// Chained means that the library starts more work when this completes.
	Chained bool
	// Inferred says that the library does not hold the envelope here: it is from a call's arguments, or from the receiver.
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
