// Package mpicall finds, from a stack alone, the MPI call that a thread is in.
// It works for any MPI and any language binding.
package mpicall

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// Call locates a thread's MPI call among its frames.
type Call struct {
	// Name is the outermost call as the user wrote it; empty if nothing tells.
	Name string
	// Entry is the index of that call's outermost frame.
	Entry int
	// TailCall, if not 0, is the jump by which a function of the application,
	// now without a frame, entered MPI.
	TailCall target.Address

	// Inner is the call made by the innermost callback; without one it is Name.
	Inner string
	// Frames are those of the Inner call. There are none while a callback or a
	// signal handler runs its own code.
	Frames []stack.Frame
}

// IsLibrary reports whether a module is MPI itself or one of its bindings.
func IsLibrary(module *image.Module) bool {
	return module != nil && !module.IsExecutable() &&
		(module.Exports("PMPI_Init", "pmpi_init_", "pmpi_init_f08_", "pmpir_init_f08_", "opal_progress") || module.NameHasPrefix("mca_", "libmca_"))
}

// IsSupport reports whether a module is MPI or a library that MPI stands on.
func IsSupport(module *image.Module) bool {
	return IsLibrary(module) || module != nil && !module.IsExecutable() && module.NameHasPrefix(
		"libopen-rte", "libpmix", "libpmi.", "libpmi2", "libevent", "libhwloc", "libucp", "libucs", "libuct", "libucm", "libucc",
		"libfabric", "libpsm", "libibverbs", "librdmacm", "libhcoll", "libsharp")
}

// keepsThreads recognises libraries that have threads of their own, which never call MPI.
func keepsThreads(module *image.Module) bool {
	return module != nil && !module.IsExecutable() && module.NameHasPrefix("libopenblas", "libscipy_openblas", "libblis", "libcuda.", "libhsa-runtime")
}

// IsHelper reports whether MPI, or a library such as OpenBLAS, started the thread for its own work.
func IsHelper(trace stack.Trace) bool {
	for _, frame := range slices.Backward(trace.Frames) {
		if !frame.InSystemLibrary() {
			return trace.Err == nil && (IsSupport(frame.Module) || keepsThreads(frame.Module))
		}
	}
	return false
}

// Find returns the call of a thread that is inside MPI.
func Find(img *image.Image, trace stack.Trace) (Call, bool) {
	if IsHelper(trace) {
		return Call{}, false
	}
	call, ok := outermost(img, trace.Frames, len(trace.Frames))
	if !ok {
		return Call{}, false
	}
	call.Inner, call.Frames = call.Name, trace.Frames[:call.Entry+1]
	if callback := innermostCallback(img, trace.Frames, call.Entry); callback >= 0 {
		call.Inner, call.Frames = "", nil
		if inner, ok := outermost(img, trace.Frames, callback); ok {
			call.Inner, call.Frames = inner.Name, trace.Frames[:inner.Entry+1]
		}
	}
	return call, true
}

// outermost searches the frames below index limit.
func outermost(img *image.Image, frames []stack.Frame, limit int) (Call, bool) {
	for i := limit - 1; i >= 0; i-- {
		if _, named := name(img, frames[i].Symbol); named || IsLibrary(frames[i].Module) {
			call := Call{Entry: i}
			call.identify(img, frames)
			return call, calls.Lookup(call.Name).Class != calls.Query
		}
	}
	return Call{}, false
}

// identify trusts the caller's own instruction over the frames, which tail
// calls erase or replace.
func (c *Call) identify(img *image.Image, frames []stack.Frame) {
	for _, frame := range slices.Backward(frames[:c.Entry+1]) {
		if named, ok := name(img, frame.Symbol); ok {
			c.Name = named
			break
		}
	}
	if c.Entry+1 == len(frames) {
		return
	}
	callee, ok := stack.Callee(img, &frames[c.Entry+1])
	if !ok {
		return
	}
	if named, ok := name(img, callee.Name); ok {
		c.Name = named
		return
	}
	if callee.Address == 0 {
		callee, _ = img.Lookup(callee.Name)
	}
	c.followTailCall(img, callee)
}

// followTailCall looks for the jump into MPI in a function that has lost its frame.
func (c *Call) followTailCall(img *image.Image, function image.Symbol) {
	jumps := map[string][]target.Address{}
	for at, callee := range stack.TailCalls(img, function) {
		named, _ := name(img, callee.Name)
		jumps[named] = append(jumps[named], at)
	}
	if len(jumps) == 1 && jumps[""] == nil {
		for c.Name = range jumps {
			break
		}
	}
	if sites := jumps[c.Name]; c.Name != "" && len(sites) == 1 {
		c.TailCall = sites[0]
	}
}

// innermostCallback returns the innermost frame of the application's code that
// lies inside the MPI call at entry, or -1.
func innermostCallback(img *image.Image, frames []stack.Frame, entry int) int {
	init, _ := img.Lookup("PMPI_Init")
	for i, frame := range frames[:entry] {
		if frame.Signal {
			return i
		}
		// With MPI linked statically, a module says nothing of whose code this is.
		if frame.Module == nil || frame.Module == init.Module || frame.InSystemLibrary() || IsSupport(frame.Module) {
			continue
		}
		// A profiling wrapper is part of the call, and a stub is on its way there.
		if _, wrapper := name(img, frame.Symbol); wrapper {
			continue
		}
		callsMPI := slices.ContainsFunc(frames[entry+1:], func(outer stack.Frame) bool { return outer.Module == frame.Module })
		if callsMPI || frame.Module.IsExecutable() {
			return i
		}
	}
	return -1
}

// Idles reports whether a call is giving way to others: it yields, sleeps, or runs the library's progress function.
func Idles(trace stack.Trace, call Call, progress string) bool {
	const yield, nanosleep, futex, resumedSleep, clockNanosleep = 24, 35, 202, 219, 230
	registers := trace.Thread.Registers
	return len(call.Frames) > 0 && (registers.InSyscall && slices.Contains([]int{yield, nanosleep, futex, resumedSleep, clockNanosleep}, registers.Syscall) ||
		slices.ContainsFunc(call.Frames, func(f stack.Frame) bool { return f.Symbol == progress || f.Symbol == "sched_yield" }))
}
