package libgomp

import (
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// readThreads builds the regions from the threads that opened them. A worker
// keeps its last team after the region has ended, so its own record is not enough.
func (s *sample) readThreads() {
	for i, trace := range s.traces {
		s.addThread(trace, i == 0)
	}
	openmp.PlaceAll(s.threads, s.place)
	s.explainStrays()
	for _, t := range s.threads {
		if t.Region == 0 {
			s.checkIdle(t)
		}
	}
	for _, t := range s.threads {
		// Evidence: no open team has the thread, and it runs nothing but the runtime. Only a thread that opens a
		// region can give it work.
		isResting := s.Err == nil && !t.runsApplication()
		if t.Region == 0 && (isResting || s.atDock(t)) {
			t.State = ompd.Idle
		}
	}
}

// addThread passes over a thread that has never used OpenMP, unless it is the main one.
func (s *sample) addThread(trace stack.Trace, isMain bool) {
	f := s.Fields
	if trace.ThreadPointer() == 0 {
		s.Fail(fmt.Errorf("%w: the registers of thread %d are not known", ompd.ErrUnsupported, trace.Thread.ID))
		return
	}
	record := s.recordOf(trace)
	knowsTeam := record.Pointer(f.Thread.Pool) != 0 || record.Inner(f.Thread.State).Pointer(f.State.Team) != 0
	hasTask := record.Pointer(f.Thread.Task) != 0
	if s.Failed(record) || !knowsTeam && !hasTask && !isMain {
		return
	}
	t := &thread{
		Thread:   &ompd.Thread{OSThread: trace.Thread.ID},
		record:   record.Address(),
		trace:    trace,
		segments: s.stacks.Segments(trace),
	}
	t.awaited = s.awaitedWord(t)
	s.threads = append(s.threads, t)
	s.Threads = append(s.Threads, t.Thread)
	s.Info.Started = s.Info.Started || knowsTeam
}

// recordOf gives the gomp_thread of a thread whose registers are known.
func (s *sample) recordOf(trace stack.Trace) layout.Cursor {
	return s.At(trace.ThreadPointer().Add(s.statics.threadOffset))
}

// atDock reports whether a thread waits at its pool's barrier, where workers rest between regions.
func (s *sample) atDock(t *thread) bool {
	pool := s.At(t.record).Pointer(s.Fields.Thread.Pool)
	return pool != 0 && t.awaited == pool.Add(s.Fields.Pool.Dock.Offset)
}

// place puts a thread in its regions. It gives false for a worker of a team that is not known.
func (s *sample) place(t *thread) bool {
	f := s.Fields
	record := s.At(t.record)
	opened, outermost := s.openedStates(record.Inner(f.Thread.State))
	number := int(outermost.Uint32(f.State.Number))
	team := outermost.Pointer(f.State.Team)
	if s.Failed(record) {
		return true
	}
	region := s.teams[team]
	if number == 0 {
		region = s.addInitialRegion(team)
	} else if !hasVacancy(region, number) || s.atDock(t) && len(opened) == 0 {
		return false
	}
	for _, state := range slices.Backward(opened) {
		region = s.addTeam(state, region, number)
		if s.Failed(record) {
			return true
		}
		number = 0
	}
	s.Enter(t.Thread, region, number)
	if !t.trace.ShowsWhatRuns() {
		// Only its stack could tell whether it works or waits.
		t.State = ""
	}
	if len(opened) > 0 {
		s.checkPool(t)
	}
	return true
}

// openedStates follows a thread's gomp_team_state outwards. It returns those in which the thread is
// number 0 of a parallel region, from the innermost, and the first in which it is not.
func (s *sample) openedStates(state layout.Cursor) (opened []layout.Cursor, outermost layout.Cursor) {
	f := s.Fields
	for state.Uint32(f.State.Number) == 0 && state.Uint32(f.State.Level) > 0 && len(opened) < openmp.MaxLevels {
		opened = append(opened, state)
		state = state.Follow(f.State.Team).Inner(f.Team.Outer)
	}
	return opened, state
}

func hasVacancy(region *ompd.Region, number int) bool {
	return region != nil && number < len(region.Members) && region.Members[number].OSThread == 0
}

// addInitialRegion gets a team only if a task needed one.
func (s *sample) addInitialRegion(team target.Address) *ompd.Region {
	region := s.AddInitialRegion(team)
	if team != 0 {
		s.teams[team] = region
	}
	return region
}

// addTeam adds the region of a state in which a thread is number 0. It gives nil if the state's walk fails.
func (s *sample) addTeam(state layout.Cursor, parent *ompd.Region, parentNumber int) *ompd.Region {
	f := s.Fields
	team := state.Follow(f.State.Team)
	size := int(team.Uint32(f.Team.Size))
	level := int(state.Uint32(f.State.Level))
	activeLevel := int(state.Uint32(f.State.ActiveLevel))
	// A team of one is not active.
	expectedActiveLevel := parent.ActiveLevel + min(size-1, 1)
	switch {
	case size == 0 || size > openmp.MaxThreads:
		team.Fail(f.Team.Size.Name, openmp.Inconsistent("it is no size of a team"))
	case size != int(team.Uint32(f.Team.Total)):
		team.Fail(f.Team.Size.Name, openmp.Inconsistent("it differs from its barrier's"))
	case s.teams[team.Address()] != nil:
		state.Fail(f.State.Team.Name, openmp.Inconsistent("the team has been opened twice"))
	case level != parent.Level+1 || activeLevel != expectedActiveLevel:
		state.Fail(f.State.Level.Name, openmp.Inconsistent("it does not follow from the enclosing region's"))
	}
	if state.Err() != nil {
		return nil
	}
	region := s.AddRegion(ompd.Region{
		Address:      team.Address(),
		Parent:       parent.ID,
		ParentNumber: parentNumber,
		Level:        level,
		ActiveLevel:  activeLevel,
		Members:      make([]ompd.Member, size),
	})
	s.teams[team.Address()] = region
	return region
}

// findLost marks the members of a team that no thread of the process can become.
// A fork copies the pool's records, and only the thread that called it.
//
// Evidence: the place is vacant, and the whole stack of each thread outside a team shows another start routine.
func (s *sample) findLost(region *ompd.Region) {
	isVacant := func(member ompd.Member) bool { return member.OSThread == 0 }
	if !slices.ContainsFunc(region.Members, isVacant) || s.Err != nil {
		return
	}
	placed := map[int]bool{}
	for _, t := range s.threads {
		placed[t.OSThread] = t.Region != 0
	}
	mayJoin := func(trace stack.Trace) bool { return !placed[trace.Thread.ID] && s.mayBeWorker(trace) }
	if slices.ContainsFunc(s.traces, mayJoin) {
		return
	}
	for i, member := range region.Members {
		region.Members[i].Lost = isVacant(member)
	}
}

// mayBeWorker goes by a thread's start routine.
func (s *sample) mayBeWorker(trace stack.Trace) bool {
	for _, frame := range slices.Backward(trace.Frames) {
		if !frame.InSystemLibrary() {
			return s.stacks.Owns(&frame) || trace.Err != nil
		}
	}
	return true
}
