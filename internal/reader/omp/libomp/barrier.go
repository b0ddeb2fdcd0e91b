package libomp

import (
	"slices"

	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// A barrier's counter advances by a step each time, and has a flag below that.
const (
	barrierStep = 4
	sleeperFlag = 1
)

// readBarrier finds whether a thread is in the present barrier, or has yet to leave the last.
func (s *sample) readBarrier(t *thread, kind ompd.BarrierKind, segment *openmp.Segment) {
	t.State = ompd.Barrier
	t.Barrier = kind
	t.Cancellable = kind == ompd.InnerBarrier && s.stacks.MayBeCancelled(s.State, segment)
	s.confirmDistributed(t, segment)
	if !s.Fields.Thread.Barriers.Present {
		return
	}
	if kind == ompd.FinalBarrier {
		s.confirmBarrier(t, forkJoinBarrier, segment)
		return
	}
	s.confirmBarrier(t, plainBarrier, segment)
	s.confirmBarrier(t, reductionBarrier, segment)
}

// confirmBarrier reads the counters of one type of barrier.
//
// Evidence: the barrier is a tree. A thread's counter runs ahead of its team's once its
// whole subtree has arrived. Until then it watches a child's counter for that value.
func (s *sample) confirmBarrier(t *thread, barrierType int64, segment *openmp.Segment) {
	done := s.barriersDone(t, barrierType)
	t.Progress += done + 1
	t.Held = t.Held || s.subtreeArrived(t, barrierType) || s.watchesChildren(t, barrierType, segment)
}

// barriersDone is the counter of a thread's team.
func (s *sample) barriersDone(t *thread, barrierType int64) uint64 {
	f := s.Fields
	teamBarrier := s.Region(t.Region).Address.Add(f.Team.Barriers.Offset + barrierType*f.TeamBarrier.Whole.Size)
	return s.At(teamBarrier).Uint64(f.TeamBarrier.Arrived)
}

// counterOffset is the place of a thread's counter in its record.
func (s *sample) counterOffset(barrierType int64) int64 {
	f := s.Fields
	return f.Thread.Barriers.Offset + barrierType*f.ThreadBarrier.Whole.Size + f.ThreadBarrier.Arrived.Offset
}

func (s *sample) subtreeArrived(t *thread, barrierType int64) bool {
	own, _ := s.Word(t.record.Add(s.counterOffset(barrierType)))
	return t.Number != 0 && own&^sleeperFlag == s.barriersDone(t, barrierType)+barrierStep
}

// watchesChildren searches a segment's frames for the flag object of a wait: the address of a counter, and soon after
// it the value that is waited for.
func (s *sample) watchesChildren(t *thread, barrierType int64, segment *openmp.Segment) bool {
	const flagWords = 6
	offset := s.counterOffset(barrierType)
	next := s.barriersDone(t, barrierType) + barrierStep
	for at := segment.Frames[segment.Inner].SP; at < segment.Frames[segment.Outer].CFA; at += pointerSize {
		watched, err := s.Word(at)
		if err != nil {
			return false
		}
		owner := s.byRecord[target.Address(watched).Add(-offset)]
		for i := int64(1); owner != nil && i <= flagWords; i++ {
			wanted, _ := s.Word(at.Add(i * pointerSize))
			if owner != t && wanted == next || owner == t && s.awaitsLeaves(segment, target.Address(watched), wanted) {
				return true
			}
		}
	}
	return false
}

// awaitsLeaves is for the pattern "hierarchical". If threads never sleep, each leaf of its tree arrives by setting one
// of the high bytes of its parent's counter to 1.
//
// Evidence: such a byte is not set, and the thread still reads the counter. Thread 0 waits for the same value at every
// barrier, so its flag object alone may be left from the last one.
func (s *sample) awaitsLeaves(segment *openmp.Segment, counter target.Address, wanted uint64) bool {
	const leaves = 0x0101010101010100
	present, err := s.Word(counter)
	lacking := wanted &^ present
	lacksLeaves := err == nil && present&^wanted == 0 && lacking != 0 && lacking&^leaves == 0
	return lacksLeaves && s.goesOnToUse(segment, func(at target.Address) bool { return at == counter })
}

// goesOnToUse reports whether one of a segment's functions can come to some memory before it returns.
func (s *sample) goesOnToUse(segment *openmp.Segment, isWanted func(target.Address) bool) bool {
	const maxInstructions = 400
	for i := segment.Inner; i <= segment.Outer; i++ {
		frame := &segment.Frames[i]
		for access := range s.Analyser().LookAhead(frame.PC, frame.Registers, maxInstructions) {
			if isWanted(access.At) {
				return true
			}
		}
	}
	return false
}

// confirmBarriersWithTasks covers a barrier at which all have arrived. The counters
// have moved on, but nobody leaves while a thread runs a task from there.
//
// Evidence: all have the same task team. A thread that has yet to leave the last barrier still has the other one.
func (s *sample) confirmBarriersWithTasks() {
	arrived := map[ompd.RegionID][]*thread{}
	for _, t := range s.threads {
		if t.Barrier != "" {
			arrived[t.Region] = append(arrived[t.Region], t)
		}
	}
	runsTask := func(t *thread) bool { return s.Task(t.Task).Explicit }
	for id, threads := range arrived {
		atAnotherBarrier := func(t *thread) bool {
			return t.Barrier != threads[0].Barrier || s.taskTeamOf(t) != s.taskTeamOf(threads[0])
		}
		allArrived := len(threads) == len(s.Region(id).Members) && !slices.ContainsFunc(threads, atAnotherBarrier)
		if !allArrived || !slices.ContainsFunc(threads, runsTask) {
			continue
		}
		for _, t := range threads {
			t.Held = t.Held || t.State == ompd.Barrier
		}
	}
}

// doubtBarriers takes back the proof where a barrier may not need a member that seems to be absent.
func (s *sample) doubtBarriers() {
	interrupted := map[ompd.RegionID]bool{}
	ending := map[ompd.RegionID]bool{}
	for _, t := range s.threads {
		interrupted[t.Region] = interrupted[t.Region] || s.arrivedUnseen(t)
		ending[t.Region] = ending[t.Region] || t.Barrier == ompd.FinalBarrier
	}
	for _, t := range s.threads {
		// A member that has cancelled the region goes to its end, and the others may not have noticed yet.
		mayBeCancelled := t.Cancellable && ending[t.Region]
		if t.State == ompd.Barrier && (interrupted[t.Region] || mayBeCancelled) {
			t.Held = false
		}
	}
}

// arrivedUnseen reports a thread that a barrier has counted, and that now runs a tool's callback or a signal handler.
func (s *sample) arrivedUnseen(t *thread) bool {
	if t.Task == 0 || t.Barrier != "" || s.Task(t.Task).Explicit {
		return false
	}
	if current, ok := s.roundOf(t); ok && current.hasCounted(t) {
		return true
	}
	hasArrived := func(barrierType int64) bool { return s.subtreeArrived(t, barrierType) }
	return s.Fields.Thread.Barriers.Present &&
		slices.ContainsFunc([]int64{plainBarrier, forkJoinBarrier, reductionBarrier}, hasArrived)
}
