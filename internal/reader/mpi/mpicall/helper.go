package mpicall

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
)

// IsHelper reports whether MPI, or a library such as OpenBLAS, started a thread for its own work.
//
// Evidence: the thread's start routine lies in such a library, and it runs no other code now. Frames alone prove
// nothing, since a thread of the program whose body is one MPI call shows only MPI's.
func IsHelper(img *image.Image, trace stack.Trace) bool {
	if trace.Err != nil {
		// The start routine is among the frames that are missing.
		return false
	}
	for i, frame := range slices.Backward(trace.Frames) {
		if frame.InSystemLibrary() {
			continue
		}
		if !startsHelpers(img, &frame) || !stack.IsStartRoutine(img, trace, frame.Function) {
			return false
		}
		_, runsOtherCode := firstCallout(img, trace.Frames, i)
		return !runsOtherCode
	}
	return false
}

// startsHelpers reports whether a frame's function is one that only a runtime would start a thread with.
func startsHelpers(img *image.Image, frame *stack.Frame) bool {
	if !isMachinery(frame.Module) && !isOfFamily(frame.Module, threadPools) {
		return false
	}
	_, isBinding := callName(img, frame.Symbol)
	return !isBinding
}
