package waits

import (
	"cmp"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// OfThread gives the row of a wait that neither MPI nor OpenMP knows of. The wait may be nil.
func OfThread(wait *snapshot.Wait) Kind {
	if wait == nil {
		return Kind{Release: NoWait}
	}
	kind := cmp.Or(ofPython(wait), ofWaitKind(wait.Kind))
	kind.Construct = cmp.Or(wait.Call, kind.Construct)
	return kind
}

func ofWaitKind(kind snapshot.WaitKind) Kind {
	switch kind {
	case snapshot.Mutex:
		return Kind{Release: ByMutexOwner, Construct: "pthread_mutex_lock", Noun: "mutex"}
	case snapshot.Joining:
		return Kind{Release: ByThreadExit, Construct: "pthread_join"}
	case snapshot.Spinning:
		return Kind{Release: Spins}

	case snapshot.Condition:
		// POSIX does not let a handler signal one, but programs do.
		return event("pthread_cond_wait", "condition variable")
	case snapshot.Semaphore:
		return event("sem_wait", "semaphore")
	case snapshot.Future:
		return event("std::future::wait", "future")
	case snapshot.Latch:
		return event("std::latch::wait", "latch")
	case snapshot.Atomic:
		return event("std::atomic::wait", "atomic variable")
	case snapshot.Futex:
		return event("futex", "futex")
	case snapshot.ThreadBarrier:
		return Kind{Release: ByAnyThread, Construct: "pthread_barrier_wait", Noun: "barrier"}

	case snapshot.ReadWriteLock:
		return Kind{Release: ByHolder, Construct: "pthread_rwlock_wrlock", Noun: "read-write lock"}
	case snapshot.SpinLock:
		return Kind{Release: ByHolder, Construct: "pthread_spin_lock", Noun: "spin lock"}
	case snapshot.Once:
		return Kind{Release: ByHolder, Construct: "pthread_once", Noun: "once flag"}
	case snapshot.StaticGuard:
		return Kind{Release: ByHolder, Construct: "__cxa_guard_acquire", Noun: "the guard of static variable"}

	case snapshot.HeapLock:
		return internalLock("malloc", "the heap's lock")
	case snapshot.StreamLock:
		return internalLock("stdio", "the lock of")
	case snapshot.LoaderLock:
		return internalLock("dlopen", "the dynamic loader's lock")
	case snapshot.FortranUnit:
		return internalLock("Fortran I/O", "the lock of Fortran unit")
	case snapshot.LibraryLock:
		return internalLock("the C library", "a library's internal lock")
	default:
		return Kind{}
	}
}

// event is the row of a wait for something that nobody owns.
func event(construct, noun string) Kind {
	return Kind{Release: ByAnyThread, Construct: construct, Noun: noun, Interruptible: true}
}

func internalLock(construct, noun string) Kind {
	return Kind{Release: ByHolder, Construct: construct, Noun: noun, Internal: true}
}
