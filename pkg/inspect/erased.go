package inspect

// A function that ends with a call may jump there, and leave no frame. This file finds the line of such a jump, or that
// it cannot be known, so that the line of a caller is never taken for the thread's own.

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// erasedCaller gives the function without a frame that has entered MPI or OpenMP, or that OpenMP has called. It gives
// nil if there is none.
func (s *sample) erasedCaller(trace stack.Trace, state *threadState) *sourceFrame {
	erasure, isOfOpenMP := openmp.Erasure{}, false
	if s.openMP != nil {
		erasure, isOfOpenMP = s.openMP.Erasures[trace.Thread.ID]
	}
	switch {
	case state.spin != nil:
		return nil
	case len(erasure.Waits) > 0 && !state.inMPI:
		return s.followErased(erasure.Function, s.jumpsToName(erasure.Enters))
	case isOfOpenMP && isErasedAboveOpenMP(trace.Frames, state):
		return s.followErased(erasure.Function, s.jumpsToCall(trace.Frames, state))
	case state.inMPI:
		return s.erasedCallerOfMPI(trace.Frames, state)
	default:
		return nil
	}
}

// isErasedAboveOpenMP reports a stack on which the runtime seems to have called MPI or the system itself.
func isErasedAboveOpenMP(frames []stack.Frame, state *threadState) bool {
	above := frames[:max(innermostOfOpenMP(frames), 0)]
	if state.inMPI {
		return len(above) == state.call.Entry+1
	}
	isOwn := func(frame stack.Frame) bool { return frame.Signal || !frame.InSystemLibrary() }
	return len(above) > 0 && !slices.ContainsFunc(above, isOwn)
}

func innermostOfOpenMP(frames []stack.Frame) int {
	for i := range frames {
		if !frames[i].InSystemLibrary() && inOpenMP(frames[i:]) {
			return i
		}
	}
	return -1
}

func (s *sample) erasedCallerOfMPI(frames []stack.Frame, state *threadState) *sourceFrame {
	entry := state.call.Entry
	if entry+1 == len(frames) {
		return nil
	}
	callee, _ := callsite.Callee(s.image, &frames[entry+1])
	if _, isMPI := mpicall.NameOf(s.image, callee.Name); isMPI || callee.Name == "" {
		return nil
	}
	if callee.Address == 0 {
		callee, _ = s.image.Lookup(callee.Name)
	}
	if !isApplicationModule(callee.Module) || callee.Address == frames[entry].Function {
		return nil
	}
	return s.followErased(callee.Address, s.jumpsToCall(frames, state))
}

// jumpsToCall tests for a jump to the thread's MPI call, or else to the function above OpenMP's frames.
func (s *sample) jumpsToCall(frames []stack.Frame, state *threadState) func(arch.Branch) bool {
	if !state.inMPI {
		return s.jumpsToFrame(&frames[innermostOfOpenMP(frames)-1])
	}
	return s.jumpsToName(func(symbol string) bool {
		name, isMPI := mpicall.NameOf(s.image, symbol)
		return isMPI && name == state.call.Name
	})
}

func (s *sample) jumpsToFrame(frame *stack.Frame) func(arch.Branch) bool {
	return func(jump arch.Branch) bool { return callsite.Enters(s.image, jump, frame.Function) }
}

func (s *sample) jumpsToName(fits func(symbol string) bool) func(arch.Branch) bool {
	return func(jump arch.Branch) bool {
		callee, found := callsite.Destination(s.image, jump)
		return found && fits(callee.Name)
	}
}

// followErased makes a frame for the end of a chain of tail calls from a function, which may be 0. Unless all jumps
// that fit are of one line, the frame stands for a function as a whole.
func (s *sample) followErased(first target.Address, fits func(arch.Branch) bool) *sourceFrame {
	if first == 0 {
		return &sourceFrame{Frame: &snapshot.Frame{}, lacksLine: true}
	}
	jumps := s.tailCalls().LastJumps(first, fits)
	if len(jumps) == 0 {
		return s.erasedFunction(first)
	}
	last := s.erasedFrame(jumps[0].Address)
	isOneLine := last.Line != 0 && !s.isLineOfDirective(last.Site, jumps[0].Address)
	for _, jump := range jumps[1:] {
		other := s.erasedFrame(jump.Address)
		if other.name() != last.name() {
			return s.erasedFunction(first)
		}
		isOneLine = isOneLine && other.Site == last.Site
	}
	if !isOneLine {
		function, _ := stack.FunctionAt(s.image, jumps[0].Address)
		last = s.erasedFunction(function.Start)
	}
	destination, _ := callsite.Destination(s.image, jumps[0])
	last.jumpsTo = destination.Name
	return last
}

// isLineOfDirective recognises a call to which gcc has given no line of its own, such as the end of a taskgroup. It
// then falls to the first line of its region or task.
func (s *sample) isLineOfDirective(site snapshot.Site, jump target.Address) bool {
	function, _ := stack.FunctionAt(s.image, jump)
	directive := s.inspector.namer.declaration(s.image.ModuleAt(jump), function.Start)
	return strings.Contains(site.Function, "._omp_fn.") && site == snapshot.Site(directive)
}

func (s *sample) tailCalls() *callsite.Chains {
	if s.chains == nil {
		s.chains = &callsite.Chains{Image: s.image, Follows: isApplicationModule, HasLines: s.hasLines}
	}
	return s.chains
}

func isApplicationModule(module *image.Module) bool {
	return isApplication(&stack.Frame{Module: module})
}

// erasedFrame stands for the function that has left by the tail call at an address.
func (s *sample) erasedFrame(jump target.Address) *sourceFrame {
	module := s.image.ModuleAt(jump)
	return newErasedFrame(module, jump, snapshot.Site(s.inspector.namer.locate(module, jump, true)[0]))
}

// erasedFunction stands for one that has left at a line which is not known. Its first line only shows whose code it is.
func (s *sample) erasedFunction(start target.Address) *sourceFrame {
	module := s.image.ModuleAt(start)
	frame := newErasedFrame(module, start, snapshot.Site(s.inspector.namer.declaration(module, start)))
	frame.lacksLine = true
	return frame
}

func newErasedFrame(module *image.Module, address target.Address, site snapshot.Site) *sourceFrame {
	frame := &snapshot.Frame{Site: site, Application: !isBoilerplate(site)}
	if module != nil {
		frame.Module = module.Path
		frame.Offset = uint64(address - module.Start)
	}
	return &sourceFrame{Frame: frame, kind: kindOfCode(frame, module), module: module}
}

// knownSite leaves out the line of a frame that lacks one.
func (f sourceFrame) knownSite() snapshot.Site {
	if f.lacksLine {
		return snapshot.Site{Function: f.Function}
	}
	return f.Site
}
