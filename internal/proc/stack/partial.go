package stack

// This file unwinds a thread of which the kernel gives only a few registers.

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/ehframe"
	"github.com/rankscope/rankscope/pkg/target"
)

// recoverFramePointer supplies the register from which a frame's CFA counts, if no callee has saved it. The function's
// code says how far it has moved the stack pointer, unless that depends on its data, as with alloca.
func (w walk) recoverFramePointer(frame *Frame, rule *ehframe.Rule) {
	if rule.Kind != ehframe.InRegister || rule.Register >= uint64(w.convention.RegisterCount) {
		return
	}
	register := arch.Register(rule.Register)
	if _, known := frame.Registers.Get(register); known {
		return
	}
	state, reached := w.stateOf(frame)
	if !reached {
		return
	}
	frameSize, sizeIsFixed := state.DistanceToCFA(w.convention.StackPointer)
	// The cold part of a function is not entered by a call, and so disagrees with its unwind table.
	offset, isSet := state.DistanceToCFA(register)
	if sizeIsFixed && isSet && offset == rule.Offset {
		frame.Registers.Set(register, uint64(frame.SP.Add(frameSize-offset)))
	}
}

func (w walk) stateOf(frame *Frame) (arch.State, bool) {
	function := arch.Code{Start: frame.Function, Size: int64(frame.FunctionEnd - frame.Function)}
	flow := w.img.Analyser().Dataflow(function, nil)
	if frame.Interrupted {
		return flow.Before(frame.PC)
	}
	return flow.BeforeCall(frame.PC)
}

// ThreadPointer is the base of the thread's own storage, or 0 if unknown.
func (t *Trace) ThreadPointer() target.Address {
	switch {
	case t.Thread.Registers != nil:
		return t.Thread.Registers.ThreadPointer
	case t.Thread.KernelWait != nil:
		return t.Thread.KernelWait.ThreadPointer
	default:
		return 0
	}
}
