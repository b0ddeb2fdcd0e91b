// Package waits is the one table of the kinds of wait that a snapshot can record. A row says how the kind is
// recognised in a snapshot, what releases a thread from it, and what it is called.
//
// A kind without a row gets the zero [Kind], whose thread can still act. So neither a forgotten row nor a snapshot
// from a later release can cause a false deadlock.
//
// Recognising a wait in a target's stacks and memory is the job of the readers, which record it by the constants of
// packages snapshot, ompd and mpi. table.go, threads.go and python.go have a row for each of those constants.
package waits

// Kind is one row of the table.
type Kind struct {
	Release Rule
	// Construct is the call or the directive that the thread is in, such as "omp barrier". It is empty for MPI, whose
	// calls have their own names.
	Construct string
	// Noun is what a sentence calls the object of the wait, such as "mutex" or "the barrier".
	Noun string
	// Activity describes an OpenMP thread in the tree of its team, such as "at a barrier". It is empty for a lock,
	// which is described by its noun and its name.
	Activity string
	// Interruptible says that a signal handler can end the wait.
	Interruptible bool
	// Internal says that the object is a library's own lock, which any thread may hold, and only its holder releases.
	Internal bool
	// OfPython says that only Python code ends the wait. A script's signal handlers run only in its main thread.
	OfPython bool
}

// Rule says what ends a wait. Package diagnose turns each rule into a part of its graph.
type Rule uint8

// The rules. Under the first five a thread can still act.
const (
	// NotUnderstood is the default. The thread can still act, and a verdict that depends on it is unknown.
	NotUnderstood Rule = iota
	// NoWait is a thread that runs the application's code, works on a file, or has nothing to do.
	NoWait
	// Spins is a loop on a variable, which a signal handler or another process may change.
	Spins
	// Polls is a call that returns by itself.
	Polls
	// Busy is a call that has work to do, or whose wait is already over.
	Busy

	// These read a [snapshot.Wait].

	// ByMutexOwner ends when a pthread mutex is unlocked.
	ByMutexOwner
	// ByThreadExit ends when one other thread ends.
	ByThreadExit
	// ByHolder ends when a lock other than a mutex is released. Its holder need not be recorded.
	ByHolder
	// ByAnyThread can be ended by any thread of the process. That is also how an idle thread of a pool waits.
	ByAnyThread
	// ByGILHolder ends when the thread that holds Python's global interpreter lock lets go of it.
	ByGILHolder

	// These read an OpenMP thread.

	// ByLockOwner ends when an OpenMP lock or critical section is released.
	ByLockOwner
	// ByWholeTeam ends when every member of the team has arrived.
	ByWholeTeam
	// ByAnyTeamMember can be ended by any member of the team.
	ByAnyTeamMember
	// ByTasks ends when the awaited tasks are complete.
	ByTasks

	// These read an MPI call.

	// ByRequests ends when the requests that the call awaits are complete.
	ByRequests
	// ByCallSemantics shows no requests. Only what the MPI standard says of the call can tell what it waits for.
	ByCallSemantics
)

// WaitsInProcess reports whether only another thread of the same process can end a wait of the kind.
func (k Kind) WaitsInProcess() bool {
	// There is no default, so that the linter asks about each new rule.
	switch k.Release {
	case ByMutexOwner, ByThreadExit, ByHolder, ByAnyThread, ByGILHolder:
		return true
	case ByLockOwner, ByWholeTeam, ByAnyTeamMember, ByTasks:
		return true
	case NotUnderstood, NoWait, Spins, Polls, Busy, ByRequests, ByCallSemantics:
	}
	return false
}
