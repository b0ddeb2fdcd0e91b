package openmp

import (
	"slices"

	"github.com/rankscope/rankscope/internal/stack"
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

// PlaceRegions finds, in a thread's stack, where it opened its regions and with which functions.
func (s *Stacks) PlaceRegions(state *State, thread *ompd.Thread, visits []Visit) {
	var opened []*ompd.Region
	region, number := state.Region(thread.Region), thread.Number
	for ; number == 0 && region.Level > 0; region = state.Region(region.Parent) {
		opened, number = append(opened, region), region.ParentNumber
	}
	var forks []*Visit
	for i := range visits {
		switch visit := &visits[i]; {
		case visit.Construct == Fork && visit.Outer+1 < len(visit.Frames):
			forks = append(forks, visit)
		case visit.Construct == Launch && number != 0 && region.Code.Address == 0 && visit.Inner == visit.Outer:
			region.Code.Address = s.body(visit)
		}
	}
	// A compiler runs the body of a region with a false "if" without a fork.
	paired := len(forks) == len(opened)
	for _, fork := range forks {
		function := s.Object(fork)
		if function == 0 && !state.Task(thread.Task).Explicit {
			function = s.body(fork)
		}
		i := slices.IndexFunc(opened, func(r *ompd.Region) bool { return paired || function != 0 && r.Code.Address == function })
		if i < 0 {
			continue
		}
		if opened[i].Frame = fork.Frames[fork.Outer+1].SP; opened[i].Code.Address == 0 {
			opened[i].Code.Address = function
		}
		opened = opened[i+1:]
	}
}

// body gives the application's function that a visit has called, or 0.
func (s *Stacks) body(visit *Visit) target.Address {
	if callee, _ := stack.Callee(s.Image, &visit.Frames[visit.Inner]); !visit.Current && callee.Module != s.module {
		return callee.Address
	}
	return 0
}
