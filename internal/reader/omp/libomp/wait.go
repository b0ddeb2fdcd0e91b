package libomp

import (
	"slices"

	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/ompd"
)

// readWaits takes the kind of each wait from the stack, and from the runtime's counters whether it still holds.
func (s *sample) readWaits() {
	f := s.Fields
	for _, t := range s.threads {
		if t.Region == 0 || t.Task == 0 {
			continue
		}
		s.stacks.LocateRegions(s.State, t.Thread, t.frames, t.segments)
		if segment := s.waitingSegment(t); segment != nil {
			s.readWait(t, segment)
		}
		t.Busy = !t.State.Waits() && openmp.CurrentSegment(t.segments) != nil
		if current := s.Task(t.Task); t.Barrier == "" && current.Explicit {
			deferred := !s.At(current.Address).Inner(f.Task.Flags).Bool(f.Flags.Undeferred)
			t.Barrier = s.BarrierBelowTask(t.Thread, t.segments, deferred)
		}
	}
	s.confirmBarriersWithTasks()
	s.doubtBarriers()
	for _, t := range s.threads {
		t.Held = t.Held && !s.hasTaskInHand(t)
		s.stacks.NoteErasure(s.State, t.Thread, t.segments)
	}
	s.restHiddenHelpers()
	s.stacks.InferOwners(s.State, s.traces)
	s.followUntiedTasks()
}

func (s *sample) readWait(t *thread, segment *openmp.Segment) {
	switch construct := s.constructOf(t, segment); construct {
	case openmp.SetLock, openmp.SetNestLock, openmp.Critical, openmp.Atomic:
		s.readWaitForLock(t, segment)
	case openmp.Ordered:
		t.State = ompd.Ordered
		s.confirmOrdered(t, segment)
	case openmp.Doacross:
		s.stacks.ReadDoacross(t.Thread, segment)
	case openmp.Taskgroup:
		s.readTaskgroupWait(t)
	case openmp.DependWait:
		s.readDependWait(t, segment)
	case openmp.Taskwait:
		s.readTaskwait(t)
	case openmp.Barrier:
		s.readBarrier(t, ompd.InnerBarrier, segment)
	case openmp.Fork, openmp.WorkerBase:
		s.readBarrier(t, ompd.FinalBarrier, segment)
	case openmp.Other, openmp.Yield:
	}
}

// constructOf gives the construct in which a thread's current task waits, or Other.
//
// Evidence: the entry point on the stack, and the task's own record. An entry point that runs tasks is on the stack
// also while one of them starts or ends, and then the current task is not the one that called it.
func (s *sample) constructOf(t *thread, segment *openmp.Segment) openmp.Construct {
	current := s.Task(t.Task)
	awaitsTasks := s.byTag(s.At(current.Address).Int32(s.Fields.Task.Waiter)) == t
	switch construct := segment.Construct; construct {
	case openmp.Barrier, openmp.Fork, openmp.WorkerBase:
		hasBarriers := len(s.Region(t.Region).Members) > 1
		isOwnRegion := construct != openmp.Fork || t.Number == 0
		if hasBarriers && isOwnRegion && !current.Explicit {
			return construct
		}
		fallthrough
	case openmp.Other, openmp.Taskwait:
		// The entry point of a taskwait ends in a tail call, and may leave no frame.
		if awaitsTasks {
			return openmp.Taskwait
		}
		return openmp.Other
	case openmp.Taskgroup:
		if awaitsTasks {
			return construct
		}
		return openmp.Other
	default:
		return construct
	}
}

func (s *sample) readTaskgroupWait(t *thread) {
	f := s.Fields
	record := s.At(s.Task(t.Task).Address)
	group := record.Follow(f.Task.Group)
	t.State = ompd.Taskgroup
	// Evidence: the wait is a loop on this count.
	t.Held = group.Int32(f.Group.Count) > 0
	t.Progress = uint64(record.Uint32(f.Task.Waits))
	s.AwaitTasks(t.Thread, func(task *ompd.Task) bool {
		return openmp.InTaskgroup(s.At(task.Address).Follow(f.Task.Group), f.Group.Outer, group.Address())
	})
	isCounted := func(id ompd.TaskID) bool {
		task := s.At(s.Task(id).Address)
		return task.Pointer(f.Task.Group) == group.Address() && s.isCountedInGroup(s.Task(id))
	}
	if !t.Held && slices.ContainsFunc(t.Awaits, isCounted) {
		group.Fail(f.Group.Count.Name, openmp.Inconsistent("it leaves out an unfinished task"))
		s.Fail(group.Err())
	}
}

// isCountedInGroup holds for a deferred task until the runtime has marked it complete.
func (s *sample) isCountedInGroup(task *ompd.Task) bool {
	f := s.Fields
	flags := s.At(task.Address).Inner(f.Task.Flags)
	return !flags.Bool(f.Flags.Undeferred) && !flags.Bool(f.Flags.Complete)
}

// readDependWait finds the wait's node, which lies in one of the segment's frames.
func (s *sample) readDependWait(t *thread, segment *openmp.Segment) {
	low := segment.Frames[segment.Inner].SP
	high := segment.Frames[segment.Outer].CFA
	for node, tasks := range s.dependWaits {
		if low <= node && node < high {
			t.Awaits = tasks
		}
	}
	t.State = ompd.Taskwait
	// Evidence: an unfinished child of the current task leads to the node.
	t.Held = len(t.Awaits) > 0 && s.Task(t.Awaits[0]).Parent == t.Task
}

func (s *sample) readTaskwait(t *thread) {
	f := s.Fields
	record := s.At(s.Task(t.Task).Address)
	t.State = ompd.Taskwait
	// Evidence: the wait is a loop on this count.
	t.Held = record.Int32(f.Task.Incomplete) > 0
	t.Progress = uint64(record.Uint32(f.Task.Waits))
	s.AwaitTasks(t.Thread, func(task *ompd.Task) bool { return task.Parent == t.Task })
}

// confirmOrdered compares a loop's count of ordered iterations with the one that a thread
// waits for. Their types and places vary, so the wait's own code has to show them.
//
// Evidence: the wait's loop compares the shared count with a number that it has not reached.
func (s *sample) confirmOrdered(t *thread, segment *openmp.Segment) {
	const (
		// countersSize covers the counters at the start of a loop's shared record.
		countersSize    = 4 * pointerSize
		maxInstructions = 80
		maxFrames       = 3
	)
	shared := s.At(t.record).Follow(s.Fields.Thread.Loop).Pointer(s.Fields.Loop.Shared)
	if shared == 0 {
		return
	}
	analyser := s.Analyser()
	for i := segment.Inner; i <= segment.Outer && i < segment.Inner+maxFrames; i++ {
		frame := &segment.Frames[i]
		for access := range analyser.LookAhead(frame.PC, frame.Registers, maxInstructions) {
			if access.At < shared || access.At >= shared.Add(countersSize) {
				continue
			}
			done, readable := access.Value(s.Image)
			wanted, known := analyser.Comparand(access)
			if readable && known {
				t.Held = done < wanted
				t.Progress = wanted + 1
				return
			}
		}
	}
}
