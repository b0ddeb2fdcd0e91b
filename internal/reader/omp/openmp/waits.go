package openmp

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// LockWaitState is the state of a thread that waits for a kind of lock.
func LockWaitState(kind ompd.LockKind) ompd.State {
	if kind == ompd.CriticalLock {
		return ompd.Critical
	}
	return ompd.WaitingForLock
}

// AwaitLock records that a thread waits for a lock. Its waiters share one record, which is that of the first.
func (s *State) AwaitLock(thread *ompd.Thread, lock ompd.Lock) {
	thread.State = LockWaitState(lock.Kind)
	thread.Lock = lock.Address
	i := slices.IndexFunc(s.Locks, func(known *ompd.Lock) bool { return known.Address == lock.Address })
	if i < 0 {
		i = len(s.Locks)
		s.Locks = append(s.Locks, &lock)
	}
	s.Locks[i].Waiters = append(s.Locks[i].Waiters, thread.OSThread)
}

// AwaitTasks gives a thread the unfinished tasks that pass a test.
//
// Evidence: the runtime's own links make each a child, or a member of the taskgroup. To miss one claims less.
func (s *State) AwaitTasks(thread *ompd.Thread, awaited func(*ompd.Task) bool) {
	for _, task := range s.Tasks {
		unfinished := task.Explicit && task.Status != ompd.Complete
		if unfinished && task.ID != thread.Task && awaited(task) {
			thread.Awaits = append(thread.Awaits, task.ID)
		}
	}
}

// InTaskgroup reports whether a taskgroup is the wanted one, or lies inside it.
func InTaskgroup(group layout.Cursor, outer layout.Field[layout.Pointer], wanted target.Address) bool {
	for depth := 0; group.Address() != 0 && group.Address() != wanted && depth < MaxLevels; depth++ {
		group = group.Follow(outer)
	}
	return wanted != 0 && group.Address() == wanted
}

// BarrierBelowTask returns the barrier from which a thread runs its explicit task, if
// it does. Unless a task is deferred, the program may have called it itself.
//
// Evidence: the barrier's entry point is on the stack below the task.
func (s *State) BarrierBelowTask(thread *ompd.Thread, segments []Segment, deferred bool) ompd.BarrierKind {
	// Only a segment that has called the application can be running a task.
	callers := slices.DeleteFunc(slices.Clone(segments), func(segment Segment) bool {
		return segment.Current || segment.Inner == 0
	})
	for i, segment := range callers {
		if segment.Construct == Barrier {
			return ompd.InnerBarrier
		}
		if segment.Construct != Fork && segment.Construct != WorkerBase {
			continue
		}
		// The same segment calls the region's own function, so it must be shown to have called a task.
		if i == 0 && deferred || s.runsTaskFunction(thread, segment.Frames[segment.Inner-1].Function) {
			return ompd.FinalBarrier
		}
		return ""
	}
	return ""
}

// runsTaskFunction reports whether a function is that of a thread's task, or of an explicit ancestor of that.
func (s *State) runsTaskFunction(thread *ompd.Thread, function target.Address) bool {
	for task := s.Task(thread.Task); task != nil && task.Explicit; task = s.Task(task.Parent) {
		if task.Code.Address == function {
			return true
		}
	}
	return false
}

// arrivals has, by thread number, the barrier at which members of one team have arrived.
type arrivals map[int]ompd.BarrierKind

func (s *State) barrierArrivals() map[ompd.RegionID]arrivals {
	byRegion := map[ompd.RegionID]arrivals{}
	for _, thread := range s.Threads {
		if thread.Barrier == "" {
			continue
		}
		if byRegion[thread.Region] == nil {
			byRegion[thread.Region] = arrivals{}
		}
		byRegion[thread.Region][thread.Number] = thread.Barrier
	}
	return byRegion
}

// findMissing gives a region the barrier that most members are at, the earlier on a tie, and those who are not there.
func findMissing(region *ompd.Region, arrived arrivals) {
	counts := map[ompd.BarrierKind]int{}
	for _, kind := range arrived {
		counts[kind]++
	}
	for _, kind := range []ompd.BarrierKind{ompd.StartBarrier, ompd.InnerBarrier, ompd.FinalBarrier} {
		if counts[kind] > counts[region.Barrier] {
			region.Barrier = kind
		}
	}
	if region.Barrier == "" {
		return
	}
	for number := range region.Members {
		if arrived[number] != region.Barrier {
			region.Missing = append(region.Missing, number)
		}
	}
}
