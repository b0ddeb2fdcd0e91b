package callsite

import (
	"iter"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// Reaches reports whether the call that a frame has made leads into a wanted module by fixed addresses alone: at once,
// or by tail calls. It is false for a call through a structure's pointer, which anyone may have set.
func Reaches(img *image.Image, frame *stack.Frame, wanted func(*image.Module) bool) bool {
	const mostTailCalls = 3
	if frame.Interrupted || frame.Signal {
		return false
	}
	call, isFixed := img.Analyser().CallBefore(frame.PC)
	if isFixed {
		return leadsInto(img, Resolve(img, call), wanted, mostTailCalls)
	}
	// A compiler may load the address of an imported function before a loop.
	pointer, known := CalledPointer(img, frame)
	return known && stack.IsSystemLibrary(img.ModuleAt(pointer)) && wanted(img.ModuleAt(pointer))
}

func leadsInto(img *image.Image, address target.Address, wanted func(*image.Module) bool, tailCalls int) bool {
	module := img.ModuleAt(address)
	switch {
	case module == nil:
		return false
	case wanted(module):
		return true
	case tailCalls == 0:
		return false
	}
	function, found := stack.FunctionAt(img, address)
	if !found {
		return false
	}
	for jump := range Exits(img, function) {
		if leadsInto(img, Resolve(img, jump), wanted, tailCalls-1) {
			return true
		}
	}
	return false
}

// Exits ranges over the jumps by which a function leaves for a fixed place, whether or not that has a name.
func Exits(img *image.Image, function arch.Code) iter.Seq[arch.Branch] {
	const maxBytes = 16 << 10
	swept := arch.Code{Start: function.Start, Size: min(function.Size, maxBytes)}
	return func(yield func(arch.Branch) bool) {
		for branch := range img.Analyser().Branches(swept) {
			leaves := branch.Slot != 0 || (branch.Destination != 0 && !function.Contains(branch.Destination))
			if branch.Kind != arch.Call && leaves && !yield(branch) {
				return
			}
		}
	}
}

// Resolve gives the address at which a call or jump arrives, through the PLT and the GOT if need be, or 0.
func Resolve(img *image.Image, branch arch.Branch) target.Address {
	slot := branch.Slot
	if branch.Destination != 0 {
		stubSlot, isStub := img.Analyser().StubSlot(branch.Destination)
		if !isStub {
			return branch.Destination
		}
		slot = stubSlot
	}
	address, _ := img.Word(slot)
	return target.Address(address)
}
