package stack

import (
	"iter"
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

// Callee names the function that a frame called, from its call instruction. That
// survives when a tail call has erased the callee's own frame.
//
// Deprecated: use callsite.Callee.
func Callee(img *image.Image, frame *Frame) (image.Symbol, bool) {
	if frame.Interrupted || frame.Signal {
		return image.Symbol{}, false
	}
	if call, ok := amd64.CallBefore(img, frame.PC); ok {
		if symbol, ok := Destination(img, call); ok {
			return symbol, true
		}
	}
	// OpenMP runtimes call the application's code through a pointer.
	register, ok := amd64.CallThroughRegister(img, frame.PC)
	pointer, known := frame.Registers.Get(register)
	if !ok || !known {
		return image.Symbol{}, false
	}
	symbol, ok := img.SymbolAt(target.Address(pointer))
	return symbol, ok && symbol.Address == target.Address(pointer)
}

// LoopsOn reports whether a frame is in a short loop that calls a function.
//
// Deprecated: use callsite.InLoopCalling.
func LoopsOn(img *image.Image, frame *Frame, function string) bool {
	return slices.ContainsFunc(amd64.CallsInLoop(img, frame.PC), func(call amd64.Instruction) bool {
		callee, _ := Destination(img, call)
		return callee.Name == function
	})
}

// Destination names the function that a call or jump enters, through the PLT
// or the GOT if need be. An imported one has only a name.
//
// Deprecated: use callsite.Destination.
func Destination(img *image.Image, inst amd64.Instruction) (image.Symbol, bool) {
	slot, ok := inst.Global()
	if destination, direct := inst.Destination(); direct {
		if symbol, ok := img.SymbolAt(destination); ok {
			return symbol, symbol.Address == destination
		}
		slot, ok = amd64.StubSlot(img, destination)
	}
	module := img.ModuleAt(inst.Address)
	if !ok || module == nil {
		return image.Symbol{}, false
	}
	file, err := module.File()
	if err != nil {
		return image.Symbol{}, false
	}
	name, ok := file.ImportAt(module.FileAddress(slot))
	return image.Symbol{Name: name}, ok
}

// TailCalls ranges over the jumps by which a function leaves for another one.
//
// Deprecated: use callsite.TailCalls or callsite.FollowTailCall.
func TailCalls(img *image.Image, function image.Symbol) iter.Seq2[target.Address, image.Symbol] {
	const largest = 64 << 10
	return func(yield func(target.Address, image.Symbol) bool) {
		for inst := range amd64.Sweep(img, function.Address, min(function.Size, largest)) {
			if _, branches := inst.Destination(); inst.Op == x86asm.CALL || !branches && inst.Op != x86asm.JMP {
				continue
			}
			if callee, ok := Destination(img, inst); ok && callee.Address != function.Address && !yield(inst.Address, callee) {
				return
			}
		}
	}
}
