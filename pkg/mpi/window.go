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
	// Kind is empty if the holder does not keep it.
	Kind LockKind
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
	// Service is nil unless the window works by messages.
	Service *WindowService
}

// WindowService is the state of a window that works by messages, which a member answers only while it is in MPI. Each
// member grants the locks on its own memory. All ranks are those of the window.
type WindowService struct {
	// Holders counts the locks that the process has granted, which are all of the kind Granted.
	Holders int
	Granted LockKind
	// Queued are the origins that it has told to wait for a lock.
	Queued []Value
	// MayHoldAny says that it may hold locks that [Window.Locks] lacks, such as a part of MPI_Win_lock_all.
	MayHoldAny bool
	// Outstanding are the targets that may owe it an answer to an operation.
	Outstanding []Value

	// Exposed says that it has posted, and that some origin has yet to complete. [Window.Exposure] may not be kept.
	Exposed bool
	// Unposted are the targets whose posts its access epoch lacks, if the library keeps them apart.
	Unposted []Value
	// Owed are the targets whose posts it has, and towards which it has yet to complete an epoch.
	Owed []Value
	// Posts counts further such posts, whose senders the library does not keep.
	Posts int
}
