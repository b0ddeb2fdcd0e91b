// Package ompd describes the state of an OpenMP runtime inside a process: its
// threads, regions, tasks, locks and control variables.
//
// It answers the questions of the OMPD interface, for LLVM's libomp and GCC's
// libgomp alike; docs/openmp.md maps one to the other. Values are plain data, and
// refer to each other by ids that hold until the process runs again. Every
// iterator is bounded. One that meets damage yields what it could read, then an
// error. Get a [Runtime] from package inspect.
package ompd

import (
	"errors"
	"iter"

	"github.com/rankscope/rankscope/pkg/target"
)

// ErrUnsupported is wrapped by the error for a runtime, or a build of one, that cannot be read.
var ErrUnsupported = errors.New("unsupported")

// ErrInconsistent is wrapped by the error for a structure that contradicts
// itself: it is corrupt, or the process was stopped while changing it.
var ErrInconsistent = errors.New("inconsistent")

// Runtime is the OpenMP runtime of one process, as it was when it was read. It is safe for
// concurrent use. Only rankscope implements it, and may add methods.
type Runtime interface {
	Info() Info
	// Threads lists the threads that the runtime knows, by operating system id.
	Threads() iter.Seq2[Thread, error]
	// Regions lists the regions under way, each after the one that encloses it.
	Regions() iter.Seq2[Region, error]
	// Tasks lists the unfinished tasks, and the tasks that generated them.
	Tasks() iter.Seq2[Task, error]
	// Locks lists the locks and critical sections that threads wait for.
	Locks() iter.Seq2[Lock, error]
	// Settings lists the control variables of the whole process, such as "cancel-var".
	Settings() iter.Seq2[Setting, error]
	// Environment lists the process's OMP_, GOMP_, KMP_ and LIBOMP_ variables.
	Environment() iter.Seq2[Setting, error]
	// Defaults lists libomp's environment block. The runtime writes that before it
	// reads its environment, so it does not show what the user has set.
	Defaults() iter.Seq2[Setting, error]

	Thread(osThread int) (Thread, bool)
	Region(RegionID) (Region, bool)
	Task(TaskID) (Task, bool)
}

// Info describes a runtime.
type Info struct {
	// Implementation is "libomp" or "libgomp", or the file name of an unknown runtime.
	Implementation string
	// Version is the runtime's value of _OPENMP, such as 201511, or 0 if it does not say.
	Version int
	// Started says that the runtime has been used: it has opened a region or started a thread.
	Started bool
	// Debug says that OMP_DEBUG was enabled, so that the Tool fields are filled.
	Debug bool
}

// RegionID and TaskID count from 1, in the order of the iterators. 0 is none, or not known.
type (
	RegionID int
	TaskID   int
)

// Code is a place in the program. Any field may be zero.
type Code struct {
	Address        target.Address
	Function, File string
	Line           int
}

// State is what a thread is doing.
type State string

// The empty State is unknown.
const (
	// Serial is outside every parallel region.
	Serial  State = "serial"
	Working State = "working"
	// Idle is a worker between regions.
	Idle    State = "idle"
	Barrier State = "barrier"
	// Taskwait also covers a wait for the tasks named in a depend clause.
	Taskwait  State = "taskwait"
	Taskgroup State = "taskgroup"
	// WaitingForLock also covers an atomic construct that takes a lock.
	WaitingForLock State = "lock"
	Critical       State = "critical"
	Ordered        State = "ordered"
)

// Waits reports whether a thread in the state waits for others of its process.
func (s State) Waits() bool { return s != "" && s != Serial && s != Working && s != Idle }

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
	// Region is the innermost one, and Number the thread's number in it. An idle thread has neither.
	Region RegionID
	Number int
	// Task is the current one.
	Task  TaskID
	State State
	// Barrier is the one that the thread has arrived at. It may be running a task from there.
	Barrier BarrierKind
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

// Region is a parallel region, or the initial one around all others.
type Region struct {
	ID RegionID
	// Address is the runtime's team. Nested regions of one thread may share it.
	Address target.Address
	// Parent encloses the region, and ParentNumber is the number that its thread 0 has there.
	Parent             RegionID
	ParentNumber       int
	Level, ActiveLevel int
	// Members are indexed by thread number. Their count is the team's size.
	Members []Member
	// Code is the region's body, and the line of its directive.
	Code Code
	// Frame is the stack pointer of thread 0 where it opened the region, or 0.
	Frame target.Address
	// Barrier is the kind that most members wait at, and Missing the numbers of those that have not arrived there.
	Barrier BarrierKind
	Missing []int
	Tool    *ToolRegion
}

// Serialized reports whether the region is a parallel one with a team of one.
func (r *Region) Serialized() bool { return r.Level > 0 && len(r.Members) == 1 }

// Member is one place in a team.
type Member struct {
	// OSThread is 0 for a thread that has not started yet, or is Lost.
	OSThread int
	// Lost says that the thread does not exist, as in the child of a fork.
	Lost bool
	// Task is the member's implicit task.
	Task TaskID
}

// TaskStatus says how far a task has come.
type TaskStatus string

// The statuses of a task.
const (
	// Held waits for its Predecessors, and is in no queue.
	Held   TaskStatus = "held"
	Queued TaskStatus = "queued"
	// Running is the current task of a thread.
	Running TaskStatus = "running"
	// Suspended has started, and its thread runs another task.
	Suspended TaskStatus = "suspended"
	// Detached has run, and waits for its event.
	Detached TaskStatus = "detached"
	Complete TaskStatus = "complete"
)

// Task is an implicit or explicit task.
type Task struct {
	ID TaskID
	// Address is the runtime's record of the task, and is 0 if it keeps none.
	Address target.Address
	Region  RegionID
	// Parent generated the task.
	Parent TaskID
	Status TaskStatus
	// OSThread runs the task, or has suspended it. It is 0 if none does, or if that is not known.
	OSThread              int
	Explicit, Tied, Final bool
	// Code is the task's body. That of an implicit task is its region's.
	Code Code
	// Predecessors are the unfinished tasks that it depends on.
	Predecessors []TaskID
	// Controls is nil if the runtime does not keep them.
	Controls *Controls
	Tool     *ToolTask
}

// Started reports whether the task has begun to run.
func (t *Task) Started() bool { return t.Status != Held && t.Status != Queued }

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
	return map[LockKind]string{SimpleLock: "lock", NestLock: "nest lock", CriticalLock: "critical section", AtomicLock: "atomic lock"}[k]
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
}

// ToolThread is what libomp keeps of a thread for tools.
type ToolThread struct {
	// State is the name of an ompt_state_t, such as "ompt_state_wait_lock".
	State        string
	WaitID, Data uint64
}

// ToolRegion is what libomp keeps of a region for tools.
type ToolRegion struct {
	Data uint64
	// Lightweight marks a serialized region whose team an inner one has taken over.
	Lightweight bool
}

// ToolTask is what libomp keeps of a task for tools.
type ToolTask struct {
	// SchedulingParent was the thread's current task when this one started.
	SchedulingParent TaskID
	// ExitFrame is where the runtime called the task, and EnterFrame where the task called the runtime.
	ExitFrame, EnterFrame target.Address
	Data                  uint64
}
