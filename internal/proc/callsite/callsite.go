// Package callsite names the functions that calls and jumps enter. A call
// instruction still tells that when a tail call has erased the callee's own frame.
package callsite

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// Callee names the function that a frame called. An imported one has only a name.
func Callee(img *image.Image, frame *stack.Frame) (image.Symbol, bool) {
	if frame.Interrupted || frame.Signal {
		return image.Symbol{}, false
	}
	if call, ok := img.Analyser().CallBefore(frame.PC); ok {
		if callee, ok := Destination(img, call); ok {
			return callee, true
		}
	}
	// OpenMP runtimes call the application's code through a pointer.
	pointer, ok := CalledPointer(img, frame)
	if !ok {
		return image.Symbol{}, false
	}
	callee, ok := img.SymbolAt(pointer)
	return callee, ok && callee.Address == pointer
}

// CalledPointer gives the address that a frame called through a register, if the register still holds it.
func CalledPointer(img *image.Image, frame *stack.Frame) (target.Address, bool) {
	register, ok := img.Analyser().CallRegisterBefore(frame.PC)
	if !ok {
		return 0, false
	}
	pointer, known := frame.Registers.Get(register)
	return target.Address(pointer), known
}

// InLoopCalling reports whether a frame is in a short loop that calls a function.
func InLoopCalling(img *image.Image, frame *stack.Frame, function string) bool {
	return slices.ContainsFunc(img.Analyser().CallsInLoop(frame.PC), func(call arch.Branch) bool {
		callee, _ := Destination(img, call)
		return callee.Name == function
	})
}

// Destination names the function that a call or jump enters, through the PLT or the GOT if need be.
// An imported one has only a name. A branch into the middle of a function gives that function and false.
func Destination(img *image.Image, branch arch.Branch) (image.Symbol, bool) {
	if branch.Destination == 0 {
		return importAt(img, branch.Address, branch.Slot)
	}
	if function, ok := img.SymbolAt(branch.Destination); ok {
		return function, function.Address == branch.Destination
	}
	slot, ok := img.Analyser().StubSlot(branch.Destination)
	if !ok {
		return image.Symbol{}, false
	}
	return importAt(img, branch.Address, slot)
}

// importAt names what the dynamic linker stores in a GOT slot of the module that holds an instruction.
func importAt(img *image.Image, instruction, slot target.Address) (image.Symbol, bool) {
	module := img.ModuleAt(instruction)
	if slot == 0 || module == nil {
		return image.Symbol{}, false
	}
	file, err := module.File()
	if err != nil {
		return image.Symbol{}, false
	}
	name, ok := file.ImportAt(module.FileAddress(slot))
	return image.Symbol{Name: name}, ok
}
