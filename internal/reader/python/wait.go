package python

import "github.com/rankscope/rankscope/pkg/target"

// WaitKind says what a [Wait] is for.
type WaitKind int

// The kinds of wait. Event is any that nobody owns.
const (
	Event WaitKind = iota
	GIL
	Lock
	ReentrantLock
	Join
)

// Wait is a thread's wait for another, in Python's terms.
type Wait struct {
	Kind   WaitKind
	Object target.Address
	// Name is that of the object's variable, and Call that of the standard library's function. Either may be empty.
	Name string
	Call string
	// Thread is the id of the holder or of the joined thread, or 0. Inferred says that it is only the likely one.
	Thread   int
	Inferred bool
	// Switches counts how often a GIL has changed hands.
	Switches uint64
}
