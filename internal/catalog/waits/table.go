package waits

import (
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// OfCall gives the row of what a thread does inside MPI. The call may be nil.
func OfCall(call *mpi.Call) Kind {
	if call == nil {
		return Kind{Release: NoWait}
	}
	switch call.State {
	case mpi.CallWaiting:
		return Kind{Release: ByRequests}
	case mpi.CallUnknown:
		return Kind{Release: ByCallSemantics}
	case mpi.CallPolling:
		return Kind{Release: Polls}
	case mpi.CallBusy:
		return Kind{Release: Busy}
	case mpi.CallInCallback, mpi.CallInKernel:
		return Kind{Release: NoWait}
	default:
		return Kind{}
	}
}

// OfOpenMP gives the row of what one of a runtime's threads does. The thread may be nil.
func OfOpenMP(runtime *snapshot.OpenMP, thread *ompd.Thread) Kind {
	if thread == nil {
		return Kind{Release: NoWait}
	}
	switch thread.State {
	case "", ompd.Serial, ompd.Working, ompd.Idle:
		return Kind{Release: NoWait}
	case ompd.Barrier:
		return ofBarrier(thread.Barrier)
	case ompd.WaitingForLock:
		return ofLock(runtime.Lock(thread), ompd.SimpleLock)
	case ompd.Critical:
		return ofLock(runtime.Lock(thread), ompd.CriticalLock)
	case ompd.Taskwait:
		return Kind{Release: ByTasks, Construct: "omp taskwait", Activity: "waits in taskwait"}
	case ompd.Taskgroup:
		return Kind{Release: ByTasks, Construct: "omp taskgroup", Activity: "waits in taskgroup"}
	case ompd.Ordered:
		return ofOrdered(thread)
	default:
		return Kind{}
	}
}

func ofOrdered(thread *ompd.Thread) Kind {
	if thread.Doacross {
		return Kind{
			Release:   ByAnyTeamMember,
			Construct: "omp ordered depend(sink)",
			Noun:      "another iteration of its doacross loop",
			Activity:  "waits in a doacross loop",
		}
	}
	return Kind{
		Release:   ByAnyTeamMember,
		Construct: "omp ordered",
		Noun:      "an earlier iteration",
		Activity:  "waits in ordered",
	}
}

func ofBarrier(kind ompd.BarrierKind) Kind {
	switch kind {
	case ompd.InnerBarrier:
		return Kind{Release: ByWholeTeam, Construct: "omp barrier", Noun: "the barrier", Activity: "at a barrier"}
	case ompd.FinalBarrier:
		return Kind{
			Release:   ByWholeTeam,
			Construct: "omp end parallel",
			Noun:      "the end of the region",
			Activity:  "at the end of the region",
		}
	case ompd.StartBarrier:
		return Kind{
			Release:   ByWholeTeam,
			Construct: "omp parallel",
			Noun:      "the barrier",
			Activity:  "waits for its workers",
		}
	default:
		return Kind{}
	}
}

// ofLock takes the usual kind for a lock that the reader did not find.
func ofLock(lock *ompd.Lock, usual ompd.LockKind) Kind {
	kind := usual
	if lock != nil {
		kind = lock.Kind
	}
	switch kind {
	case ompd.SimpleLock:
		return Kind{Release: ByLockOwner, Construct: "omp_set_lock", Noun: kind.Noun()}
	case ompd.NestLock:
		return Kind{Release: ByLockOwner, Construct: "omp_set_nest_lock", Noun: kind.Noun()}
	case ompd.CriticalLock:
		return Kind{Release: ByLockOwner, Construct: "omp critical", Noun: kind.Noun()}
	case ompd.AtomicLock:
		return Kind{Release: ByLockOwner, Construct: "omp atomic", Noun: kind.Noun()}
	default:
		return Kind{}
	}
}
