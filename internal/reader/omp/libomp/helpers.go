package libomp

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/futex"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/ompd"
)

// The runtime opens a region of its own for its hidden helper threads, and never ends it. They run the tasks of target
// constructs with nowait, and so the program's code.

// restHiddenHelpers marks those that have no task as idle.
//
// Evidence: no task is queued or held for them, and none can be unlisted. Only a thread that can act makes a new one.
func (s *sample) restHiddenHelpers() {
	leader := slices.IndexFunc(s.threads, s.leadsHiddenHelpers)
	if leader < 0 {
		return
	}
	team := s.threads[leader].Region
	isComing := func(task *ompd.Task) bool { return task.Region == team && !task.Started() }
	hasUnlisted := func(region *ompd.Region) bool { return region.UnlistedTasks }
	if slices.ContainsFunc(s.Tasks, isComing) || slices.ContainsFunc(s.Regions, hasUnlisted) {
		return
	}
	for _, t := range s.threads {
		if t.Region == team {
			s.restHiddenHelper(t)
		}
	}
}

func (s *sample) restHiddenHelper(t *thread) {
	if t.runsOnlyRuntime() && !s.Task(t.Task).Explicit && !s.hasTaskInHand(t) {
		t.State = ompd.Idle
		t.Busy = false
		t.Held = false
	}
	// Their barrier is never meant to be passed, so nobody is missing from it.
	if t.State != ompd.Barrier {
		t.Barrier = ""
	}
}

// leadsHiddenHelpers recognises thread 0 of their team. The runtime has started it, and it sleeps on a static variable
// of the runtime's until the process ends.
func (s *sample) leadsHiddenHelpers(t *thread) bool {
	wait, sleeps := futex.WaitOf(t.syscall)
	opensTeam := t.Region != 0 && t.Number == 0 && s.Region(t.Region).Level == 1
	return opensTeam && sleeps && t.runsOnlyRuntime() && s.stacks.OwnsVariableAt(wait.Word)
}

// runsOnlyRuntime reports a thread that has no frame of the program's, from its start routine on.
func (t *thread) runsOnlyRuntime() bool {
	segment := openmp.CurrentSegment(t.segments)
	return t.Task != 0 && segment != nil && segment.StartsThread()
}
