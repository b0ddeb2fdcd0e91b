package ompd

import "github.com/rankscope/rankscope/pkg/target"

// LockKind says what a [Lock] is.
type LockKind string

// The kinds of lock.
const (
	SimpleLock   LockKind = "simple"
	NestLock     LockKind = "nest"
	CriticalLock LockKind = "critical"
	// AtomicLock is the runtime's own, for atomic constructs that the processor cannot do.
	AtomicLock LockKind = "atomic"
)

// Noun is what a sentence calls a lock of the kind.
func (k LockKind) Noun() string {
	switch k {
	case SimpleLock:
		return "lock"
	case NestLock:
		return "nest lock"
	case CriticalLock:
		return "critical section"
	case AtomicLock:
		return "atomic lock"
	default:
		return ""
	}
}

// Lock is a lock or a critical section.
type Lock struct {
	// Address is the program's variable if that is known, else the runtime's object.
	Address target.Address
	Kind    LockKind
	// Name is the variable's, as in "locks+8", or the critical section's. It is
	// "(unnamed)" for the unnamed critical section, and empty if not known.
	Name string
	// Waiters are operating system ids.
	Waiters []int
	// Owner is an operating system id, or 0 if it is not known.
	Owner int
	// OwnerInferred says that the runtime does not record the owner. It is the one
	// thread that is between the calls that take and release the lock.
	OwnerInferred bool
	// OwnerUnproven says that the inference rests on the code that the thread has yet to run.
	OwnerUnproven bool
	// Holders is set instead of Owner where an untied task may have taken the lock to another thread.
	// One of these threads has the task that holds the lock, or will take it from a queue.
	Holders []int
}
