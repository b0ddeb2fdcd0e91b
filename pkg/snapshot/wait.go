package snapshot

import "github.com/rankscope/rankscope/pkg/target"

// WaitKind says what a [Wait] is. A snapshot of a later release may have kinds that are not listed here.
type WaitKind string

// The kinds of wait.
const (
	// Mutex is pthread_mutex_lock, and Joining is pthread_join.
	Mutex   WaitKind = "mutex"
	Joining WaitKind = "join"
	// Spinning is a loop of the application's own that only tests variables.
	Spinning WaitKind = "spin"

	Condition     WaitKind = "condition"
	Semaphore     WaitKind = "semaphore"
	ThreadBarrier WaitKind = "barrier"
	Future        WaitKind = "future"
	Latch         WaitKind = "latch"
	Atomic        WaitKind = "atomic"
	// Futex is a sleep on a word of which no more is known.
	Futex WaitKind = "futex"

	ReadWriteLock WaitKind = "rwlock"
	SpinLock      WaitKind = "spin-lock"
	// Once is pthread_once, and StaticGuard the initialization of a static variable in C++.
	Once        WaitKind = "once"
	StaticGuard WaitKind = "static-guard"

	// HeapLock is malloc's, StreamLock that of a FILE, and LibraryLock any other of the C or Fortran library's own.
	HeapLock    WaitKind = "heap-lock"
	StreamLock  WaitKind = "stream-lock"
	LoaderLock  WaitKind = "loader-lock"
	FortranUnit WaitKind = "fortran-unit"
	LibraryLock WaitKind = "library-lock"

	// GIL is a global interpreter lock of Python. PythonLock is threading.Lock, and PythonRLock threading.RLock.
	GIL         WaitKind = "gil"
	PythonLock  WaitKind = "python-lock"
	PythonRLock WaitKind = "python-rlock"
	// PythonJoin is Thread.join, and PythonEvent any other wait of Python's that nobody owns, such as Queue.get.
	PythonJoin  WaitKind = "python-join"
	PythonEvent WaitKind = "python-event"
)

// Wait is a wait for another thread.
type Wait struct {
	Kind   WaitKind
	Object target.Address
	// Name is that of the object's variable, stream or unit, or empty. A spin may have several, with commas.
	Name string
	// Others counts the variables of a spin beyond those that Name has, or else beyond Object.
	Others int
	// Thread is the lock's owner or the thread to be joined, or 0. That of a shared lock may be of another process.
	Thread int
	// Inferred says that Thread is only the likely owner.
	Inferred bool
	// Call is the function that waits, such as "sem_timedwait". It may be empty if it is the usual one of the kind.
	Call string
	// Turn changes as the object is used. It tells a wait from a later one on the same object.
	Turn uint64
	// Signals names those whose handlers could end the wait, as in "SIGALRM or SIGUSR1", if they are known.
	Signals string

	// Timed says that the wait has a time limit, and Shared that another process may be able to end it.
	Timed  bool
	Shared bool
	// Robust marks a mutex that is robust or inherits priority, in whose release the kernel has a part.
	Robust bool
}
