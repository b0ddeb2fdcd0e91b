package libomp

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/futex"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// libomp waits in large loops that also run tasks. This file tells a thread that only waits from one that does more.

// waitingSegment gives the segment in which a thread may wait, or nil.
//
// Evidence: the thread spins in the runtime, yields, wakes a teammate, or sleeps in the runtime's own way.
func (s *sample) waitingSegment(t *thread) *openmp.Segment {
	segment := openmp.CurrentSegment(t.segments)
	if segment == nil || !segment.IsWhole() {
		return nil
	}
	switch t.syscall.Kind {
	case arch.NoSyscall, arch.Yield:
		return segment
	case arch.Futex:
		if s.isOwnFutex(t, segment) || s.wakesTeammate(t) {
			return segment
		}
	default:
	}
	return nil
}

// isOwnFutex recognises the runtime's call for a futex lock, and the condition variable in a thread's record.
func (s *sample) isOwnFutex(t *thread, segment *openmp.Segment) bool {
	wait, sleeps := futex.WaitOf(t.syscall)
	direct := segment.Inner == 0 || segment.Inner == 1 && t.frames[0].Symbol == "syscall"
	return sleeps && (direct || s.isInRecord(wait.Word, t))
}

// wakesTeammate recognises the calls by which libomp's threads wake each other. While a task is unfinished, a thread
// that looks for tasks wakes the team's sleepers in each round.
//
// Evidence: the futex lies in a thread's record, which holds the mutex and the condition variable for its sleep. The
// waker takes and signals those of the sleeper. The sleeper wakes the waker in turn, when it gives up its own mutex.
func (s *sample) wakesTeammate(t *thread) bool {
	word := futex.WordOf(t.syscall)
	if word == 0 {
		return false
	}
	if s.isInRecord(word, t) {
		return futex.IsWake(t.syscall)
	}
	return slices.ContainsFunc(s.threads, func(other *thread) bool { return s.isInRecord(word, other) })
}

func (s *sample) isInRecord(address target.Address, t *thread) bool {
	return t.record <= address && address < t.record.Add(s.Fields.Info.Whole.Size)
}

// hasTaskInHand reports a thread that has taken a task from a queue and has not started it. Only its frames know that
// task then.
func (s *sample) hasTaskInHand(t *thread) bool {
	if !t.State.RunsTasks() || len(s.taskTeams[t.Region]) == 0 {
		return false
	}
	if t.syscall.Kind != arch.NoSyscall && !s.wakesTeammate(t) {
		return false
	}
	segment := openmp.CurrentSegment(t.segments)
	for i := segment.Inner; i <= segment.Outer; i++ {
		for candidate := range segment.Frames[i].PointerCandidates(s.Image) {
			// The runtime passes a task on by its record, or by the body that follows that.
			if s.isLoose(candidate, t) || s.isLoose(candidate.Add(-s.Fields.Task.Whole.Size), t) {
				return true
			}
		}
	}
	return false
}

// isLoose reports whether an address is that of a task of a thread's team which is ready, and has no other place.
func (s *sample) isLoose(address target.Address, t *thread) bool {
	f := s.Fields
	record := s.At(address)
	if address%cacheLine != 0 || record.Pointer(f.Task.Team) != s.Region(t.Region).Address {
		return false
	}
	flags := record.Inner(f.Task.Flags)
	canStart := !flags.Bool(f.Flags.Started) || !flags.Bool(f.Flags.Tied)
	if !flags.Bool(f.Flags.Explicit) || flags.Bool(f.Flags.Complete) || !canStart {
		return false
	}
	known := s.tasks[address]
	if known == nil {
		return flags.Bool(f.Flags.Started) || !s.awaitsDependences(s.tasks[record.Pointer(f.Task.Parent)])
	}
	return known.Status != ompd.Queued && known.OSThread == 0 && len(known.Predecessors) == 0
}

// awaitsDependences reports a task that may have made an undeferred child, and waits for what that depends on.
// Such a child is in no list either, but it is not ready.
func (s *sample) awaitsDependences(parent *ompd.Task) bool {
	isDependWait := func(segment openmp.Segment) bool { return segment.Construct == openmp.DependWait }
	for _, t := range s.threads {
		if !slices.ContainsFunc(t.segments, isDependWait) {
			continue
		}
		for task := s.Task(t.Task); task != nil; task = s.Task(task.Parent) {
			if task == parent {
				return true
			}
		}
	}
	return false
}
