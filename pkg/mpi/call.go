package mpi

import "github.com/rankscope/rankscope/pkg/target"

// Awaited is a set of requests that something waits for.
type Awaited struct {
	// Requests are the addresses of operations and collectives, all incomplete.
	Requests []target.Address
	// Others counts awaited requests that no queue describes, such as
	// generalized requests and file I/O.
	Others int
	// Remote counts those of Others that other ranks complete, such as a collective whose steps cannot be seen.
	Remote int
	// Peers are the world ranks that the remote requests need, as far as that is known.
	Peers []Value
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
	// CallInCallback runs code that is not MPI's: a handler, an operator or a profiling wrapper.
	CallInCallback CallState = "callback"
	// CallInKernel is in a system call that is no wait for another rank, such as one on a file.
	CallInKernel CallState = "kernel"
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
	// Idles says that the thread yields, sleeps or polls for progress, and so is not moving data.
	Idles bool
	// Arguments is nil unless the call is a collective or synchronizes a window, and its
	// communicator is known.
	Arguments *Arguments
	// OwnTransport names a component that may carry out this collective by means that no queue or counter shows.
	OwnTransport string
	// InFence says that the launcher holds the call until all members of the communicator of Arguments have made it,
	// those of both groups.
	InFence bool
	// Inferred is nil unless the library does not show what the call waits for. Only snapshots have it.
	Inferred *Inference
}

// Arguments are those of a call that could be recovered from its thread's registers and stack.
type Arguments struct {
	// Communicator is a [Communicator.ID]: for a window or a file, that of the communicator which
	// the library made for it.
	Communicator string
	// Root is that of a collective, or the target of a lock. It is Unknown otherwise.
	Root Value
	// Lock is the kind that the call asks for, or empty.
	Lock LockKind
}
