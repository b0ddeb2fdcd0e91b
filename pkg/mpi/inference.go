package mpi

// Inference is what the caller's own frames say of a call whose requests cannot be read.
type Inference struct {
	// Transfers are the call's messages, or its collective. For a wait they are what may have started its requests, and
	// some may be complete. There are none if that is not known.
	Transfers []Transfer
	// Reread says that an argument was taken from a variable that may have been changed since the call.
	Reread bool
	// CountsRounds says that no loop around the call can go round without changing the thread's fingerprint.
	CountsRounds bool
	// Resident is the private memory of the process in bytes, which bounds what it can be receiving. It may be 0.
	Resident int64
}

// Transfer is a send, a receive or a collective, as far as its arguments could be recovered.
type Transfer struct {
	// Call is the one that has made it.
	Call string
	// Kind is Send, Receive, or 0 for a collective.
	Kind Kind
	// Communicator is a [Communicator.ID], if the library's communicators can be read.
	Communicator string
	// OnWorld says whether the communicator is MPI_COMM_WORLD.
	OnWorld Answer
	// Peer is a rank in the communicator: for a collective, its root. It and Tag may be Any or Unknown.
	Peer, Tag Value
	// Short says that it is known to have so little data that copying that takes no time to speak of.
	Short bool
}
