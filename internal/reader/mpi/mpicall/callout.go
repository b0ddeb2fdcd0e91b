package mpicall

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// A callout is code inside an MPI call that is not shown to be MPI's: an operator, a callback, a profiling wrapper or a
// signal handler. The thread then works, and does not wait.

// firstCallout goes inwards from the frame at entry, and returns the first that is not MPI's.
func firstCallout(img *image.Image, frames []stack.Frame, entry int) (index int, found bool) {
	if isWrapper(img, frames[entry].Module, frames[entry].Symbol) {
		return entry, true
	}
	for i := entry - 1; i >= 0; i-- {
		if continuesMPI(img, &frames[i+1], &frames[i]) {
			continue
		}
		original, isPassedOn := passedOnTo(img, frames, i)
		if !isPassedOn {
			return i, true
		}
		i = original
	}
	return 0, false
}

// passedOnTo takes a frame that is not MPI's. If it belongs to a tracer of the C library that has handed MPI's call on
// to the function that it replaces, the result is that function's frame. The tracer then no longer runs.
func passedOnTo(img *image.Image, frames []stack.Frame, first int) (original int, found bool) {
	called, _ := callsite.Callee(img, &frames[first+1])
	for i := first; i >= 0 && !frames[i].Signal; i-- {
		if frames[i].InSystemLibrary() {
			function, known := frames[i].Module.Lookup(called.Name)
			return i, known && function.Address == frames[i].Function
		}
	}
	return 0, false
}

// continuesMPI reports whether a frame, whose caller works for MPI, does too.
//
// Evidence: it lies in one of MPI's own libraries, or MPI's code leads to it by name. Whatever MPI reaches only
// through a pointer may be the program's, even in the C library: a callback that ends in sleep() leaves no frame.
func continuesMPI(img *image.Image, caller, frame *stack.Frame) bool {
	switch {
	case frame.Signal:
		return false
	case frame.Module == nil:
		// Only a call of a null pointer has a frame outside every file, and callers too.
		return true
	case frame.InSystemLibrary() && caller.Module.IsClosed():
		return !mayCallProgram(caller) || !sleepsForProgram(frame)
	case frame.InSystemLibrary():
		return !mayCallProgram(caller) || returnsAtOnce(frame) || leadsByName(img, caller, frame)
	case isWrapper(img, frame.Module, frame.Symbol):
		return false
	case holdsStaticMPI(img, frame.Module):
		return isNamedLikeMPI(frame.Symbol) || leadsByName(img, caller, frame) || isStubToMPIsWork(img, caller, frame)
	case frame.Module == caller.Module || isMachinery(frame.Module):
		return true
	case isOfFamily(caller.Module, commonLibraries) && isOfFamily(frame.Module, commonLibraries):
		// libevent takes its locks through pointers to another of its files.
		return true
	default:
		return isDependency(img, caller, frame)
	}
}

// mayCallProgram reports whether a frame could have called a function of the program. Only MPI and its bindings are
// given those, and not the libraries below them.
func mayCallProgram(frame *stack.Frame) bool {
	// Open MPI 4 can have its own copy of libevent, whose functions it renames.
	isLibevent := strings.HasPrefix(frame.Symbol, "opal_libevent")
	if frame.InSystemLibrary() || isLibevent {
		return false
	}
	isStaticMPI := !isSharedLibrary(frame.Module)
	return isStaticMPI || IsLibrary(frame.Module) || isOfFamily(frame.Module, cxxBindings)
}

// leadsByName reports whether a frame of MPI's has reached the next by addresses that the linkers have fixed.
func leadsByName(img *image.Image, caller, frame *stack.Frame) bool {
	return callsite.Reaches(img, caller, frame, func(module *image.Module) bool {
		return module == caller.Module || IsSupport(module)
	})
}

// returnsAtOnce recognises the functions of the system that MPI's own functions often end in, and in which no thread
// can stay. Who has called them does not matter.
func returnsAtOnce(frame *stack.Frame) bool {
	if frame.Module.NameHasPrefix("ld-") {
		return true
	}
	return slices.ContainsFunc([]string{"sched_yield", "unlock", "trylock", "gettime"}, func(part string) bool {
		return strings.Contains(frame.Symbol, part)
	})
}

// isStubToMPIsWork reports whether a thread stands in one of the program's PLT stubs, and the function that it is about
// to enter would work for MPI. The stub itself shows nothing: a callback's tail call leads through one too.
func isStubToMPIsWork(img *image.Image, caller, frame *stack.Frame) bool {
	if !frame.Interrupted || frame.Symbol != "" {
		return false
	}
	slot, isStub := img.Analyser().StubSlot(frame.PC)
	if !isStub {
		return false
	}
	bound, _ := img.Word(slot)
	start := target.Address(bound)
	library := img.ModuleAt(start)
	if !isSharedLibrary(library) {
		return false
	}
	function, _ := img.SymbolAt(start)
	entered := stack.Frame{PC: start, Interrupted: true, Function: start, Module: library, Symbol: function.Name}
	return continuesMPI(img, caller, &entered)
}

// sleepsForProgram recognises the functions of the system in which a callback may end and then stay. A closed library's
// own instructions would tell whether it has called one itself, but are not looked at.
func sleepsForProgram(frame *stack.Frame) bool {
	parts := []string{"sleep", "pause", "select", "system", "wait", "join", "mutex_lock", "rwlock", "flock", "lockf"}
	isPart := func(part string) bool { return strings.Contains(frame.Symbol, part) }
	return slices.ContainsFunc(parts, isPart) && !isPart("epoll")
}

// isNamedLikeMPI goes by the prefixes that MPICH, Open MPI and their transports give to their functions.
func isNamedLikeMPI(symbol string) bool {
	prefixes := []string{
		"PMPI", "MPID", "MPIR", "MPII", "MPIC", "MPIU", "MPL_", "PMI", "ADIO",
		"ompi_", "opal_", "orte_", "mca_", "NBC_", "pmix_", "ucp_", "uct_", "ucs_", "ofi_",
	}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(symbol, prefix) })
}

// isDependency reports whether a frame is in a library that MPI was linked with, and has called by name. A library
// that replaces a function of the C library or of MPI is a wrapper, and no dependency.
func isDependency(img *image.Image, caller, frame *stack.Frame) bool {
	if frame.Module.IsExecutable() {
		return false
	}
	if !leadsByName(img, caller, frame) {
		return false
	}
	if IsSupport(frame.Module) {
		return true
	}
	callee, _ := callsite.Callee(img, caller)
	return !slices.ContainsFunc(img.Modules(), func(module *image.Module) bool {
		return (stack.IsSystemLibrary(module) || isMachinery(module)) && module.Exports(callee.Name, frame.Symbol)
	})
}

// SystemFunction names the function by which the innermost frames have entered the C library, or gives "". It prefers
// the caller's instruction, because a stripped library has no name for the variants of memcpy, for one.
func SystemFunction(img *image.Image, frames []stack.Frame) string {
	caller := slices.IndexFunc(frames, func(frame stack.Frame) bool { return frame.Signal || !frame.InSystemLibrary() })
	if caller <= 0 {
		return ""
	}
	callee, _ := callsite.Callee(img, &frames[caller])
	definition, _ := img.Lookup(callee.Name)
	if stack.IsSystemLibrary(definition.Module) {
		return callee.Name
	}
	return frames[caller-1].Symbol
}
