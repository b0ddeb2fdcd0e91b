package pthread

import "github.com/rankscope/rankscope/pkg/target"

// Kind says what a [Wait] is.
type Kind uint8

// The kinds of wait. Package snapshot describes their namesakes.
const (
	noKind Kind = iota
	Mutex
	Joining
	Condition
	Semaphore
	ThreadBarrier
	Future
	Futex
	ReadWriteLock
	SpinLock
	Once
	StaticGuard
	HeapLock
	StreamLock
	LoaderLock
	FortranUnit
	LibraryLock
)

// Wait is a wait for another thread. Its fields are those of a snapshot's.
type Wait struct {
	Kind     Kind
	Object   target.Address
	Name     string
	Thread   int
	Inferred bool
	Call     string
	Turn     uint64
	Timed    bool
	Shared   bool
	Robust   bool
}
