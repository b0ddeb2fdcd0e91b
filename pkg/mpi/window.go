package mpi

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
	// Access is the group of an open MPI_Win_start, and Exposure that of an open MPI_Win_post.
	// They may be nil.
	Access, Exposure *Group
	// Completed counts the members of Exposure that have called MPI_Win_complete.
	Completed int
	Locks     []WindowLock
}
