package libomp

import (
	"slices"

	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/ompd"
)

// A lock belongs to a task, but libomp records the thread that took it. clang's code returns from an untied task at
// each scheduling point, and any member of the team may go on with it.

// followUntiedTasks replaces each owner from which an untied task may have moved.
//
// Evidence for an owner that stays: no team of its has an untied task that has started and is in a queue, or that
// may be on another thread.
func (s *sample) followUntiedTasks() {
	for _, lock := range s.Locks {
		if lock.Owner == 0 {
			continue
		}
		holders := s.threadsReachedFrom(lock.Owner)
		if len(holders) == 1 {
			continue
		}
		// Any thread may release a lock whose owner is not certain, so it needs no holders.
		if !lock.OwnerInferred || (lock.Kind == ompd.CriticalLock && !lock.OwnerUnproven) {
			lock.Holders = holders
		}
		lock.Owner = 0
		lock.OwnerInferred = false
		lock.OwnerUnproven = false
	}
}

// threadsReachedFrom lists a thread, and those to which one of its tasks may have gone.
func (s *sample) threadsReachedFrom(osThread int) []int {
	reached := []int{osThread}
	isThread := func(member ompd.Member) bool { return member.OSThread == osThread }
	for _, region := range s.Regions {
		if slices.ContainsFunc(region.Members, isThread) {
			reached = append(reached, s.membersWithUntiedTasks(region)...)
		}
	}
	slices.Sort(reached)
	return slices.Compact(reached)
}

func (s *sample) membersWithUntiedTasks(region *ompd.Region) []int {
	anyMayResume := slices.ContainsFunc(s.Tasks, func(task *ompd.Task) bool {
		return task.Region == region.ID && s.awaitsResumption(task)
	})
	hadUntied := s.taskTeams == nil || s.hasFlag(region, s.Fields.TaskTeam.HadUntied)
	isMember := map[int]bool{}
	for _, member := range region.Members {
		isMember[member.OSThread] = true
	}
	var members []int
	for _, t := range s.threads {
		if !isMember[t.OSThread] {
			continue
		}
		if anyMayResume || hadUntied && s.mayHaveUntiedTask(region, t) {
			members = append(members, t.OSThread)
		}
	}
	return members
}

func (s *sample) mayHaveUntiedTask(region *ompd.Region, t *thread) bool {
	current := s.taskIn(region, t)
	if current == nil || !current.Explicit {
		return s.hasTaskInHand(t)
	}
	// An undeferred task lies on its parent.
	for task := current; task != nil; task = s.Task(task.Parent) {
		if !task.Tied && task.Status != ompd.Complete {
			return true
		}
	}
	return t.mayHaveSuspendedTask() || s.hasTaskInHand(t)
}

// mayHaveSuspendedTask goes by the stack, because nothing leads from a task to the one that was suspended for it.
// Only an implicit task meets a barrier, so a task that is run from one lies on no explicit task.
func (t *thread) mayHaveSuspendedTask() bool {
	barriers := []openmp.Construct{openmp.Barrier, openmp.Fork, openmp.WorkerBase}
	return !t.wholeStack || slices.ContainsFunc(t.segments, func(segment openmp.Segment) bool {
		return !segment.Current && !slices.Contains(barriers, segment.Construct)
	})
}

// awaitsResumption reports an untied task that has gone back to a queue.
func (s *sample) awaitsResumption(task *ompd.Task) bool {
	f := s.Fields
	return task.Status == ompd.Queued && s.At(task.Address).Inner(f.Task.Flags).Bool(f.Flags.Started)
}

// taskIn gives a thread's current task in a region: if it has opened inner regions, the one that did so.
func (s *sample) taskIn(region *ompd.Region, t *thread) *ompd.Task {
	task := s.Task(t.Task)
	for task != nil && s.Region(task.Region).Level > region.Level {
		task = s.Task(task.Parent)
	}
	return task
}
