package libgomp

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// Most of the layout is assumed, so these test what is read through it. Each holds at every instruction of the runtime.

// checkPool tests the link to the pool of a thread that has opened a team. The pool is made first.
func (s *sample) checkPool(t *thread) {
	record := s.At(t.record)
	if record.Pointer(s.Fields.Thread.Pool) == 0 {
		record.Fail(s.Fields.Thread.Pool.Name, openmp.Inconsistent("it is null, though the thread has opened a team"))
	}
	s.Fail(record.Err())
}

// checkIdle tests a thread that is in no team. The runtime calls the application only for the members of one.
func (s *sample) checkIdle(t *thread) {
	isSignalFrame := func(frame stack.Frame) bool { return frame.Signal }
	calledByRuntime := len(t.segments) > 0 && t.runsApplication() && !slices.ContainsFunc(t.trace.Frames, isSignalFrame)
	if calledByRuntime {
		record := s.At(t.record)
		record.Fail(s.Fields.Thread.State.Name, openmp.Inconsistent("the thread works, but is in no open team"))
		s.Fail(record.Err())
	}
}

// checkAwaitedWord notices a thread that waits just beside one of the words on which
// threads wait. If that word were misplaced, the wait would pass for work.
func (s *sample) checkAwaitedWord(t *thread) {
	if t.awaited == 0 {
		return
	}
	f := s.Fields
	record := s.At(t.record)
	s.checkNotBeside(t, record.Pointer(f.Thread.Pool), f.Pool.Dock.Name, f.Pool.Dock.Offset)
	if region := s.Region(t.Region); region != nil {
		s.checkNotBeside(t, region.Address, f.Team.Generation.Name, f.Team.Generation.Offset)
	}
	if task := s.Task(t.Task); task != nil && task.Address != 0 {
		current := s.At(task.Address)
		s.checkNotBeside(t, current.Pointer(f.Task.Wait), f.Wait.Semaphore.Name, f.Wait.Semaphore.Offset)
		s.checkNotBeside(t, current.Pointer(f.Task.Group), f.Group.Semaphore.Name, f.Group.Semaphore.Offset)
	}
}

func (s *sample) checkNotBeside(t *thread, object target.Address, member string, offset int64) {
	// No other word that is waited on lies so near to any of them, in its own object or the next.
	const reach = 2 * pointerSize
	word := object.Add(offset)
	isNear := word.Add(-reach) <= t.awaited && t.awaited <= word.Add(reach)
	if object != 0 && isNear && t.awaited != word {
		walk := s.At(object)
		walk.Fail(member, openmp.Inconsistent("a thread waits on a word beside it"))
		s.Fail(walk.Err())
	}
}

// checkBarrierCounts tests how many threads a team's two barriers await.
// A count is 0 only until the last thread to arrive has reset it.
func (s *sample) checkBarrierCounts(region *ompd.Region, mayBeResetting bool) {
	f := s.Fields.Team
	team := s.At(region.Address)
	for _, field := range []layout.Field[uint32]{f.Awaited, f.AwaitedFinal} {
		count := int(team.Uint32(field))
		if count > len(region.Members) || count == 0 && !mayBeResetting {
			team.Fail(field.Name, openmp.Inconsistent("it does not fit the team"))
		}
	}
	s.Fail(team.Err())
}

// tasksAreAtRest reports whether no thread is changing a team's queues and counts.
func (s *sample) tasksAreAtRest(team layout.Cursor) bool {
	const (
		unlocked  = 0
		locked    = 1
		contended = -1
	)
	field := s.Fields.Team.TaskLock
	mutex := team.Int32(field)
	if mutex != unlocked && mutex != locked && mutex != contended {
		team.Fail(field.Name, openmp.Inconsistent("it is no state of a mutex"))
	}
	return mutex == unlocked
}

func (s *sample) checkTaskCounts(team layout.Cursor, queueLength int) {
	f := s.Fields.Team
	if !s.tasksAreAtRest(team) {
		return
	}
	if int(team.Uint32(f.QueuedCount)) != queueLength {
		team.Fail(f.QueuedCount.Name, openmp.Inconsistent("it is not the length of the queue"))
	}
	if int(team.Uint32(f.TaskCount)) < queueLength {
		team.Fail(f.TaskCount.Name, openmp.Inconsistent("it is less than the length of the queue"))
	}
}

// checkHeldTasks tests that each task which has not started is in its team's queue, or depends on another.
func (s *sample) checkHeldTasks() {
	for _, task := range s.Tasks {
		if task.Status != ompd.Held || len(task.Predecessors) > 0 {
			continue
		}
		team := s.At(s.Region(task.Region).Address)
		if s.tasksAreAtRest(team) {
			team.Fail(s.Fields.Team.Queue.Name, openmp.Inconsistent("it lacks a task that is ready"))
		}
		if s.Failed(team) {
			return
		}
	}
}
