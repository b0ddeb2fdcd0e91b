// Package mpicall finds, from a stack alone, the MPI call that a thread is in.
// It works for any MPI and any language binding. Package calls has the facts about each call.
package mpicall

import (
	"cmp"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
)

// Call locates a thread's MPI call among its frames.
type Call struct {
	// Name is the outermost call as the user wrote it; empty if nothing tells.
	Name string
	// Entry is the index of that call's outermost frame.
	Entry int

	// Inner is the call made by the innermost callback or wrapper; without one it is Name.
	Inner string
	// Frames are those of the Inner call. There are none while a callback, a wrapper or a
	// signal handler runs its own code.
	Frames []stack.Frame
	// Callout is then the index of that code's outermost frame.
	Callout int
}

// Find returns the call of a thread that is inside MPI.
func Find(img *image.Image, trace stack.Trace) (Call, bool) {
	if IsHelper(img, trace) {
		return Call{}, false
	}
	frames := trace.Frames
	call, inMPI := outermostCall(img, frames, len(frames))
	if !inMPI {
		return Call{}, false
	}
	inner := call
	for {
		callout, found := firstCallout(img, frames, inner.Entry)
		if !found {
			break
		}
		inner, inMPI = outermostCall(img, frames, callout)
		if !inMPI {
			call.Callout = callout
			return call, true
		}
	}
	inner = callOfErasedCode(img, frames, inner)
	call.Name = cmp.Or(call.Name, inner.Name)
	call.Inner = inner.Name
	call.Frames = frames[:inner.Entry+1]
	return call, true
}

// outermostCall searches the frames below index limit.
func outermostCall(img *image.Image, frames []stack.Frame, limit int) (Call, bool) {
	for entry := limit - 1; entry >= 0; entry-- {
		module := frames[entry].Module
		_, isBinding := callName(img, frames[entry].Symbol)
		if !isBinding && !IsLibrary(module) {
			continue
		}
		call := identify(img, frames, entry)
		// A thread of a lower layer, which no binding has led into, may be a helper whose start routine is hidden.
		isCall := call.Name != "" || hasBindings(module)
		return call, isCall && calls.Lookup(call.Name).Class != calls.Query
	}
	return Call{}, false
}

// callOfErasedCode looks inside a call, all of whose frames are MPI's, for another one. A callback or a wrapper whose
// last statement is an MPI call leaves no frame, and that call seems to be part of the one outside it.
func callOfErasedCode(img *image.Image, frames []stack.Frame, outer Call) Call {
	// MPI's I/O is itself written in MPI, behind tables of functions.
	if calls.Lookup(outer.Name).IsOnFile() {
		return outer
	}
	for entry := range min(outer.Entry+1, len(frames)-1) {
		name, isBinding := callName(img, frames[entry].Symbol)
		if !isBinding && mayRunCallbacks(outer.Name) {
			name, isBinding = bindingThatJumpedTo(img, &frames[entry+1], &frames[entry])
		}
		if isBinding && name != outer.Name && !callsBinding(img, &frames[entry+1]) {
			return Call{Name: name, Entry: entry}
		}
	}
	return outer
}

// mayRunCallbacks leaves out the calls that jobs mostly hang in. They run only operators, which must not communicate,
// and error handlers.
func mayRunCallbacks(name string) bool {
	class := calls.Lookup(name).Class
	return class != calls.Transfer && class != calls.Probe && class != calls.Wait
}

// callsBinding reports whether a frame has called, by its name, an MPI function that no wrapper replaces.
func callsBinding(img *image.Image, frame *stack.Frame) bool {
	callee, _ := callsite.Callee(img, frame)
	_, isBinding := callName(img, callee.Name)
	if !isBinding {
		return false
	}
	definition, _ := img.Lookup(callee.Name)
	return !isWrapper(img, definition.Module, callee.Name)
}
