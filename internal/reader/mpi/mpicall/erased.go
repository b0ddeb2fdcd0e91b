package mpicall

import (
	"iter"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// ErasedCallback takes a callout that begins in the C library, and finds the program's function that has jumped there
// and so lost its frame. It returns the address of the jump, or 0. The result only names the code, and proves nothing.
//
// MPI's frames still hold the function, or the operator or key that points to it. It counts if it is the only one that
// ends in the function that runs.
func ErasedCallback(img *image.Image, frames []stack.Frame, call Call) target.Address {
	running := frames[call.Callout].Function
	var only target.Address
	for pointer := range heldWords(img, frames[call.Callout+1:call.Entry+1]) {
		module := img.ModuleAt(pointer)
		if module == nil || stack.IsSystemLibrary(module) || IsSupport(module) {
			continue
		}
		jump := jumpTo(img, pointer, running)
		if jump != 0 && only != 0 && jump != only {
			return 0
		}
		only = max(only, jump)
	}
	return only
}

// heldWords ranges over the words that the innermost of some frames hold, and those of the objects that they point to.
func heldWords(img *image.Image, frames []stack.Frame) iter.Seq[target.Address] {
	const searchedFrames, objectWords = 4, 16
	return func(yield func(target.Address) bool) {
		for i := range min(len(frames), searchedFrames) {
			for object := range frames[i].PointerCandidates(img) {
				if !yield(object) || !yieldWords(img, object, objectWords, yield) {
					return
				}
			}
		}
	}
}

func yieldWords(img *image.Image, object target.Address, count int64, yield func(target.Address) bool) bool {
	for i := range count {
		word, err := img.Word(object.Add(i * arch.WordSize))
		if err == nil && !yield(target.Address(word)) {
			return false
		}
	}
	return true
}

// jumpTo finds the tail call by which the function that starts at an address enters another. It gives 0 without one.
func jumpTo(img *image.Image, start, destination target.Address) target.Address {
	function, found := stack.FunctionAt(img, start)
	if !found || function.Start != start {
		return 0
	}
	for jump := range callsite.Exits(img, function) {
		if callsite.Enters(img, jump, destination) {
			return jump.Address
		}
	}
	return 0
}
