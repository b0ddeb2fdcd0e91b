package mpi

// Poll is what a thread tests for. Unless the thread is inside the test, all of it is inferred from the code of the
// loop in which it stands.
type Poll struct {
	// Tests are the calls that the loop makes. Any one of them may end it.
	Tests []Test
	// Work says what else the loop does. It is empty if no loop was found, and the thread was only caught in a test.
	Work LoopWork
	// Sleeps says that the thread is in the loop's sleep.
	Sleeps bool
}

// LoopWork says whether a loop that polls also computes.
type LoopWork string

// The amounts of work.
const (
	NoWork LoopWork = "none"
	// PossibleWork is on only some paths through the loop, or is a call that cannot be followed.
	PossibleWork LoopWork = "possible"
	// SteadyWork is done in every round.
	SteadyWork LoopWork = "steady"
)

// Test is a call that returns at once, such as MPI_Test or MPI_Iprobe.
type Test struct {
	// Call is its name in C spelling.
	Call string
	// Awaits are the incomplete ones of its requests. It is nil if it takes none, or they are not known.
	Awaits *Awaited
	// Communicator is the [Communicator.ID] of a probe or of a window. It is empty if unknown.
	Communicator string
	// Source and Tag are what a probe looks for. They are Unknown for any other call.
	Source, Tag Value
}
