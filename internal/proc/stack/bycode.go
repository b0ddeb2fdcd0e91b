package stack

// This file gets from a frame's code what its unwind rules or its registers lack.

import (
	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/ehframe"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

// canBeTrusted reports whether unwind rules can be used without a look at the code. rules is nil if there are none.
// Code in assembly often has empty rules. In the vdso of some kernels, those for the return from a signal handler skip
// a frame.
func canBeTrusted(rules *ehframe.Rules, module *image.Module) bool {
	return rules != nil && !rules.IsEmpty && module.Path != linuxabi.VDSO
}

// leaveByCode completes a frame and returns its caller, if the code shows the way there.
func (w walk) leaveByCode(frame *Frame) (Frame, bool) {
	analyser := w.img.Analyser()
	found, ok := analyser.Leave(frame.PC, frame.Registers)
	if !ok {
		return Frame{}, false
	}
	left := *frame
	callerSP, _ := found.Registers.Get(w.convention.StackPointer)
	left.CFA = target.Address(callerSP)
	left.Signal = found.BySignal
	caller := Frame{PC: found.PC, Registers: found.Registers, Interrupted: found.BySignal}
	if found.BySignal {
		// A handler returns to the start of the kernel's trampoline, so the byte before the PC is not the trampoline's.
		trampoline, _ := w.img.SymbolAt(frame.PC)
		left.Symbol = trampoline.Name
	} else {
		caller.PC = w.withoutSignature(found.PC)
	}
	canReturnThere := found.BySignal || analyser.FollowsCall(caller.PC)
	if !canReturnThere || !left.hasPlausibleBounds() {
		return Frame{}, false
	}
	*frame = left
	return caller, true
}

// recoverFirstArgument looks for a copy that the function which made a system call has kept.
func (w walk) recoverFirstArgument(call *arch.Syscall, frame *Frame) {
	state, reached := w.dataflowOf(frame).Before(call.Instruction)
	if !reached {
		return
	}
	activation := arch.Activation{Memory: w.img, Registers: frame.Registers, SP: frame.SP, CFA: frame.CFA}
	activation.Registers.Forget(arch.SetOf(w.convention.Arguments[0]))
	for _, width := range []int{arch.WordSize, 4} {
		if first, known := state.Passed(activation, 0, width); known {
			call.Arguments[0] = first
			call.LacksFirst = false
			return
		}
	}
}
