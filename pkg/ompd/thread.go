package ompd

import "github.com/rankscope/rankscope/pkg/target"

// State is what a thread is doing.
type State string

// The empty State is unknown.
const (
	// Serial is outside every parallel region.
	Serial  State = "serial"
	Working State = "working"
	// Idle is a worker between regions, or one of libomp's hidden helper threads between tasks.
	Idle    State = "idle"
	Barrier State = "barrier"
	// Taskwait also covers a wait for the tasks named in a depend clause.
	Taskwait  State = "taskwait"
	Taskgroup State = "taskgroup"
	// WaitingForLock also covers an atomic construct that takes a lock.
	WaitingForLock State = "lock"
	Critical       State = "critical"
	// Ordered also covers a wait in a doacross loop.
	Ordered State = "ordered"
)

// Waits reports whether a thread in the state waits for others of its process.
// A state that is not known is no wait.
func (s State) Waits() bool {
	switch s {
	case Barrier, Taskwait, Taskgroup, WaitingForLock, Critical, Ordered:
		return true
	default:
		return false
	}
}

// RunsTasks reports whether a thread in the state runs the tasks that become ready while it waits.
func (s State) RunsTasks() bool { return s == Barrier || s == Taskwait || s == Taskgroup }

// BarrierKind tells the barriers of a region apart. Threads at different kinds do not release each other.
type BarrierKind string

// The kinds of barrier.
const (
	// InnerBarrier is an explicit barrier, or that of a worksharing construct.
	InnerBarrier BarrierKind = "inner"
	// FinalBarrier ends the region.
	FinalBarrier BarrierKind = "final"
	// StartBarrier is where a thread that opens a region waits for its workers.
	StartBarrier BarrierKind = "start"
)

// Thread is one OpenMP thread.
type Thread struct {
	// OSThread is the operating system's id, and is 0 if the target lists no threads.
	OSThread int
	// Region is the innermost one, and Number the thread's number in it. An idle worker has neither.
	Region RegionID
	Number int
	// Task is the current one.
	Task  TaskID
	State State
	// Busy says that the thread runs the runtime's own code, and is at no wait. It may be starting or ending a task.
	Busy bool
	// Barrier is the one that the thread has arrived at. It may be running a task from there.
	Barrier BarrierKind
	// Cancellable says that a member who has not arrived can end the wait at that barrier, by a cancel construct.
	Cancellable bool
	// Doacross says that an Ordered wait is for the iteration that a sink clause names, and not for a turn.
	Doacross bool
	// Lock is the [Lock.Address] that the thread waits for, or 0.
	Lock target.Address
	// Awaits are unfinished tasks that its taskwait or taskgroup needs. There may be more.
	Awaits []TaskID
	// Held says that the runtime's own counters show that the wait is not over.
	Held bool
	// Progress changes when a wait in the same place ends, and is 0 if nothing counts that.
	Progress uint64
	Tool     *ToolThread
}
