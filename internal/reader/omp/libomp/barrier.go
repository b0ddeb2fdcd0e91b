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
// The barrier is a tree. A thread's counter runs ahead of its team's once its
// whole subtree has arrived. Until then it watches a child's counter for that value.
func (s *sample) confirmBarrier(t *thread, barrierType int64, segment *openmp.Segment) {
	f := s.Fields
	teamBarrier := s.Region(t.Region).Address.Add(f.Team.Barriers.Offset + barrierType*f.TeamBarrier.Whole.Size)
	done := s.At(teamBarrier).Uint64(f.TeamBarrier.Arrived)
	present := done + barrierStep
	t.Progress += done + 1

	counterOffset := f.Thread.Barriers.Offset + barrierType*f.ThreadBarrier.Whole.Size + f.ThreadBarrier.Arrived.Offset
	own, _ := s.Word(t.record.Add(counterOffset))
	subtreeArrived := t.Number != 0 && own&^sleeperFlag == present
	t.Held = t.Held || subtreeArrived || s.watchesChild(t, segment, counterOffset, present)
}

// watchesChild searches a segment's frames for the flag object of a wait: the address
// of another thread's counter, and soon after it the value that is waited for.
func (s *sample) watchesChild(t *thread, segment *openmp.Segment, counterOffset int64, value uint64) bool {
	const flagWords = 6
	for at := segment.Frames[segment.Inner].SP; at < segment.Frames[segment.Outer].CFA; at += pointerSize {
		watched, err := s.Word(at)
		if err != nil {
			return false
		}
		child := s.byRecord[target.Address(watched).Add(-counterOffset)]
		if child == nil || child == t {
			continue
		}
		for i := int64(1); i <= flagWords; i++ {
			if wanted, _ := s.Word(at.Add(i * pointerSize)); wanted == value {
				return true
			}
		}
	}
	return false
}

// confirmBarriersWithTasks covers a barrier at which all have arrived. The counters
// have moved on, but nobody leaves while a thread runs a task from there.
func (s *sample) confirmBarriersWithTasks() {
	arrived := map[ompd.RegionID][]*thread{}
	for _, t := range s.threads {
		if t.Barrier != "" {
			arrived[t.Region] = append(arrived[t.Region], t)
		}
	}
	runsTask := func(t *thread) bool { return s.Task(t.Task).Explicit }
	for id, threads := range arrived {
		atAnotherBarrier := func(t *thread) bool { return t.Barrier != threads[0].Barrier }
		allArrived := len(threads) == len(s.Region(id).Members) && !slices.ContainsFunc(threads, atAnotherBarrier)
		if !allArrived || !slices.ContainsFunc(threads, runsTask) {
			continue
		}
		for _, t := range threads {
			t.Held = t.Held || t.State == ompd.Barrier
		}
	}
}
