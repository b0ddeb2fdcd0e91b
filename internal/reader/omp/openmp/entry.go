package openmp

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/ompd"
)

// Construct is what an entry point of a runtime is for.
type Construct uint8

// The constructs that can wait. Any other entry point is Other.
const (
	Other Construct = iota
	// Fork opens a region, and waits at its end.
	Fork
	// WorkerBase is the base of a worker's stack.
	WorkerBase
	Barrier
	Taskwait
	DependWait
	Taskgroup
	SetLock
	SetNestLock
	Critical
	Atomic
	Ordered
	// Doacross waits for the iteration that a sink clause names.
	Doacross
	// Yield may run other tasks, and never waits for them.
	Yield
)

// LockKind gives the kind of lock that a construct takes, or "".
func (c Construct) LockKind() ompd.LockKind {
	switch c {
	case SetLock:
		return ompd.SimpleLock
	case SetNestLock:
		return ompd.NestLock
	case Critical:
		return ompd.CriticalLock
	case Atomic:
		return ompd.AtomicLock
	default:
		return ""
	}
}

// Entry is an entry point.
type Entry struct {
	Construct Construct
	// Argument is the place of the lock, or of the region's function, among its arguments. It may be noArgument.
	Argument int
}

// Places of an entry point's object among its arguments.
const (
	noArgument    = -1
	firstArgument = 0
	// kmpcArgument follows the source location, and the thread's id or a count.
	kmpcArgument = 2
)

func withoutArgument(construct Construct) Entry {
	return Entry{Construct: construct, Argument: noArgument}
}

// entryPoint knows the calls that compilers make. libomp has libgomp's too.
func entryPoint(symbol string) Entry {
	symbol = strings.TrimPrefix(symbol, "__kmp_api_")
	switch {
	case strings.HasPrefix(symbol, "__kmpc_"):
		return llvmEntryPoint(symbol)
	case strings.HasPrefix(symbol, "GOMP_"):
		return gccEntryPoint(symbol)
	case hasAnyPrefix(symbol, "omp_set_lock", "gomp_set_lock"):
		return Entry{Construct: SetLock, Argument: firstArgument}
	case hasAnyPrefix(symbol, "omp_set_nest_lock", "gomp_set_nest_lock"):
		return Entry{Construct: SetNestLock, Argument: firstArgument}
	default:
		return withoutArgument(Other)
	}
}

func llvmEntryPoint(symbol string) Entry {
	is := func(prefixes ...string) bool { return hasAnyPrefix(symbol, prefixes...) }
	switch {
	case is("__kmpc_fork_call"):
		return Entry{Construct: Fork, Argument: kmpcArgument}
	case is("__kmpc_barrier", "__kmpc_cancel_barrier", "__kmpc_copyprivate", "__kmpc_reduce", "__kmpc_end_reduce"):
		return withoutArgument(Barrier)
	case is("__kmpc_omp_wait_deps", "__kmpc_omp_taskwait_deps"):
		return withoutArgument(DependWait)
	case is("__kmpc_omp_taskwait"):
		return withoutArgument(Taskwait)
	case is("__kmpc_omp_taskyield"):
		return withoutArgument(Yield)
	case is("__kmpc_end_taskgroup"):
		return withoutArgument(Taskgroup)
	case is("__kmpc_set_lock"):
		return Entry{Construct: SetLock, Argument: kmpcArgument}
	case is("__kmpc_set_nest_lock"):
		return Entry{Construct: SetNestLock, Argument: kmpcArgument}
	case is("__kmpc_critical"):
		return Entry{Construct: Critical, Argument: kmpcArgument}
	case is("__kmpc_atomic_"):
		return withoutArgument(Atomic)
	case is("__kmpc_ordered"):
		return withoutArgument(Ordered)
	case is("__kmpc_doacross_wait"):
		return withoutArgument(Doacross)
	default:
		return withoutArgument(Other)
	}
}

func gccEntryPoint(symbol string) Entry {
	is := func(prefixes ...string) bool { return hasAnyPrefix(symbol, prefixes...) }
	switch {
	case is("GOMP_parallel_start"):
		// It returns before the region's function runs.
		return withoutArgument(Other)
	case is("GOMP_parallel_end"):
		return withoutArgument(Fork)
	case is("GOMP_parallel"):
		return Entry{Construct: Fork, Argument: firstArgument}
	case is("GOMP_barrier", "GOMP_single_copy_", "GOMP_workshare_task_reduction_unregister"):
		return withoutArgument(Barrier)
	case is("GOMP_loop_end", "GOMP_sections_end") && !strings.HasSuffix(symbol, "nowait"):
		return withoutArgument(Barrier)
	case is("GOMP_taskwait_depend"):
		return withoutArgument(DependWait)
	case is("GOMP_taskwait"):
		return withoutArgument(Taskwait)
	case is("GOMP_taskyield"):
		return withoutArgument(Yield)
	case is("GOMP_taskgroup_end"):
		return withoutArgument(Taskgroup)
	case is("GOMP_critical_name_start"):
		return Entry{Construct: Critical, Argument: firstArgument}
	case is("GOMP_critical_start"):
		return withoutArgument(Critical)
	case is("GOMP_atomic_start"):
		return withoutArgument(Atomic)
	case is("GOMP_ordered_start"):
		return withoutArgument(Ordered)
	case is("GOMP_doacross_wait", "GOMP_doacross_ull_wait"):
		return withoutArgument(Doacross)
	default:
		return withoutArgument(Other)
	}
}

// isPlainBarrier recognises an entry point of a barrier that is no cancellation point.
func isPlainBarrier(symbol string) bool {
	return slices.Contains([]string{"GOMP_barrier", "GOMP_loop_end", "GOMP_sections_end", "__kmpc_barrier"}, symbol)
}

// unlockPoint recognises a call that leaves a critical section or unsets a simple lock.
func unlockPoint(symbol string) (Entry, bool) {
	symbol = strings.TrimPrefix(symbol, "__kmp_api_")
	switch {
	case strings.HasPrefix(symbol, "__kmpc_end_critical"):
		return Entry{Construct: Critical, Argument: kmpcArgument}, true
	case strings.HasPrefix(symbol, "GOMP_critical_name_end"):
		return Entry{Construct: Critical, Argument: firstArgument}, true
	case strings.HasPrefix(symbol, "GOMP_critical_end"):
		return withoutArgument(Critical), true
	case strings.HasPrefix(symbol, "omp_unset_lock"):
		return Entry{Construct: SetLock, Argument: firstArgument}, true
	default:
		return Entry{}, false
	}
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
