// Package mpicall finds, from a stack alone, the MPI call that a thread is in.
// It works for any MPI and any language binding. Package calls has the facts about each call.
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

// Find returns the call of a thread that is inside MPI.
func Find(img *image.Image, trace stack.Trace) (Call, bool) {
	if IsHelper(trace) {
		return Call{}, false
	}
	call, inMPI := outermostCall(img, trace.Frames, len(trace.Frames))
	if !inMPI {
		return Call{}, false
	}
	inner := call
	if callback, inCallback := innermostCallback(img, trace.Frames, call.Entry); inCallback {
		inner, inMPI = outermostCall(img, trace.Frames, callback)
	}
	if inMPI {
		call.Inner = inner.Name
		call.Frames = trace.Frames[:inner.Entry+1]
	}
	return call, true
}

// outermostCall searches the frames below index limit.
func outermostCall(img *image.Image, frames []stack.Frame, limit int) (Call, bool) {
	for entry := limit - 1; entry >= 0; entry-- {
		_, isBinding := callName(img, frames[entry].Symbol)
		if isBinding || IsLibrary(frames[entry].Module) {
			call := identify(img, frames, entry)
			return call, calls.Lookup(call.Name).Class != calls.Query
		}
	}
	return Call{}, false
}

// innermostCallback returns the innermost frame of the application's code that lies inside the MPI call at entry.
func innermostCallback(img *image.Image, frames []stack.Frame, entry int) (index int, found bool) {
	init, _ := img.Lookup("PMPI_Init")
	callers := frames[entry+1:]
	for i, frame := range frames[:entry] {
		if frame.Signal {
			return i, true
		}
		// With MPI linked statically, a module says nothing of whose code this is.
		ownerUnknown := frame.Module == nil || frame.Module == init.Module
		if ownerUnknown || frame.InSystemLibrary() || IsSupport(frame.Module) {
			continue
		}
		// A profiling wrapper is part of the call, and a stub is on its way there.
		if _, isWrapper := callName(img, frame.Symbol); isWrapper {
			continue
		}
		callsMPI := slices.ContainsFunc(callers, func(caller stack.Frame) bool { return caller.Module == frame.Module })
		if callsMPI || frame.Module.IsExecutable() {
			return i, true
		}
	}
	return 0, false
}
