package mpi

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
	// World is the name by which processes of other worlds know this MPI_COMM_WORLD.
	World string
	// Activity changes as messages move. It is 0 if nothing shows that, or if the library keeps a
	// [Channel] for each peer.
	Activity Value
	// UnseenWork says that the library has work under way which may send without a call, and which no request shows.
	UnseenWork bool
	// Drained says that every queue in memory through which a message could reach the process is empty. It is for
	// libraries that count no messages, and says nothing of sockets and network cards.
	Drained bool
}
