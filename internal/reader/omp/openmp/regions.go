package openmp

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// ArrivedAt returns the barrier from which a thread runs its explicit task, if
// it does. Unless a task is deferred, the program may have called it itself.
func ArrivedAt(state *State, thread *ompd.Thread, visits []Visit, deferred bool) ompd.BarrierKind {
	visits = slices.DeleteFunc(slices.Clone(visits), func(v Visit) bool { return v.Current || v.Inner == 0 })
	for i, visit := range visits {
		if visit.Construct == Barrier {
			return ompd.InnerBarrier
		}
		if visit.Construct != Fork && visit.Construct != Launch {
			continue
		}
		// The same visit calls the region's own function.
		for task := state.Task(thread.Task); task != nil && task.Explicit; task = state.Task(task.Parent) {
			if i == 0 && deferred || task.Code.Address == visit.Frames[visit.Inner-1].Function {
				return ompd.FinalBarrier
			}
		}
		break
	}
	return ""
}

// serializedMark flags the source location of a region that a function runs
// itself, as clang's code does when an "if" clause is false.
const serializedMark = 1 << 63

func (s *Stacks) markSerialized(callee string, facts *amd64.Facts) {
	switch callee {
	case "__kmpc_serialized_parallel":
		location, _ := facts.Passed(amd64.Activation{Memory: s.Image}, 0, stack.Pointer)
		if !slices.Contains(facts.Marks, location|serializedMark) {
			facts.Marks = append(facts.Marks, location|serializedMark)
		}
	case "__kmpc_end_serialized_parallel":
		for i, mark := range slices.Backward(facts.Marks) {
			if mark&serializedMark != 0 {
				facts.Marks = slices.Delete(facts.Marks, i, i+1)
				return
			}
		}
	}
}

// opening is a place in a stack where a region starts.
type opening struct {
	frame int
	code  ompd.Code
}

// PlaceRegions finds, in a thread's stack, where it opened its regions and with which functions.
func (s *Stacks) PlaceRegions(state *State, thread *ompd.Thread, frames []stack.Frame, visits []Visit) {
	var opened []*ompd.Region
	region, number := state.Region(thread.Region), thread.Number
	for ; number == 0 && region.Level > 0; region = state.Region(region.Parent) {
		opened, number = append(opened, region), region.ParentNumber
	}
	var openings []opening
	for i := range visits {
		switch visit := &visits[i]; {
		case visit.Construct == Fork && visit.Outer+1 < len(frames):
			function := s.Object(visit)
			if function == 0 && !state.Task(thread.Task).Explicit {
				function = s.body(visit)
			}
			openings = append(openings, opening{visit.Outer + 1, ompd.Code{Address: function}})
		case visit.Construct == Launch && number != 0 && region.Code.Address == 0 && visit.Inner == visit.Outer:
			region.Code.Address = s.body(visit)
		}
	}
	if len(openings) < len(opened) && s.Source != nil {
		openings = append(openings, s.serializedOpenings(frames)...)
		slices.SortStableFunc(openings, func(a, b opening) int { return cmp.Compare(a.frame, b.frame) })
	}
	paired := len(openings) == len(opened)
	for _, o := range openings {
		i := slices.IndexFunc(opened, func(r *ompd.Region) bool { return paired || o.code.Address != 0 && r.Code.Address == o.code.Address })
		if i < 0 {
			continue
		}
		if opened[i].Frame = frames[o.frame].SP; opened[i].Code.Address == 0 {
			opened[i].Code = o.code
		}
		opened = opened[i+1:]
	}
}

func (s *Stacks) serializedOpenings(frames []stack.Frame) []opening {
	var openings []opening
	for i := range frames {
		if !s.calls(frames[i].Module, "__kmpc_serialized_parallel") {
			continue
		}
		for _, mark := range slices.Backward(s.Marks(&frames[i])) {
			if mark&serializedMark != 0 {
				openings = append(openings, opening{i, s.Source(target.Address(mark &^ serializedMark))})
			}
		}
	}
	return openings
}

// body gives the application's function that a visit has called, or 0.
func (s *Stacks) body(visit *Visit) target.Address {
	if callee, _ := stack.Callee(s.Image, &visit.Frames[visit.Inner]); !visit.Current && callee.Module != s.module {
		return callee.Address
	}
	return 0
}
