package callsite

import (
	"iter"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

const mostTailCalls = 4

// Reaches reports whether the call that a frame has made leads to the next frame inwards by fixed addresses alone. It
// must enter that frame's library, or get to its very function by tail calls within trusted modules. It is false for a
// call through a structure's pointer, which anyone may have set.
func Reaches(img *image.Image, caller, callee *stack.Frame, trusted func(*image.Module) bool) bool {
	if caller.Interrupted || caller.Signal {
		return false
	}
	call, isFixed := img.Analyser().CallBefore(caller.PC)
	if !isFixed {
		// A compiler may load the address of an imported function before a loop.
		pointer, known := CalledPointer(img, caller)
		return known && bothInSystem(img.ModuleAt(pointer), callee.Module)
	}
	destination := resolve(img, call)
	entered := img.ModuleAt(destination)
	switch {
	case bothInSystem(entered, callee.Module):
		return true
	case goesThroughVariable(img, call) && !trusted(entered):
		return false
	case entered == callee.Module:
		return true
	}
	search := newTailCallSearch(img, callee.Function, trusted)
	return search.succeedsFrom(destination, mostTailCalls)
}

// goesThroughVariable tells a call of a stored pointer from one through the GOT, which only the dynamic linker fills.
func goesThroughVariable(img *image.Image, call arch.Branch) bool {
	_, isImport := importAt(img, call.Address, call.Slot)
	return call.Slot != 0 && !isImport
}

// bothInSystem treats the system's libraries as one, because they pass calls on to each other.
func bothInSystem(a, b *image.Module) bool {
	return stack.IsSystemLibrary(a) && stack.IsSystemLibrary(b)
}

// Enters reports whether a jump leads to a function, at once or by tail calls within the system's libraries.
func Enters(img *image.Image, jump arch.Branch, function target.Address) bool {
	search := newTailCallSearch(img, function, stack.IsSystemLibrary)
	return search.succeedsFrom(resolve(img, jump), mostTailCalls)
}

// tailCallSearch follows tail calls to the function that starts at goal.
type tailCallSearch struct {
	img     *image.Image
	goal    target.Address
	trusted func(*image.Module) bool
	// searched has, by a function's start, the most tail calls that were left when it was searched. A function
	// can have hundreds of jumps to one other.
	searched map[target.Address]int
}

func newTailCallSearch(img *image.Image, goal target.Address, trusted func(*image.Module) bool) tailCallSearch {
	return tailCallSearch{img: img, goal: goal, trusted: trusted, searched: map[target.Address]int{}}
}

func (s tailCallSearch) succeedsFrom(address target.Address, tailCalls int) bool {
	function, found := stack.FunctionAt(s.img, address)
	if !found {
		return false
	}
	if function.Start == s.goal {
		return true
	}
	module := s.img.ModuleAt(address)
	mayPassOn := stack.IsSystemLibrary(module) || s.trusted(module)
	if tailCalls <= s.searched[function.Start] || !mayPassOn {
		return false
	}
	s.searched[function.Start] = tailCalls
	for jump := range Exits(s.img, function) {
		if s.succeedsFrom(resolve(s.img, jump), tailCalls-1) {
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
			if leaves(function, branch) && !yield(branch) {
				return
			}
		}
	}
}

// leaves reports a jump out of a function to a fixed place.
func leaves(function arch.Code, branch arch.Branch) bool {
	endsOutside := branch.Slot != 0 || (branch.Destination != 0 && !function.Contains(branch.Destination))
	return branch.Kind != arch.Call && endsOutside
}

// CalledAddress gives the start of the function that a frame called, whether or not that has a name.
func CalledAddress(img *image.Image, frame *stack.Frame) (target.Address, bool) {
	if frame.Interrupted || frame.Signal {
		return 0, false
	}
	address, _ := CalledPointer(img, frame)
	if call, isFixed := img.Analyser().CallBefore(frame.PC); isFixed {
		address = resolve(img, call)
	}
	function, found := stack.FunctionAt(img, address)
	if !found || function.Start != address {
		return 0, false
	}
	return address, true
}

// resolve gives the address at which a call or jump arrives, through the PLT and the GOT if need be, or 0.
func resolve(img *image.Image, branch arch.Branch) target.Address {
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
