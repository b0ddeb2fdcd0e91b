package stack

// This file unwinds a thread of which the kernel gives only a few registers.

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/ehframe"
	"github.com/rankscope/rankscope/pkg/target"
)

// recoverFramePointer supplies the register from which a frame's CFA counts, if no callee has saved it.
func (w walk) recoverFramePointer(frame *Frame, row *ehframe.Row) {
	rule := &row.CFA
	if rule.Kind != ehframe.InRegister || rule.Register >= uint64(w.convention.RegisterCount) {
		return
	}
	register := arch.Register(rule.Register)
	if _, known := frame.Registers.Get(register); known {
		return
	}
	cfa, found := w.cfaByCode(frame, rule)
	if !found {
		cfa, found = w.cfaByOnlyCaller(frame, &row.Columns[w.convention.ReturnAddressColumn])
	}
	if found {
		frame.Registers.Set(register, uint64(cfa.Add(-rule.Offset)))
	}
}

// cfaByCode goes by how far the function's code has moved the stack pointer. With alloca that depends on its data.
func (w walk) cfaByCode(frame *Frame, rule *ehframe.Rule) (target.Address, bool) {
	state, reached := w.stateOf(frame)
	if !reached {
		return 0, false
	}
	frameSize, sizeIsFixed := state.DistanceToCFA(w.convention.StackPointer)
	// The cold part of a function is not entered by a call, and so disagrees with its unwind table.
	offset, isSet := state.DistanceToCFA(arch.Register(rule.Register))
	return frame.SP.Add(frameSize), sizeIsFixed && isSet && offset == rule.Offset
}

// cfaByOnlyCaller searches the stack for the return address of a call to the frame's own function. It gives up if
// there are two, since one may be left from an earlier call.
func (w walk) cfaByOnlyCaller(frame *Frame, returnRule *ehframe.Rule) (cfa target.Address, found bool) {
	const longestSearch = 256 << 10
	if returnRule.Kind != ehframe.SavedAtOffset {
		return 0, false
	}
	for slot := frame.SP; slot < frame.SP+longestSearch; slot += arch.WordSize {
		word, err := w.img.Word(slot)
		if err != nil {
			break
		}
		if w.calledBefore(w.withoutSignature(target.Address(word))) != frame.Function {
			continue
		}
		if found {
			return 0, false
		}
		cfa = slot.Add(-returnRule.Offset)
		found = true
	}
	return cfa, found
}

// calledBefore gives the function that the linkers have bound the call before an address to, or 0.
func (w walk) calledBefore(returnAddress target.Address) target.Address {
	if w.img.ModuleAt(returnAddress) == nil {
		return 0
	}
	call, isCall := w.img.Analyser().CallBefore(returnAddress)
	if !isCall {
		return 0
	}
	return w.boundDestination(call)
}

// boundDestination gives the function that the linkers have bound a branch to, or 0.
func (w walk) boundDestination(call arch.Branch) target.Address {
	slot := call.Slot
	if call.Destination != 0 {
		var isStub bool
		slot, isStub = w.img.Analyser().StubSlot(call.Destination)
		if !isStub {
			return call.Destination
		}
	}
	bound, _ := w.img.Word(slot)
	return target.Address(bound)
}

func (w walk) dataflowOf(frame *Frame) arch.Dataflow {
	function := arch.Code{Start: frame.Function, Size: int64(frame.FunctionEnd - frame.Function)}
	return w.img.Analyser().Dataflow(function, nil)
}

func (w walk) stateOf(frame *Frame) (arch.State, bool) {
	flow := w.dataflowOf(frame)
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
