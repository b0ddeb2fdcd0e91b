package stack

import (
	"iter"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

// Frame is one machine frame.
type Frame struct {
	// PC is where the frame goes on: a return address unless Interrupted.
	PC target.Address
	// Interrupted marks the innermost frame and one that a signal broke into.
	Interrupted bool
	// Signal marks the kernel's frame below a signal handler.
	Signal bool
	// Registers has the callee-saved registers as this frame left them, and all
	// others too if it was interrupted.
	Registers arch.Registers
	// SP and CFA bound the frame's part of the stack. The CFA, or canonical frame
	// address, is the stack pointer before the call that made the frame. It is 0 if unknown.
	SP, CFA target.Address
	// Function and FunctionEnd bound the function's code, even if it has no name; 0 if unknown.
	Function, FunctionEnd target.Address
	// Module is nil for code outside every file.
	Module *image.Module
	// Symbol is the linker's name for the function, or empty.
	Symbol string
}

// Position is an address inside the instruction that the frame is executing.
func (f *Frame) Position() target.Address {
	if f.Interrupted || f.Signal {
		return f.PC
	}
	return f.PC - 1
}

// CalleeSaved ranges over the known values of the registers that the frame keeps across calls.
func (f *Frame) CalleeSaved(img *image.Image) iter.Seq[uint64] {
	return f.Registers.ValuesIn(img.ABI().Convention().CalleeSaved)
}

// PointerCandidates ranges over the distinct words of a frame that could be
// pointers to structures: those in its registers, then those on its stack.
func (f *Frame) PointerCandidates(img *image.Image) iter.Seq[target.Address] {
	return func(yield func(target.Address) bool) {
		seen := map[uint64]bool{}
		for word := range f.words(img) {
			if !mayBePointer(word) || seen[word] {
				continue
			}
			seen[word] = true
			if !yield(target.Address(word)) {
				return
			}
		}
	}
}

func (f *Frame) words(img *image.Image) iter.Seq[uint64] {
	const maxFrameBytes = 4096
	return func(yield func(uint64) bool) {
		for word := range f.Registers.Values() {
			if !yield(word) {
				return
			}
		}
		end := min(f.CFA, f.SP+maxFrameBytes)
		for at := f.SP; at < end; at += arch.WordSize {
			if word, err := img.Word(at); err != nil || !yield(word) {
				return
			}
		}
	}
}

func mayBePointer(word uint64) bool {
	const lowestMapped, userSpaceEnd = 1 << 16, 1 << 56
	return word%arch.WordSize == 0 && word >= lowestMapped && word < userSpaceEnd
}
