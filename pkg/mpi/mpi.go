// Package mpi describes the state of an MPI library inside a process:
// communicators, their message queues, and what each thread waits for.
//
// Every iterator is bounded. One that meets damage yields what it could read,
// then an error. Get a [Library] from package inspect.
package mpi

import (
	"errors"
	"iter"
	"math"
	"strconv"

	"github.com/rankscope/rankscope/pkg/target"
)

// ErrUnsupported is wrapped by the error for state that this build, or its
// transport, does not let a reader see. It never means "empty".
var ErrUnsupported = errors.New("unsupported")

// ErrPartial is wrapped by the error for a queue that may have entries which cannot be seen.
var ErrPartial = errors.New("partial")

// ErrInconsistent is wrapped by the error for a structure that contradicts
// itself: it is corrupt, or the process was stopped while changing it.
var ErrInconsistent = errors.New("inconsistent")

// Library is the MPI library of one process. It reads the process as it is asked, and is not
// safe for concurrent use. Only rankscope implements it, and may add methods.
type Library interface {
	Info() Info
	Communicators() iter.Seq2[Communicator, error]
	// CommunicatorsChanged reports, without decoding any group, whether the
	// communicators may differ from when they were last listed.
	CommunicatorsChanged() (bool, error)
	// Sends lists sends: for each peer in the order of their start, if the library numbers them.
	Sends(Communicator) iter.Seq2[Operation, error]
	// Receives lists receives and probes in the order in which they match. Where a
	// probe leaves no request, only a target that gives its threads shows it.
	Receives(Communicator) iter.Seq2[Operation, error]
	// Unexpected lists messages that arrived before a receive for them.
	Unexpected(Communicator) iter.Seq2[Operation, error]
	// Channels lists the counters kept for each peer that has been in touch.
	Channels(Communicator) iter.Seq2[Channel, error]
	// Collectives lists the nonblocking collectives under way.
	Collectives(Communicator) iter.Seq2[Collective, error]
	// Window returns the one-sided window that owns a communicator, or nil.
	Window(Communicator) *Window
	// Calls lists the threads that are inside MPI.
	Calls() iter.Seq2[Call, error]
}

// Value is a rank, tag, count or size that may be a wildcard or unknown.
type Value int64

// The values that are not numbers. In JSON they are null and "any".
const (
	Unknown Value = math.MinInt64
	Any     Value = Unknown + 1
)

// IsNumber reports whether v is neither [Unknown] nor [Any].
func (v Value) IsNumber() bool { return v > Any }

func (v Value) String() string {
	switch v {
	case Unknown:
		return "?"
	case Any:
		return "any"
	}
	return strconv.FormatInt(int64(v), 10)
}

// MarshalJSON implements [encoding/json.Marshaler].
func (v Value) MarshalJSON() ([]byte, error) {
	switch v {
	case Unknown:
		return []byte("null"), nil
	case Any:
		return []byte(`"any"`), nil
	}
	return strconv.AppendInt(nil, int64(v), 10), nil
}

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (v *Value) UnmarshalJSON(text []byte) error {
	switch string(text) {
	case "null":
		*v = Unknown
	case `"any"`:
		*v = Any
	default:
		number, err := strconv.ParseInt(string(text), 10, 64)
		*v = Value(number)
		return err
	}
	return nil
}

// Phase is how far a process has come through MPI's life cycle.
type Phase string

// The empty Phase is unknown.
const (
	NotInitialized Phase = "not-initialized"
	Initializing   Phase = "initializing"
	Running        Phase = "running"
	// Finalizing means that the process can start no more communication.
	Finalizing Phase = "finalizing"
	Finalized  Phase = "finalized"
)

// ThreadLevel is the thread support that MPI granted.
type ThreadLevel string

// The empty ThreadLevel is unknown.
const (
	ThreadSingle     ThreadLevel = "single"
	ThreadFunneled   ThreadLevel = "funneled"
	ThreadSerialized ThreadLevel = "serialized"
	ThreadMultiple   ThreadLevel = "multiple"
)

