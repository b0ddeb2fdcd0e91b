package libgomp

import (
	"cmp"

	"github.com/rankscope/rankscope/internal/proc/futex"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// awaitedWord finds a thread's wait from its registers, because the entry points
// end in tail calls and leave no names. Every wait spins on a word, then sleeps on it.
//
// Evidence: the thread is in the futex call that the runtime makes itself, or in the runtime's loop with a pause.
func (s *sample) awaitedWord(t *thread) target.Address {
	segment := openmp.CurrentSegment(t.segments)
	if segment == nil || !segment.IsWhole() {
		return 0
	}
	top := &t.trace.Frames[0]
	if wait, sleeps := futex.WaitOf(t.trace.Syscall); sleeps {
		// A wait inside the C library, as in malloc, has more frames than syscall's.
		if segment.Inner == 0 || segment.Inner == 1 && top.Symbol == "syscall" {
			return wait.Word
		}
		return 0
	}
	spin, spins := s.Analyser().SpinAt(top.PC, top.Registers)
	if spins && spin.Pauses && s.stacks.Owns(top) {
		return spin.At
	}
	return 0
}

// isUnposted reports whether a semaphore has nothing to give.
//
// Evidence: whoever ends such a wait, or has a task for the waiter, posts the semaphore before it wakes the thread.
func (s *sample) isUnposted(semaphore target.Address) bool {
	const sleeperFlag = 1 << 31
	return s.At(semaphore).Uint32Element(0)&^sleeperFlag == 0
}

func (s *sample) readWaits() {
	for _, t := range s.threads {
		s.checkAwaitedWord(t)
		if t.Region != 0 && t.Task != 0 {
			s.readThreadWait(t)
		}
	}
	s.confirmBarriers()
	for _, t := range s.threads {
		s.stacks.NoteErasure(s.State, t.Thread, t.segments)
	}
	s.stacks.InferOwners(s.State, s.traces)
}

func (s *sample) readThreadWait(t *thread) {
	region := s.Region(t.Region)
	s.stacks.LocateRegions(s.State, t.Thread, t.trace.Frames, t.segments)
	if segment := openmp.CurrentSegment(t.segments); segment != nil {
		s.readWait(t, region, segment)
		t.Busy = !t.State.Waits()
	}
	// Until its thread 0 is at work or waits, a team may still be getting its workers.
	if t.Number == 0 && (t.State == ompd.Barrier || t.runsApplication()) {
		s.findLost(region)
	}
	if current := s.Task(t.Task); t.Barrier == "" && current.Explicit {
		deferred := current.Code.Address != 0
		t.Barrier = s.BarrierBelowTask(t.Thread, t.segments, deferred)
	}
}

// readWait tells the kind of a wait by the structure in which the awaited word lies.
func (s *sample) readWait(t *thread, region *ompd.Region, segment *openmp.Segment) {
	f := s.Fields
	switch {
	case segment.Construct == openmp.Doacross:
		s.stacks.ReadDoacross(t.Thread, segment)
	case t.awaited == 0:
	case t.awaited == region.Address.Add(f.Team.Generation.Offset):
		t.State = ompd.Barrier
		t.Barrier = ompd.InnerBarrier
		if segment.Construct == openmp.Fork || segment.Construct == openmp.WorkerBase {
			t.Barrier = ompd.FinalBarrier
		}
		t.Cancellable = t.Barrier == ompd.InnerBarrier && s.stacks.MayBeCancelled(s.State, segment)
	case s.atDock(t):
		t.State = ompd.Barrier
		t.Barrier = ompd.StartBarrier
	case t.awaited == t.record.Add(f.Thread.Release.Offset), t.awaited == region.Address.Add(f.Team.Release.Offset):
		t.State = ompd.Ordered
		t.Held = s.isUnposted(t.awaited)
	case segment.Construct == openmp.Ordered:
		t.State = ompd.Ordered
	default:
		if !s.readWaitForTasks(t) {
			s.readWaitForLock(t, segment)
		}
	}
}

// readWaitForTasks reports whether a thread is in a taskwait, or at the end of a taskgroup.
func (s *sample) readWaitForTasks(t *thread) bool {
	f := s.Fields
	current := s.Task(t.Task)
	if current.Address == 0 {
		return false
	}
	record := s.At(current.Address)
	wait := record.Follow(f.Task.Wait)
	group := record.Pointer(f.Task.Group)
	switch t.awaited {
	case wait.Address().Add(f.Wait.Semaphore.Offset):
		t.State = ompd.Taskwait
		allChildren := !wait.Bool(f.Wait.ForDependencies)
		s.AwaitTasks(t.Thread, func(task *ompd.Task) bool {
			return task.Parent == t.Task && (allChildren || s.At(task.Address).Bool(f.Task.ParentDepends))
		})
	case group.Add(f.Group.Semaphore.Offset):
		t.State = ompd.Taskgroup
		s.AwaitTasks(t.Thread, func(task *ompd.Task) bool {
			return openmp.InTaskgroup(s.At(task.Address).Follow(f.Task.Group), f.Group.Outer, group)
		})
	default:
		return false
	}
	t.Held = s.isUnposted(t.awaited)
	return true
}

func (s *sample) readWaitForLock(t *thread, segment *openmp.Segment) {
	lock := ompd.Lock{Address: t.awaited, Kind: segment.Construct.LockKind(), Name: openmp.LockName(s.Image, t.awaited)}
	// The runtime's own mutexes are taken from its own frames. The application's leave none outside the waiting one.
	enteredDirectly := segment.Frames[segment.Outer].Function == s.statics.mutexLockSlow
	switch {
	case t.awaited == s.statics.criticalLock:
		lock.Kind = ompd.CriticalLock
		lock.Name = openmp.Unnamed
	case t.awaited == s.statics.atomicLock:
		lock.Kind = ompd.AtomicLock
	case enteredDirectly && segment.Construct == openmp.Other:
		lock.Kind = ompd.SimpleLock
	}
	if lock.Kind == "" {
		return
	}
	if lock.Kind == ompd.NestLock {
		lock.Owner = s.nestLockOwner(t.awaited)
	}
	// Evidence: the word of a mutex is 0 as soon as it is free.
	t.Held = s.At(t.awaited).Uint32Element(0) != 0
	s.AwaitLock(t.Thread, lock)
}

// nestLockOwner gives 0 if the owning task is not known.
//
// Evidence: the lock names its task, and libgomp never moves a task that has started to another thread.
func (s *sample) nestLockOwner(lock target.Address) int {
	// In omp_nest_lock_t the owner follows the mutex and a count. It is the address of a task's control variables.
	const ownerOffset = 2 * intSize
	controls := s.At(lock.Add(ownerOffset)).Element(0).Address()
	owner := s.tasks[controls.Add(-s.Fields.Task.Controls.Offset)]
	if owner == nil {
		return 0
	}
	return cmp.Or(owner.OSThread, s.threadOfImplicit(owner))
}

func (s *sample) threadOfImplicit(task *ompd.Task) int {
	for _, member := range s.Region(task.Region).Members {
		if member.Task == task.ID {
			return member.OSThread
		}
	}
	return 0
}
