package openmp

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/ompd"
)

// A compiler turns each directive into a call of the runtime, so a module's imports say which directives it has.

// NoteTaskConstructs finds whether any module generates explicit tasks. That matters only if a thread could run one
// while another sleeps on a mutex, and it takes every module's imports.
func (s *Stacks) NoteTaskConstructs(state *State, traces []stack.Trace) {
	inOpenMP := map[int]bool{}
	anyTakesTasks := false
	for _, thread := range state.Threads {
		inOpenMP[thread.OSThread] = thread.State.Waits() || thread.State == ompd.Idle
		anyTakesTasks = anyTakesTasks || thread.State.RunsTasks()
	}
	mayWaitForMutex := func(trace stack.Trace) bool {
		return trace.Syscall.Kind == arch.Futex && !inOpenMP[trace.Thread.ID]
	}
	if anyTakesTasks && slices.ContainsFunc(traces, mayWaitForMutex) {
		state.Info.MakesTasks = s.programImports(
			"GOMP_task", "GOMP_target", "__kmpc_omp_task_alloc", "__kmpc_omp_target_task_alloc")
	}
}

// MakesDetachedTasks reports whether any module can have a task that is completed from outside its team.
func (s *Stacks) MakesDetachedTasks() bool {
	return s.programImports("omp_fulfill_event", "__kmpc_task_allow_completion_event", "GOMP_target")
}

// MayBeCancelled reports whether a cancel construct can end the wait of a segment at a barrier inside its region.
//
// Evidence against it: the runtime has cancellation off, no module has the construct, or the call is a plain barrier's.
func (s *Stacks) MayBeCancelled(state *State, segment *Segment) bool {
	disabled := slices.Contains(state.Settings, ompd.Setting{Name: "cancel-var", Value: "false"})
	return !disabled && !segment.plainBarrier && s.programImports("GOMP_cancel", "__kmpc_cancel")
}

// programImports holds also if a module's file cannot be read.
func (s *Stacks) programImports(prefixes ...string) bool {
	return slices.ContainsFunc(s.image.Modules(), func(module *image.Module) bool {
		_, err := module.File()
		return err != nil || s.applicationImports(module, prefixes...)
	})
}

// MayRunTargetRegion reports whether a stack has code of a module in which GCC has compiled a target construct.
func (s *Stacks) MayRunTargetRegion(frames []stack.Frame) bool {
	return slices.ContainsFunc(frames, func(frame stack.Frame) bool {
		return s.mayCall(&frame, "GOMP_target")
	})
}

// mayCall reports whether a frame is the application's, in a module that imports a function with any of the prefixes.
func (s *Stacks) mayCall(frame *stack.Frame, prefixes ...string) bool {
	return !s.Owns(frame) && s.applicationImports(frame.Module, prefixes...)
}

// applicationImports reports whether a module other than the runtime imports a function with any of the prefixes.
func (s *Stacks) applicationImports(module *image.Module, prefixes ...string) bool {
	if module == nil {
		return false
	}
	if module == s.runtime {
		return s.linkedIn && slices.ContainsFunc(prefixes, s.linksIn)
	}
	file, err := module.File()
	return err == nil && file.Imports(prefixes...)
}