// Info describes a library and its process's place in the job. Strings are
// empty where unknown.
type Info struct {
	// Implementation, Version and Transport are like "Open MPI", "4.1.4" and "ob1".
	Implementation, Version, Transport string
	Phase                              Phase
	ThreadLevel                        ThreadLevel
	// Rank and Size are in MPI_COMM_WORLD.
	Rank, Size Value
	// Job is the same on every rank of one job.
	Job  string
	Host string
	// Activity changes as messages move. It is 0 if nothing shows that, or if the library keeps a [Channel] for each peer.
	Activity Value
}

// Communicator is one communicator as one process sees it.
type Communicator struct {
	Address target.Address
	// ID is the same on every member. Communicators with different members may share it.
	ID   string
	Name string
	// Rank is this process's rank in Local.
	Rank int
	// Remote is nil except in an intercommunicator.
	Local, Remote *Group
	// Posted changes whenever a receive or probe is started, and is Unknown if
	// the library keeps no such count.
	Posted Value
}

// Peers returns the group that peer ranks refer to.
func (c Communicator) Peers() *Group {
	if c.Remote != nil {
		return c.Remote
	}
	return c.Local
}

// Channel counts the messages exchanged with one peer on one communicator.
// Sent here minus Received there, modulo 65536, is the number still in flight.
type Channel struct {
	Peer int32
	// Sent counts messages started towards the peer, and Received those from it
	// that were taken in, whether or not a receive has matched them.
	Sent, Received uint16
}

// Collective is a nonblocking collective operation under way.
type Collective struct {
	Request target.Address
	// Instance is the same on each member for one operation.
	Instance int64
	// Awaits is what its current step needs.
	Awaits Awaited
}

// Awaited is a set of requests that something waits for.
type Awaited struct {
	// Requests are the addresses of operations and collectives, all incomplete.
	Requests []target.Address
	// Others counts awaited requests that no queue describes, such as
	// generalized requests and file I/O.
	Others int
	// Freed counts awaited requests that the application has freed, and that will never be marked complete.
	Freed int
	// Any says that one completion is enough.
	Any bool
}

// CallState is what a thread is doing inside an MPI call.
type CallState string

// The states of a call.
const (
	// CallWaiting is blocked until the awaited requests complete.
	CallWaiting CallState = "waiting"
	// CallPolling is in a call that returns by itself, such as MPI_Test.
	CallPolling CallState = "polling"
	// CallBusy has work to do, or its wait is already over.
	CallBusy CallState = "busy"
	// CallInCallback runs the application's own code: a handler or an operator.
	CallInCallback CallState = "callback"
	// CallUnknown may or may not be blocked.
	CallUnknown CallState = "unknown"
)

// Call is a thread inside MPI.
type Call struct {
	Thread int
	// Name is the outermost call in C spelling, such as "MPI_Recv". It is empty
	// if the thread is in the library's code but no frame tells which call.
	Name string
	// Inner is the call that State is about. It differs from Name inside a callback.
	Inner  string
	State  CallState
	Awaits Awaited
	// Idles says that the thread is giving way to others, as only a wait does.
	Idles bool
	// Arguments is nil unless the call is a collective or synchronizes a window, and its communicator is known.
	Arguments *Arguments
}

// Arguments are what could be recovered of a call's own.
type Arguments struct {
	// Communicator is a [Communicator.ID]: for a window or a file, that of its own.
	Communicator string
	// Root is that of a collective, or the target of a lock. It is Unknown otherwise.
	Root Value
	// Lock is the kind that the call asks for, or empty.
	Lock LockKind
}

// LockKind is the kind of a lock on a window.
type LockKind string

// The kinds of lock.
const (
	Exclusive LockKind = "exclusive"
	Shared    LockKind = "shared"
)

// WindowLock is a lock that a process holds.
type WindowLock struct {
	// Target is a rank in the window, or Any for all.
	Target Value
	Kind   LockKind
}

// Window is the state of one process's epochs on a one-sided window.
type Window struct {
	// Known is false if the rest cannot be read from the window's component.
	Known bool
	// Access is the group of an open MPI_Win_start, and Exposure that of an open MPI_Win_post. They may be nil.
	Access, Exposure *Group
	// Completed counts the members of Exposure that have called MPI_Win_complete.
	Completed int
	Locks     []WindowLock
}
