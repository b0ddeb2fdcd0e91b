package openmp

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// Erasure is code of the application that may have lost its frame, by ending with a tail call.
type Erasure struct {
	// Function is the one that was called, or 0 if that is not known. It may have passed the call on.
	Function target.Address
	// Waits has the constructs by which it can have entered the runtime. If there is none, the runtime has called the
	// function, and the frames above the runtime's show whether it is still there.
	Waits []Construct
}

// Enters reports whether a function of the runtime is the entry point of one of those constructs.
func (e Erasure) Enters(symbol string) bool {
	return slices.Contains(e.Waits, entryPoint(symbol).Construct)
}

// NoteErasure keeps what is known of a thread's place in the application, if a tail call may hide that. The thread
// must have its state, and all regions their code.
func (s *Stacks) NoteErasure(state *State, thread *ompd.Thread, segments []Segment) {
	if len(segments) == 0 || thread.Region == 0 || thread.Task == 0 {
		return
	}
	erasure, found := s.erasureOf(state, thread, segments)
	if !found {
		return
	}
	if state.Erasures == nil {
		state.Erasures = map[int]Erasure{}
	}
	state.Erasures[thread.OSThread] = erasure
}

func (s *Stacks) erasureOf(state *State, thread *ompd.Thread, segments []Segment) (Erasure, bool) {
	segment := &segments[0]
	if !segment.Current {
		return Erasure{Function: s.bodyCalledBy(segment, state, thread)}, true
	}
	erasure := Erasure{Waits: constructsOf(thread)}
	if len(erasure.Waits) == 0 || !segment.IsWhole() {
		return Erasure{}, false
	}
	waitsInsideRegion := erasure.Waits[0] != Fork
	if len(segments) > 1 && segments[1].Inner == segment.Outer+1 {
		erasure.Function = s.bodyCalledBy(&segments[1], state, thread)
		return erasure, waitsInsideRegion
	}
	if segment.startsThread || segment.called.Construct == Fork {
		// The runtime's call of the application looks like one of its own.
		erasure.Function = currentCode(state, thread)
		return erasure, waitsInsideRegion
	}
	// Without an address, the call went through a pointer that is lost.
	erasure.Function, _ = callsite.CalledAddress(s.image, &segment.Frames[segment.Outer+1])
	return erasure, segment.called.Construct == Other && !s.OwnsCodeAt(erasure.Function)
}

// bodyCalledBy gives the function that a segment has called, or else that of the thread's task.
func (s *Stacks) bodyCalledBy(segment *Segment, state *State, thread *ompd.Thread) target.Address {
	function, found := callsite.CalledAddress(s.image, &segment.Frames[segment.Inner])
	if found && !s.OwnsCodeAt(function) {
		return function
	}
	return currentCode(state, thread)
}

// currentCode gives the function of a thread's task, or 0.
func currentCode(state *State, thread *ompd.Thread) target.Address {
	if task := state.Task(thread.Task); task.Explicit {
		return task.Code.Address
	}
	return state.Region(thread.Region).Code.Address
}

// constructsOf lists those in which a thread can have come to its state.
func constructsOf(thread *ompd.Thread) []Construct {
	switch {
	case thread.State == ompd.Barrier && thread.Barrier == ompd.InnerBarrier:
		return []Construct{Barrier}
	case thread.State == ompd.Barrier:
		return []Construct{Fork}
	case thread.State == ompd.Taskwait:
		return []Construct{Taskwait, DependWait}
	case thread.State == ompd.Taskgroup:
		return []Construct{Taskgroup}
	case thread.State == ompd.Ordered:
		return []Construct{Ordered}
	case thread.State == ompd.Critical:
		return []Construct{Critical}
	case thread.State == ompd.WaitingForLock:
		return []Construct{SetLock, SetNestLock}
	default:
		return nil
	}
}
