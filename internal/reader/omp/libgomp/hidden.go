package libgomp

import (
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/ompd"
)

// A team is reached through the record of its thread 0. A legal program can put that out of reach in two ways.

// explainStrays says why some workers are neither in a known team nor at rest, if a stack shows a legal cause.
func (s *sample) explainStrays() {
	isStray := func(t *thread) bool { return t.Region == 0 && !s.atDock(t) }
	if !slices.ContainsFunc(s.threads, isStray) {
		return
	}
	main := s.threads[0]
	switch {
	case isStray(main) && main.beganAsWorker():
		s.Fail(fmt.Errorf("%w: the process was forked by a worker of a team, "+
			"and the team's other threads exist only in the parent", ompd.ErrUnsupported))
	case slices.ContainsFunc(s.traces, s.hidesTeam):
		s.Fail(fmt.Errorf("%w: thread 0 of a team runs a target region on the host, "+
			"and libgomp sets that team aside until the region ends", ompd.ErrUnsupported))
	}
}

// beganAsWorker holds for the main thread only after a fork, which makes its caller the child's main thread.
func (t *thread) beganAsWorker() bool {
	return len(t.segments) > 0 && t.segments[len(t.segments)-1].Construct == openmp.WorkerBase
}

// hidesTeam reports whether a thread's stack has opened more teams than its record knows.
// For a target region on the host, the runtime saves the record on the stack and clears it.
func (s *sample) hidesTeam(trace stack.Trace) bool {
	if trace.Thread.Registers == nil || !s.stacks.MayRunTargetRegion(trace.Frames) {
		return false
	}
	openedByStack := 0
	for _, segment := range s.stacks.Segments(trace) {
		if segment.Construct == openmp.Fork && !segment.Current {
			openedByStack++
		}
	}
	openedByRecord, _ := s.openedStates(s.recordOf(trace).Inner(s.Fields.Thread.State))
	return openedByStack > len(openedByRecord)
}
